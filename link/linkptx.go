package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ptx"
)

// compiledName is what errors call the PTX that LLVM made.
const compiledName = "the compiled bitcode"

// linkPTX joins what LLVM made with the PTX inputs.
func (p *program) linkPTX(context.Context) error {
	if p.DryRun {
		return nil
	}
	if p.Emit.isIR() {
		if len(p.compiled) == 0 {
			return &Error{Message: "the inputs hold no bitcode to make LLVM IR from", Help: "use --emit ptx"}
		}
		p.text = p.compiled[0].ir
		return nil
	}
	var inputs []ptx.Input
	for _, part := range p.compiled {
		inputs = append(inputs, ptx.Input{Name: compiledName, Module: part.module})
	}
	for _, m := range p.linked {
		if m.ptx != nil {
			inputs = append(inputs, ptx.Input{Name: m.String(), Module: m.ptx, Discard: p.losers(m)})
		}
	}
	if len(inputs) == 0 && len(p.linked)+len(p.machineModules()) > 0 {
		return nil
	}
	if err := p.join(inputs); err != nil {
		return errors.Join(err, p.reportUndefined(p.missing()))
	}
	if err := errors.Join(p.checkStillUndefined(), p.suitHeader(), p.checkLimits()); err != nil {
		return err
	}
	p.compiled, p.text = nil, p.ptx.Bytes()
	return nil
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
	options := ptx.LinkOptions{
		Target:         p.arch.Real().String(),
		AllowUndefined: func(string) bool { return true }, // resolution knows more about them
		Roots:          slices.Concat(p.usedByMachineCode(), slices.Sorted(maps.Keys(p.inAssembly))),
		Inline:         inlineWrappers,
		Hide:           func(string) bool { return true },
		Order:          p.sourceOrder(),
	}
	for _, d := range p.live {
		if d.root && !d.isList() && (d.module.isIR() || d.module.ptx != nil) {
			options.Roots = append(options.Roots, d.output)
		}
	}
	if p.ptx, err = ptx.Link(inputs, options); err != nil {
		return p.explainPTXErrors(err)
	}
	return nil
}

// sourceOrder puts what LLVM made in the order of its modules, however it was
// split. LLVM's own order of variables follows their addresses in its memory.
func (p *program) sourceOrder() func(a, b *ptx.Symbol) int {
	modules := make(map[*module]int, len(p.linked))
	for i, m := range p.linked {
		modules[m] = i + 1
	}
	ranks := make(map[string]int, len(p.live))
	for _, d := range p.live {
		ranks[d.output] = modules[d.module]<<32 | d.source
	}
	return func(a, b *ptx.Symbol) int {
		switch compiledA, compiledB := a.Origin == compiledName, b.Origin == compiledName; {
		case compiledA && compiledB:
			return cmp.Or(cmp.Compare(ranks[a.Name], ranks[b.Name]), cmp.Compare(a.Name, b.Name))
		case compiledA:
			return -1
		case compiledB:
			return 1
		}
		return 0
	}
}

// checkStillUndefined reports the undefined symbols that optimisation has not
// removed, and any that LLVM or inline assembly has brought in.
func (p *program) checkStillUndefined() error {
	if p.AllowUndefined || p.opaque {
		return nil
	}
	externs := map[string]*definition{}
	for _, d := range p.externs {
		externs[d.output] = d
	}
	var missing []*definition
	var errs []error
	for _, s := range p.ptx.Symbols {
		winner, defined := p.table.winners[s.Name]
		switch d := externs[s.Name]; {
		case s.Defined || isSupplied(s.Name) || defined && winner.module.machine != nil || d != nil && d.supplied && !p.inAssembly[s.Name]:
		case d != nil:
			missing = append(missing, d)
		default:
			errs = append(errs, p.unforeseen(s))
		}
	}
	slices.SortFunc(missing, func(a, b *definition) int { return a.number - b.number })
	return errors.Join(append(errs, p.reportUndefined(missing))...)
}

// unforeseen reports an undefined symbol that the inputs' bitcode does not have.
func (p *program) unforeseen(s *ptx.Symbol) *Error {
	e := &Error{
		Message: "undefined symbol: " + s.Name,
		Help:    "LLVM calls it for an operation that the GPU lacks, such as one on f128 or a misaligned atomic; change that code",
	}
	if p.inAssembly[s.Name] {
		e.Help = "module assembly declares it; add the file that defines it"
	}
	for _, user := range p.ptx.Symbols {
		if slices.Contains(user.Refs, s.Name) {
			e.Notes = append(e.Notes, "used by  "+p.byOutput(user.Name).String())
		}
	}
	e.Notes = firstFew(e.Notes)
	return e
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
