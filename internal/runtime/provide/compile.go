package provide

import (
	"context"
	"os"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/wrappers"
)

// A Compiler turns CUDA C++ into PTX. That takes seconds, and a link milliseconds, so the result is cached.
type Compiler struct {
	Toolkit *cuda.Toolkit
	Arch    target.Arch
	Runner  *tool.Runner
	Cache   *cache.Store // nil for none
}

// Wrappers returns the compiled functions, or nil in a dry run. name is a plain word, for files and messages.
func (c Compiler) Wrappers(ctx context.Context, name string, functions []wrappers.Function) (Functions, error) {
	var defined []string
	for _, f := range functions {
		if f.MinSM <= c.Arch.SM {
			defined = append(defined, f.Name)
		}
	}
	return c.compile(ctx, name, wrappers.CUDA(functions), defined)
}

// compile returns the source's external functions. PTX that is cut short between two functions
// still parses, so it is told which to expect.
func (c Compiler) compile(ctx context.Context, name string, source []byte, defined []string) (Functions, error) {
	build := func() ([]byte, error) {
		text, err := c.Toolkit.Compile(ctx, c.Runner, c.Arch, name+".cu", source)
		if err != nil || c.Runner.DryRun {
			return nil, err
		}
		return splitFunctions(text, defined)
	}
	if c.Cache == nil || c.Runner.DryRun {
		return build()
	}
	key, ok := c.key(ctx, name, source)
	if !ok {
		return build()
	}
	return c.Cache.Once(ctx, key, build)
}

// key holds everything that the PTX depends on, unless a wrapper hides the compiler.
func (c Compiler) key(ctx context.Context, name string, source []byte) (_ cache.Key, ok bool) {
	programs, files := c.Toolkit.CompilerFiles()
	compiler := cache.Programs(ctx, programs...)
	const layout = functionMarker // it stands for the layout of Functions
	return cache.NewKey([]string{
		layout, name, c.Toolkit.Root, c.Toolkit.Version.String(), compiler, cache.Identity(files...), c.Arch.String(),
		os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS"),
	}, source), compiler != "" || programs == nil
}
