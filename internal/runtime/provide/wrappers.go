package provide

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/wrappers"
)

// Wrappers returns a module that defines those of names that are wrappers, or
// nil if none is. The error may be a [*choose.Raise].
func (l *Libraries) Wrappers(ctx context.Context, t choose.Target, names []string) (*input.Module, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return !IsWrapper(name) })
	if len(names) == 0 {
		return nil, nil
	}
	if _, err := l.Toolkit(); l.AllowUndefined && (err != nil || l.Emit.IsIR()) {
		return nil, nil //nolint:nilerr // they are left for a later link
	}
	why := names[0] + " is a function of cooperative groups"
	if l.Emit.IsIR() {
		return nil, &diag.Error{Message: why + ", which are PTX and cannot be linked into LLVM IR", Help: "use --emit ptx, or --allow-undefined to leave it for a later link"}
	}
	toolkit, err := l.Toolkit.Need(why + ", which are compiled with CUDA")
	if err != nil {
		return nil, err
	}
	if err := t.Suit(toolkit); err != nil {
		return nil, err
	}

	// What the architecture lacks stays undefined, and its error says why.
	var wanted, groups []string
	for _, name := range names {
		if f, _ := wrappers.Lookup(name); f.MinSM <= t.Arch.SM {
			wanted, groups = append(wanted, name), append(groups, f.Group)
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	slices.Sort(groups)
	compiled, err := l.compileWrappers(ctx, toolkit, t.Arch, slices.Compact(groups))
	if err != nil {
		return nil, err
	}
	if l.Runner.DryRun {
		return declaredWrappers(wanted), nil
	}
	code, err := LinkFunctions(compiled, wanted)
	if err != nil {
		return nil, cuda.Explain("cannot link the functions of cooperative groups", err)
	}
	return input.FromPTX(wrapperOrigin, code), nil
}

// IsWrapper reports whether name is that of a wrapper.
func IsWrapper(name string) bool {
	_, ok := wrappers.Lookup(name)
	return ok
}

var wrapperOrigin = input.Origin{File: "cooperative groups", Searched: true}

// compileWrappers compiles each kind of group apart. A kernel uses few of them,
// and all together take four times as long.
func (l *Libraries) compileWrappers(ctx context.Context, toolkit *cuda.Toolkit, arch target.Arch, groups []string) ([]Functions, error) {
	compiler := Compiler{Toolkit: toolkit, Arch: target.Arch{SM: arch.SM}, Runner: l.Runner, Cache: l.Cache}
	compiled := make([]Functions, len(groups))
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(l.Threads)
	for i, group := range groups {
		jobs.Go(func() (err error) {
			compiled[i], err = compiler.Wrappers(ctx, "cg-"+group, wrappers.Functions(group))
			return cuda.Explain("cannot compile the functions of cooperative groups", err)
		})
	}
	return compiled, jobs.Wait()
}

// declaredWrappers stands in for the code that a dry run does not compile.
func declaredWrappers(names []string) *input.Module {
	m := &input.Module{Origin: wrapperOrigin}
	for _, name := range names {
		m.Symbols = append(m.Symbols, input.Symbol{Name: name, Binding: input.Weak})
	}
	return m
}
