package link

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/ptxcache"
	"github.com/ptxlink/ptxlink/ptx"
	"github.com/ptxlink/ptxlink/wrappers"
)

var wrapperOrigin = origin{file: "cooperative groups", searched: true}

// supplyWrappers returns a module that defines those of names that are
// cooperative-groups wrappers, or nil if none is.
func (p *program) supplyWrappers(ctx context.Context, names []string) (*module, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return !isWrapper(name) })
	if len(names) == 0 || p.AllowUndefined && !p.canSupplyWrappers() {
		return nil, nil
	}
	why := names[0] + " is a function of cooperative groups"
	if p.Emit.isIR() {
		return nil, &Error{Message: why + ", which are PTX and cannot be linked into LLVM IR", Help: "use --emit ptx, or --allow-undefined to leave it for a later link"}
	}
	toolkit, err := p.needToolkit(why + ", which are compiled with CUDA")
	if err != nil {
		return nil, err
	}
	if err := p.suitToolkit(toolkit); err != nil {
		return nil, err
	}

	// What the architecture lacks stays undefined: see explainWrapper.
	var wanted, groups []string
	for _, name := range names {
		if f, _ := wrappers.Lookup(name); f.MinSM <= p.arch.SM {
			wanted, groups = append(wanted, name), append(groups, f.Group)
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	slices.Sort(groups)
	libraries, err := p.compileWrappers(ctx, toolkit, slices.Compact(groups))
	if err != nil {
		return nil, err
	}
	if p.DryRun {
		return declaredWrappers(wanted), nil
	}
	code, err := ptxcache.Link(libraries, wanted)
	if err != nil {
		return nil, toolError("cannot link the functions of cooperative groups", err)
	}
	return ptxModule(wrapperOrigin, code), nil
}

func (l *linker) canSupplyWrappers() bool {
	_, err := l.toolkit()
	return err == nil && !l.Emit.isIR()
}

// compileWrappers compiles each kind of group apart. A kernel uses few of them,
// and all together take four times as long.
func (p *program) compileWrappers(ctx context.Context, toolkit *cuda.Toolkit, groups []string) ([]ptxcache.Library, error) {
	libraries := make([]ptxcache.Library, len(groups))
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(p.Threads)
	for i, group := range groups {
		jobs.Go(func() (err error) {
			source := wrappers.CUDA(wrappers.Functions(group))
			libraries[i], err = ptxcache.Compile(ctx, p.runner, ptxcache.Job{Name: "cg-" + group, Source: source, Arch: cuda.Arch{SM: p.arch.SM}, Toolkit: toolkit})
			return toolError("cannot compile the functions of cooperative groups", err)
		})
	}
	return libraries, jobs.Wait()
}

// declaredWrappers stands in for the code that a dry run does not compile.
func declaredWrappers(names []string) *module {
	m := &module{origin: wrapperOrigin}
	for _, name := range names {
		m.symbols = append(m.symbols, symbol{name: name, binding: weak})
	}
	return m
}

func isWrapper(name string) bool {
	_, ok := wrappers.Lookup(name)
	return ok
}

// inlineWrappers picks the functions to inline. It goes by name, so that it
// also finds those that a library bundled.
func inlineWrappers(s *ptx.Symbol) bool { return isWrapper(s.Name) }

// explainWrapper rewrites the error for an undefined symbol that is, or was
// meant to be, a wrapper, and reports whether it did.
func (p *program) explainWrapper(e *Error, name string) bool {
	switch f, ok := wrappers.Lookup(name); {
	case ok && f.MinSM > p.arch.SM:
		e.Message = fmt.Sprintf("%s needs sm_%d, and this link is for %s", name, f.MinSM, p.arch)
		e.Help = fmt.Sprintf("link with --arch sm_%d (in Rust, -C target-cpu=sm_%[1]d), or do without it", f.MinSM)
	case !ok && strings.HasPrefix(name, "cg_"):
		e.Help = "cooperative groups have no such function: ptxlink wrappers --emit header lists them"
	default:
		return false
	}
	return true
}
