// Package link links GPU code: rlibs, archives, LLVM bitcode and text, PTX,
// cubins, fatbins and the host objects that carry them. [Run] does all that
// the ptxlink command's link does.
//
// LLVM runs in a second process, so that it cannot take the caller down with
// it. That process is the calling program, started again: this package's
// initialisation takes it over before main runs. Packages that Go initialises
// earlier see one more start of the program.
package link

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/assemble"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/codegen"
	"github.com/ptxlink/ptxlink/internal/pipeline/explain"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/pipeline/stubs"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
)

// An Error is one thing that is wrong, with what to do about it:
//
//	Message string
//	Notes   []string // the circumstances, a line each
//	Help    string
//	Usage   bool     // the options are at fault, whatever the inputs hold
//
// Its fields hold users' names and paths as they are; its Error method escapes them.
type Error = diag.Error

// A Result is what a link made.
type Result struct {
	// Data is the output, which is also in Options.Output if that is set.
	// A dry run has none.
	Data []byte
	// Kernels are the names to launch, sorted.
	Kernels []string
	// LinkFlags are what a host linker needs after an Object or a StaticLib.
	LinkFlags []string
	// Warnings are things that the link did and its user might not expect.
	Warnings []*Error
}

// Run links. The same inputs and options give the same bytes.
//
// If the link fails, the error is an [*Error], or several joined as by
// errors.Join, or else ctx's error. An earlier output is then left as it was.
//
// Any number of links may run at once. Cancelling ctx stops LLVM and every program that the link
// started. The result and the errors are the caller's own memory, whatever becomes of the inputs.
func Run(ctx context.Context, options Options) (*Result, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	s, err := newSession(ctx, options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	var result *Result
	err = s.files.Guard(func() (err error) {
		result, err = s.link(ctx)
		return err
	})
	err = diag.JoinDistinct(err, s.files.Guard(func() error { return s.writeReproducer(ctx) }))
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	}
	return result, nil
}

// link is the whole link. Each step takes what those before it returned.
func (s *session) link(ctx context.Context) (*Result, error) {
	set, err := step(ctx, s, "input", func() (*input.Set, error) { return input.Open(ctx, &s.files, s.inputRequest(), s.log) })
	if err := cmp.Or(s.checkOutputs(), err); err != nil {
		return nil, err
	}
	s.toolkit = choose.Toolkit(set, s.toolkitRequest(), s.log)
	s.libraries = provide.New(ctx, set, &s.files, s.provideRequest(), s.log)
	s.targets, err = step(ctx, s, "choose", func() ([]choose.Target, error) { return choose.Targets(ctx, set, s.chooseRequest(), s.log) })
	if err != nil {
		return nil, err
	}
	if s.Emit == CPP && !s.Debug && !s.Report {
		s.targets = asPTX(s.targets)
	}
	programs, err := step(ctx, s, "build", func() ([]pack.Program, error) { return s.buildAll(ctx, set) })
	if err != nil {
		return nil, err
	}
	if s.Report && !s.DryRun {
		s.log.Print(explain.Report(programs)...)
	}
	later, err := s.buildForLaterGPUs(ctx, set, programs)
	if err != nil {
		return nil, err
	}
	output, err := step(ctx, s, "pack", func() (pack.Output, error) {
		request := s.packRequest()
		request.HostFlags = stubs.CooperativeSymbols(set, programs)
		return pack.Pack(ctx, set, slices.Concat(programs, later), request)
	})
	if err != nil {
		return nil, err
	}
	var header []byte
	if s.Emit == CPP && !s.DryRun {
		if header, output.Data, err = stubs.Write(set, programs, output.Data, s.log); err != nil {
			return nil, err
		}
	}
	if _, err := step(ctx, s, "write", func() (struct{}, error) { return struct{}{}, s.write(ctx, programs, header, output.Data) }); err != nil {
		return nil, err
	}
	kernels := programs[0].Code.Kernels(programs[0].Graph)
	return &Result{Data: output.Data, Kernels: kernels, LinkFlags: output.LinkFlags, Warnings: s.log.Warnings()}, s.reportTimes(ctx)
}

// asPTX spares ptxas's time for code that a device link will assemble again from its PTX, as it does Rust's.
func asPTX(targets []choose.Target) (virtual []choose.Target) {
	for _, t := range targets {
		if t.Arch = t.Arch.Compute(); !slices.ContainsFunc(virtual, func(other choose.Target) bool { return other.Arch == t.Arch }) {
			virtual = append(virtual, t)
		}
	}
	return virtual
}

// build is the link for one architecture. It calls compiled once it needs LLVM no more.
func (s *session) build(ctx context.Context, set *input.Set, t choose.Target, compiled func()) (p pack.Program, err error) {
	var bodies resolve.Bodies
	t, p.Graph, bodies, err = s.resolve(ctx, set, t)
	if err != nil {
		return p, err
	}
	planned, err := step(ctx, s, "plan", func() ([]*plan.Unit, error) { return plan.Units(p.Graph, s.planRequest()), nil })
	if err != nil {
		return p, err
	}
	units, err := step(ctx, s, "codegen", func() ([]codegen.Unit, error) {
		return codegen.Compile(ctx, p.Graph, bodies, planned, s.codegenRequest(), s.log)
	})
	if compiled(); err != nil {
		return p, err
	}
	if p.Code, err = step(ctx, s, "join", func() (join.Code, error) { return join.Join(p.Graph, units, s.joinRequest(t), s.log) }); err != nil {
		return p, err
	}
	p.Machine, err = step(ctx, s, "assemble", func() (assemble.Machine, error) {
		return assemble.Assemble(ctx, p.Graph, p.Code, s.assembleRequest(t), s.log)
	})
	return p, err
}

// resolve starts again if what the program uses needs another architecture than
// one that its user did not choose. It returns the one that it ends with.
func (s *session) resolve(ctx context.Context, set *input.Set, t choose.Target) (choose.Target, *resolve.Graph, resolve.Bodies, error) {
	defer s.log.Step("resolve")()
	for first := t == s.targets[0]; ; {
		graph, bodies, err := resolve.Resolve(ctx, set, s.resolveRequest(t), s.log)
		if raise, ok := errors.AsType[*choose.Raise](err); ok {
			t = raise.Apply(t, s.log)
			continue
		}
		if first && graph != nil {
			s.log.Print(explain.Why(graph, s.Why)...)
		}
		return t, graph, bodies, err
	}
}

// buildAll builds the architectures side by side.
func (s *session) buildAll(ctx context.Context, set *input.Set) ([]pack.Program, error) {
	programs, errs := make([]pack.Program, len(s.targets)), make([]error, len(s.targets))
	var finished atomic.Int64
	compiled := func() {
		if finished.Add(1) == int64(len(programs)) && !s.emit().IsHost() { // a device link may go on to make PTX
			s.engines.Close()
		}
	}
	var group errgroup.Group
	group.SetLimit(s.Threads)
	for i, t := range s.targets {
		group.Go(func() error {
			errs[i] = s.files.Guard(func() (err error) {
				programs[i], err = s.build(ctx, set, t, compiled)
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	return programs, diag.JoinDistinct(errs...)
}

// step times a step, and skips it if the link has been cancelled.
func step[Result any](ctx context.Context, s *session, name string, run func() (Result, error)) (none Result, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	defer s.log.Step(name)()
	return run()
}
