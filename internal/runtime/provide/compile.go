package provide

import (
	"context"
	"os"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Compiler turns CUDA C++ into PTX. That takes seconds, and a link milliseconds, so the result is cached.
type Compiler struct {
	Toolkit *cuda.Toolkit
	Arch    target.Arch
	Runner  *tool.Runner
	Cache   *cache.Store // nil for none
}

// Compile returns the source's external functions, or nil in a dry run. name is a plain word, for files and messages.
func (c Compiler) Compile(ctx context.Context, name string, source []byte) (Functions, error) {
	if c.Runner.DryRun {
		_, err := c.Toolkit.Compile(ctx, c.Runner, c.Arch, name+".cu", source)
		return nil, err
	}
	return c.Cache.Once(ctx, c.key(name, source), func() ([]byte, error) {
		text, err := c.Toolkit.Compile(ctx, c.Runner, c.Arch, name+".cu", source)
		if err != nil {
			return nil, err
		}
		return splitFunctions(text)
	})
}

// key holds everything that the PTX depends on.
func (c Compiler) key(name string, source []byte) cache.Key {
	toolkit := c.Toolkit.Version.String()
	if c.Toolkit.Version.IsZero() {
		toolkit = c.Toolkit.Root
	}
	const layout = functionMarker // it stands for the layout of Functions
	return cache.NewKey([]string{layout, name, toolkit, c.Arch.String(), os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS")}, source)
}
