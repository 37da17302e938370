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
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/support/stream"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/ptx"
)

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
func Run(ctx context.Context, options Options) (*Result, error) {
	l, err := newLinker(ctx, options)
	if err != nil {
		return nil, err
	}
	defer l.close()
	err = l.guard(func() error { return l.run(ctx) })
	err = joinDistinct([]error{err, l.guard(l.writeReproducer)})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	}
	result := l.result // a pointer into l would keep all of the link's memory
	return &result, nil
}

func (l *linker) run(ctx context.Context) error {
	err := l.trace.run(ctx, []phase{
		{"open", l.open},
		{"choose architectures", l.chooseArchs},
		{"build", l.buildAll},
		{"pack", l.pack},
		{"write", l.write},
	})
	if err != nil {
		return err
	}
	return l.reportTimes()
}

// buildAll links the program once for each architecture.
func (l *linker) buildAll(ctx context.Context) error {
	errs := make([]error, len(l.programs))
	var group errgroup.Group
	group.SetLimit(l.Threads)
	for i, p := range l.programs {
		group.Go(func() error {
			errs[i] = l.guard(func() error { return p.build(ctx) })
			return nil
		})
	}
	_ = group.Wait()
	return joinDistinct(errs)
}

func (p *program) build(ctx context.Context) error {
	return p.trace.run(ctx, []phase{
		{"resolve", p.resolve},
		{"compile", p.compile},
		{"link PTX", p.linkPTX},
		{"assemble", p.assemble},
	})
}

// A linker is the state of one Run that all architectures share.
type linker struct {
	Options
	// ctx is Run's. Reading or writing any file may block until it ends.
	ctx     context.Context
	runner  *tool.Runner
	trace   *trace
	engines engines
	toolkit func() (*cuda.Toolkit, error)
	// libdevice is nil if there is none to be had.
	libdevice     func() (*module, error)
	libdevicePath string

	modules  []*module
	builtins *builtins // nil if they are among the modules, or absent
	hostOnly []*Error  // for each input that has host code and none for a GPU
	programs []*program
	nativeInputs
	// versionForUnproven is a PTX version that has the targets which our table lacks.
	versionForUnproven ptx.Version

	files inputFiles

	mu     sync.Mutex
	result Result
}

func newLinker(ctx context.Context, options Options) (*linker, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	l := &linker{Options: options, ctx: ctx, trace: newTrace()}
	l.Log = &lockedWriter{w: stream.Cancellable(ctx, l.Log)}
	l.runner = &tool.Runner{DryRun: l.DryRun, KeepDir: l.SaveTemps, Reserved: l.isSpokenFor}
	if l.Verbose || l.DryRun {
		l.runner.Echo = l.Log
	}
	l.engines.slots = make(chan struct{}, l.Threads)
	l.toolkit = sync.OnceValues(func() (*cuda.Toolkit, error) { return cuda.Find(l.CUDAPath) })
	l.libdevice = sync.OnceValues(l.openLibdevice)
	l.runtime = sync.OnceValues(l.openRuntime)
	return l, nil
}

func (l *linker) close() {
	l.engines.close()
	// The result stands whether or not these succeed.
	_ = l.runner.Close()
	_ = l.files.mapped.Close()
}
