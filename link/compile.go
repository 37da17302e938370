package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/ir"
	"github.com/ptxlink/ptxlink/internal/llvm"
	"github.com/ptxlink/ptxlink/internal/repair"
)

// A compiler turns a program's bitcode into PTX, or into the IR asked for.
type compiler struct {
	*program
	engine *llvm.Engine
	cut    ir.Cut // what all cuts have in common
}

// compile has LLVM merge, optimise and compile each part of the program.
func (p *program) compile(ctx context.Context) error {
	defer p.engines.release(len(p.programs))
	if err := p.checkEmitsIR(); err != nil {
		return err
	}
	newest := p.newestBitcode()
	if newest == nil {
		return nil
	}
	engine, err := p.engines.get(p.linker, newest)
	if err != nil {
		return err
	}
	c := &compiler{program: p, engine: engine, cut: ir.Cut{
		Triple: llvm.Triple, DataLayout: newest.bitcode.DataLayout, CPU: p.arch.Real().String(), Features: p.features(),
		Debug: p.debugLevel(), Fence: repair.Fences(engine.Version, p.arch.SM), Opaque: repair.Calls,
		FenceCall: repair.FenceCall(engine.Version), Replace: p.standIn,
	}}
	parts := p.split()
	p.compiled = make([][]byte, len(parts))
	errs := make([]error, len(parts))
	var group errgroup.Group
	group.SetLimit(p.Threads + 1) // one is cut while the others run
	for _, i := range heaviestFirst(parts) {
		group.Go(func() error {
			p.compiled[i], errs[i] = c.compilePart(ctx, fmt.Sprintf("%s.part%d", p.arch, i), parts[i])
			return nil
		})
	}
	_ = group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errors.Join(c.diagnose(ctx, parts, errs[i]), p.reportUndefined(p.missing()))
	}
	for _, d := range p.live {
		d.code = nil // it is most of a large link's memory
	}
	return c.checkWarnings()
}

// heaviestFirst returns the order in which to start parts, so that they end together.
func heaviestFirst(parts []*part) []int {
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return parts[b].weight - parts[a].weight })
	return order
}

// checkEmitsIR refuses to make LLVM IR out of code that is past that stage.
func (p *program) checkEmitsIR() error {
	i := slices.IndexFunc(p.linked, func(m *module) bool { return !m.isIR() })
	if i < 0 || !p.Emit.isIR() {
		return nil
	}
	return &Error{
		Message: fmt.Sprintf("%s: PTX and machine code cannot be linked into LLVM IR", p.linked[i].origin),
		Help:    "use --emit ptx, or leave that input out and add --allow-undefined",
	}
}

// newestBitcode returns the module that needs the newest LLVM, or nil if LLVM has nothing to do.
func (p *program) newestBitcode() (newest *module) {
	candidates := p.linked
	if len(candidates) == 0 {
		candidates = p.modules // LLVM writes the empty module too
	}
	for _, m := range candidates {
		if m.bitcode != nil && (newest == nil || m.bitcode.LLVMVersion() > newest.bitcode.LLVMVersion()) {
			newest = m
		}
	}
	return newest
}

// debugLevel keeps only line numbers in optimised code. Anything more marks
// the PTX "debug", which turns ptxas's optimiser off.
func (p *program) debugLevel() ir.Debug {
	switch {
	case !p.debug:
		return ir.NoDebug
	case p.Optimize == O0 || p.Emit.isIR():
		return ir.FullDebug
	}
	return ir.LinesOnly
}

func (c *compiler) compilePart(ctx context.Context, name string, part *part) ([]byte, error) {
	job := &llvm.Job{Name: name, CPU: c.cut.CPU, Features: c.cut.Features, Output: llvm.PTX}
	job.Keep = append(part.names(exported), part.names(borrowed)...)
	c.setPasses(job, part)
	if c.Emit.isIR() {
		job.Output = llvm.Output(c.Emit)
	}
	c.say(fmt.Sprintf("%s: %s, %d definitions from %s, weight %d", name, part.treatment, len(part.defs), part.first(), part.weight))
	done := c.trace.start("cut")
	for _, piece := range part.pieces() {
		data, err := c.cutPiece(part, piece)
		if err != nil {
			return nil, err
		}
		job.Modules = append(job.Modules, data)
	}
	if len(job.Modules) == 0 || c.assembly != "" {
		job.Modules = append(job.Modules, c.textModule("module asm "+ir.Quote(c.assembly)))
	}
	done()

	c.engines.slots <- struct{}{}
	defer func() { <-c.engines.slots }()
	result, err := c.engine.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	c.trace.addSteps(result.Steps)
	return result.Data, c.saveTemps(job, result)
}

// saveTemps leaves the library engine's input and output where the tools leave theirs.
func (c *compiler) saveTemps(job *llvm.Job, result *llvm.Result) error {
	if c.SaveTemps == "" || !c.engine.UsesLibrary() {
		return nil
	}
	_, err := job.WriteModules(c.runner)
	if err == nil {
		_, err = c.runner.WriteFile(job.Name+"."+string(job.Output), result.Data)
	}
	return err
}

// cutPiece returns a module that defines what a part takes from one input.
func (c *compiler) cutPiece(part *part, piece []*definition) ([]byte, error) {
	m := piece[0].module
	if m.helper != nil {
		var calls []string
		for _, d := range piece[0].uses {
			calls = append(calls, d.output)
		}
		return c.textModule(m.helper.Helper(piece[0].output, calls)), nil
	}
	cut := c.cut
	for _, d := range piece {
		cut.Define = append(cut.Define, d.code)
	}
	cut.Bind = func(index int) ir.Binding { return c.binding(part, place{m, index}) }
	data, err := m.bitcode.Cut(&cut)
	if err != nil {
		return nil, damaged(m.origin, err)
	}
	return data, nil
}

func (c *compiler) textModule(body string) []byte {
	return fmt.Appendf(nil, "target datalayout = %s\ntarget triple = %q\n%s\n", ir.Quote(c.cut.DataLayout), c.cut.Triple, body)
}

func (c *compiler) binding(part *part, at place) ir.Binding {
	g := &at.module.bitcode.Globals[at.index]
	if d := c.defined[at]; part.roles[d] != declared {
		return ir.Binding{Name: d.output, Linkage: part.linkage(d), Add: repair.Calls}
	}
	switch target := c.targets[at]; {
	case target != nil:
		return ir.Binding{Name: target.output, Add: repair.Calls}
	case g.Intrinsic():
		return ir.Binding{Name: g.Name}
	}
	return ir.Binding{Null: true}
}

// checkWarnings passes on what LLVM printed. It only warns of an architecture
// that it does not know, and goes on to compile for another.
func (c *compiler) checkWarnings() error {
	for line := range strings.Lines(c.engine.Warnings()) {
		switch line = strings.TrimSpace(line); {
		case strings.Contains(line, "is not a recognized processor"):
			return &Error{
				Message: fmt.Sprintf("LLVM %d does not know the architecture %s", c.engine.Version, c.cut.CPU),
				Help:    "link for an older one, whose PTX the driver can compile for a newer GPU, or name a newer LLVM with --llvm",
			}
		case line != "":
			c.warn(&Error{Message: "LLVM: " + strings.TrimPrefix(line, "warning: ")})
		}
	}
	return nil
}
