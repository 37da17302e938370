package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/ptx"
)

// compiledName is what errors call the PTX that LLVM made.
const compiledName = "the compiled bitcode"

// linkPTX joins what LLVM made with the PTX inputs.
func (p *program) linkPTX(context.Context) error {
	if p.DryRun {
		return nil
	}
	p.unalignBarriers()
	var inputs []ptx.Input
	for _, m := range p.linked {
		if m.ptx != nil {
			inputs = append(inputs, ptx.Input{Name: m.String(), Module: m.ptx, Discard: p.losers(m)})
		}
	}
	switch {
	case len(inputs) == 0 && len(p.compiled) == 0 && len(p.linked)+len(p.machineModules()) > 0:
		return nil
	case len(inputs) == 0 && len(p.compiled) == 0 && p.Emit.isIR():
		return &Error{Message: "the inputs hold no bitcode to make LLVM IR from", Help: "use --emit ptx"}
	case len(inputs) == 0 && len(p.compiled) == 1:
		p.text = p.compiled[0]
	default:
		if err := p.join(inputs); err != nil {
			return errors.Join(err, p.reportUndefined(p.missing()))
		}
	}
	return p.checkStillUndefined()
}

// losers returns the names that m defines and another module's definition stands for.
func (p *program) losers(m *module) (names []string) {
	for i, s := range m.symbols {
		if at := (place{m, i}); s.binding >= weak && p.table.winner(at) != at {
			names = append(names, s.name)
		}
	}
	return names
}

func (p *program) join(inputs []ptx.Input) (err error) {
	parts := make([]ptx.Input, len(p.compiled))
	var group errgroup.Group
	group.SetLimit(p.Threads)
	for i, text := range p.compiled {
		parts[i].Name = compiledName
		group.Go(func() (err error) {
			parts[i].Module, err = parseCompiled(text)
			p.compiled[i] = nil // the module has its own copy
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	options := ptx.LinkOptions{
		Target:         p.arch.Real().String(),
		AllowUndefined: func(string) bool { return true }, // resolution knows more about them
		Roots:          p.usedByMachineCode(),
		Inline:         inlineWrappers,
		Hide:           func(string) bool { return true },
	}
	for _, d := range p.live {
		if d.root && !d.isList() && d.symbol().binding != local && (d.module.isIR() || d.module.ptx != nil) {
			options.Roots = append(options.Roots, d.output)
		}
	}
	if p.ptx, err = ptx.Link(append(parts, inputs...), options); err != nil {
		return p.explainPTXErrors(err)
	}
	p.text = p.ptx.Bytes()
	return nil
}

// parsed returns the linked PTX as a module. Most links never need it to be one.
func (p *program) parsed() (_ *ptx.Module, err error) {
	if p.ptx == nil {
		p.ptx, err = parseCompiled(p.text)
	}
	return p.ptx, err
}

func parseCompiled(text []byte) (*ptx.Module, error) {
	m, err := ptx.Parse(text)
	if err != nil {
		return nil, &Error{
			Message: "LLVM made PTX that cannot be read: " + err.Error(),
			Help:    "check the inline assembly in the inputs; --save-temps keeps the PTX",
		}
	}
	return m, nil
}

// checkStillUndefined reports the undefined symbols that optimisation has not removed.
func (p *program) checkStillUndefined() error {
	missing := p.missing()
	if len(missing) == 0 || p.AllowUndefined {
		return nil
	}
	m, err := p.parsed()
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, s := range m.Symbols {
		for _, name := range s.Refs {
			used[name] = true
		}
	}
	return p.reportUndefined(slices.DeleteFunc(missing, func(d *definition) bool { return !used[d.output] }))
}

func (p *program) explainPTXErrors(err error) error {
	errs := flatten(err)
	for i, err := range errs {
		var calls *ptx.MismatchError
		var target *ptx.TargetError
		switch {
		case errors.As(err, &calls):
			errs[i] = mismatch(calls.Name, calls.Declared+" "+p.whereUsed(calls), calls.Defined+" in "+p.whereDefined(calls))
		case errors.As(err, &target):
			errs[i] = &Error{
				Message: fmt.Sprintf("%s: this PTX is for %s, and the link is for %s", target.Input, target.Have, target.Want),
				Help:    fmt.Sprintf("compile it for %s, or link with --arch %s (in Rust, -C target-cpu=%[2]s)", target.Want, target.Have),
			}
		default:
			message, help, _ := strings.Cut(err.Error(), "; ")
			errs[i] = &Error{Message: message, Help: help}
		}
	}
	return errors.Join(errs...)
}

func (p *program) whereUsed(e *ptx.MismatchError) string {
	for _, user := range p.live {
		if e.DeclaredIn == compiledName && user.module.isIR() && slices.ContainsFunc(user.uses, func(d *definition) bool { return d.output == e.Name }) {
			return fmt.Sprintf("by %s (%s)", user, user.module.short())
		}
	}
	return "in " + e.DeclaredIn
}

func (p *program) whereDefined(e *ptx.MismatchError) string {
	if at, ok := p.table.winners[e.Name]; ok {
		return at.module.short()
	}
	return e.DefinedIn
}
