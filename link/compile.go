package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/format/isa"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/ptx"
)

// A compiler turns a program's bitcode into PTX, or into the IR asked for.
type compiler struct {
	*program
	engine   *llvm.Engine
	versions []int // of PTX, that the engine knows
	target   repair.Target
	cut      ir.Cut // what all cuts have in common
	declared map[*definition]*ir.Type
}

// A compiled is what LLVM made of one part.
type compiled struct {
	ir     []byte // if that is the output
	module *ptx.Module
	needs  isa.Needs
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
	c := &compiler{program: p, engine: engine, versions: llvm.PTXVersions(engine.Version), target: p.repairTarget(engine.Version), cut: ir.Cut{
		Triple: llvm.Triple, DataLayout: llvm.DataLayout(engine.Version), CPU: p.arch.Real().String(),
		Debug: p.debugLevel(),
	}}
	repair.Configure(&c.cut)
	parts := p.split()
	version, err := c.rewrite(parts)
	if err != nil {
		return err
	}
	version = max(version, c.leastPTX())
	if p.compiled, err = c.compileAll(ctx, parts, version); isFailure(err) {
		p.compiled, err = c.findVersion(ctx, parts, version, err)
	}
	if err != nil {
		return errors.Join(c.diagnose(ctx, parts, err), p.reportUndefined(p.missing()))
	}
	for _, d := range p.live {
		d.code = nil // it is most of a large link's memory
	}
	return nil
}

func isFailure(err error) bool {
	_, ok := errors.AsType[*llvm.Failure](err)
	return ok
}

func (p *program) repairTarget(llvmVersion int) repair.Target {
	return repair.Target{LLVM: llvmVersion, SM: p.arch.SM, Level: string(p.Optimize), Debug: p.debugLevel(), IR: p.Emit.isIR()}
}

// compileAll compiles every part for one version of PTX.
func (c *compiler) compileAll(ctx context.Context, parts []*part, version int) ([]compiled, error) {
	c.cut.Features = c.features(version)
	results, errs := make([]compiled, len(parts)), make([]error, len(parts))
	var group errgroup.Group
	group.SetLimit(c.Threads + 1) // one is cut while the others run
	for _, i := range heaviestFirst(parts) {
		group.Go(func() error {
			errs[i] = c.guard(func() (err error) {
				results[i], err = c.compilePart(ctx, fmt.Sprintf("%s.part%d", c.arch, i), parts[i])
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	if err := c.checkArch(errs); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, errs[i]
	}
	c.passOnWarnings()
	return results, nil
}

// findVersion looks for the oldest version of PTX for which LLVM compiles the
// program, which it has failed to do for one. Only LLVM knows what each of its
// intrinsics needs, and all that it says is that it cannot select one.
func (c *compiler) findVersion(ctx context.Context, parts []*part, failed int, failure error) (best []compiled, err error) {
	attempt := func(version int) ([]compiled, error) {
		c.say(fmt.Sprintf("%s: trying PTX %d.%d", c.arch, version/10, version%10))
		again := *c
		engine, err := llvm.Start(c.engineConfig(c.newestBitcode())) // a failure may have ended the last
		if err != nil {
			return nil, err
		}
		defer engine.Close()
		again.engine = engine
		return again.compileAll(ctx, parts, version)
	}
	// It may have failed for another architecture's sake, so it is among them.
	later := slices.DeleteFunc(slices.Clone(c.versions), func(v int) bool { return v < failed })
	if len(later) == 0 {
		return nil, failure
	}
	if best, err = attempt(later[len(later)-1]); isFailure(err) {
		// PTX 6.4 took away the forms of shfl and vote that have no .sync.
		if _, floor := splitFeatures(c.Features); floor == 0 && c.archPTX() < 64 && !c.debug {
			if best, oldErr := attempt(max(c.archPTX(), 60)); oldErr == nil {
				return best, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	sort.Search(len(later)-1, func(i int) bool {
		results, err := attempt(later[i])
		if err == nil {
			best = results
		}
		return err == nil
	})
	return best, ctx.Err()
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
	if len(candidates) == 0 || p.assembly != "" && !slices.ContainsFunc(candidates, (*module).isIR) {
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

func (p *program) hasDWARF() bool { return p.debugLevel() == ir.FullDebug }

func (c *compiler) compilePart(ctx context.Context, name string, part *part) (out compiled, err error) {
	job := &llvm.Job{Name: name, CPU: c.cut.CPU, Features: c.cut.Features, Output: llvm.PTX}
	job.Keep = append(part.names(exported), part.names(borrowed)...)
	c.setPasses(job, part)
	c.say(fmt.Sprintf("%s: %s, %d definitions from %s, weight %d", name, part.treatment, len(part.defs), part.first(), part.weight))
	if job.Modules, err = c.cutPart(part); err != nil {
		return out, err
	}
	c.engines.slots <- struct{}{}
	data, err := c.runPart(ctx, job)
	<-c.engines.slots
	if err != nil || c.Emit.isIR() || c.DryRun {
		return compiled{ir: data}, err
	}
	data = repair.Print(data, c.target)
	if out.module, err = ptx.Parse(data); err != nil {
		return out, &Error{
			Message: "LLVM made PTX that cannot be read: " + err.Error(),
			Help:    "check the inline assembly in the inputs; --save-temps keeps the PTX",
		}
	}
	out.needs = isa.Scan(data)
	return out, nil
}

// runPart stops between the optimiser and code generation, for the repairs that belong there.
func (c *compiler) runPart(ctx context.Context, job *llvm.Job) ([]byte, error) {
	if c.Emit.isIR() {
		job.Output = llvm.Output(c.Emit)
	}
	if job.Passes == "" || c.Emit.isIR() || c.DryRun {
		return c.run(ctx, job)
	}
	optimise := *job
	optimise.Output = llvm.Bitcode
	optimised, err := c.run(ctx, &optimise)
	if err != nil {
		return nil, err
	}
	mended, err := c.mendOptimised(optimised)
	if err != nil {
		return nil, err
	}
	emit := *job
	emit.Name, emit.Modules, emit.KeepAll, emit.Passes, emit.GenericPasses = job.Name+".optimised", [][]byte{mended}, true, "", ""
	emit.Verified = &mended[0] == &optimised[0]
	return c.run(ctx, &emit)
}

// run leaves the library engine's input and output where the tools leave theirs.
func (c *compiler) run(ctx context.Context, job *llvm.Job) ([]byte, error) {
	saves := c.SaveTemps != "" && c.engine.UsesLibrary()
	if saves {
		if _, err := job.WriteModules(c.runner); err != nil {
			return nil, err
		}
	}
	result, err := c.engine.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	if c.trace.addSteps(result.Steps); saves {
		_, err = c.runner.WriteFile(job.Name+"."+string(job.Output), result.Data)
	}
	return result.Data, err
}

const unknownProcessor = "is not a recognized processor"

// checkArch reports an architecture that LLVM lacks. It only warns of one, and
// goes on to compile for another, or to crash.
func (c *compiler) checkArch(errs []error) error {
	if !strings.Contains(c.engine.Warnings()+fmt.Sprint(errs), unknownProcessor) {
		return nil
	}
	e := &Error{
		Message: fmt.Sprintf("LLVM %d does not know the architecture %s", c.engine.Version, c.cut.CPU),
		Help:    "link for an older one, whose PTX the driver can compile for a newer GPU, or name a newer LLVM with --llvm",
	}
	if !c.arch.Known() {
		e.Message, e.Usage = fmt.Sprintf("unknown architecture %q, which LLVM %d refuses", c.cut.CPU, c.engine.Version), true
	}
	return e
}

func (c *compiler) passOnWarnings() {
	for _, line := range slices.Sorted(strings.Lines(c.engine.Warnings())) {
		if line = strings.TrimSpace(line); line != "" {
			c.warn(&Error{Message: "LLVM: " + strings.TrimPrefix(line, "warning: ")})
		}
	}
}
