package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/link"
	"github.com/ptxlink/ptxlink/wrappers"
)

// wrappersFlags is the wrappers command's command line.
type wrappersFlags struct {
	emit, output, arch, cudaPath string
	groups                       []string
}

func newWrappersCommand() *cobra.Command {
	var f wrappersFlags
	c := &cobra.Command{
		Use:   "wrappers --emit rust|header|cuda|ptx [-o FILE]",
		Short: "Write the bindings or the code of cooperative groups",
		Long: "Write Rust bindings or a C header for CUDA's cooperative groups. A link supplies the functions itself.\n" +
			"Their source and their PTX are for a library to ship, so that its users need no CUDA toolkit.",
		Example: "  ptxlink wrappers --emit rust -o src/cg.rs\n  ptxlink wrappers --emit ptx --arch sm_80 --group grid,tile32 -o cg.ptx",
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(c, "unexpected argument: "+args[0])
			}
			data, err := f.generate(c)
			if err != nil {
				return err
			}
			if f.output == "-" {
				_, err = c.OutOrStdout().Write(data)
			} else if err = outfile.Write(c.Context(), f.output, data); err != nil {
				return &link.Error{Message: fmt.Sprintf("cannot write %s: %v", f.output, err), Help: "name a file in a folder that exists and is writable"}
			}
			return err
		},
	}
	set := c.Flags()
	set.SortFlags = false
	set.StringVar(&f.emit, "emit", "", "the `FORMAT` to write: rust, header, cuda or ptx")
	set.StringVarP(&f.output, "output", "o", "-", "write to `FILE`, or to standard output for -")
	set.StringSliceVar(&f.groups, "group", nil, "for cuda and ptx: only the groups in `LIST`, such as grid,block,tile32")
	set.StringVar(&f.arch, "arch", "", "for ptx: compile for `ARCH` (default: the toolkit's lowest)")
	set.StringVar(&f.cudaPath, "cuda-path", "", "for ptx: use the CUDA toolkit in `DIR`")
	return c
}

func (f *wrappersFlags) generate(c *cobra.Command) ([]byte, error) {
	functions, err := selectGroups(f.groups)
	switch {
	case err != nil:
		return nil, usageError(c, err.Error())
	case f.emit == "ptx":
		return f.compile(c.Context(), functions)
	case f.emit == "cuda":
		return wrappers.CUDA(functions), nil
	case f.emit != "rust" && f.emit != "header":
		return nil, usageError(c, "--emit must be rust, header, cuda or ptx")
	case len(f.groups) > 0:
		return nil, usageError(c, "--group is for --emit cuda and ptx: bindings that are not used cost nothing")
	case f.emit == "rust":
		return wrappers.Rust(), nil
	}
	return wrappers.Header(), nil
}

// selectGroups returns the functions of the named groups, or all if none is named.
func selectGroups(names []string) ([]wrappers.Function, error) {
	known := wrappers.Groups()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown group %q: the groups are %s", name, strings.Join(known, ", "))
		}
	}
	return wrappers.Functions(names...), nil
}

func (f *wrappersFlags) compile(ctx context.Context, functions []wrappers.Function) ([]byte, error) {
	compiler, err := f.chooseTarget(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range functions {
		if f.MinSM <= compiler.Arch.SM {
			names = append(names, f.Name)
		}
	}
	if least := functions[0]; len(names) == 0 {
		return nil, &link.Error{
			Message: fmt.Sprintf("%s needs sm_%d, and this is for %s", least.Name, least.MinSM, compiler.Arch),
			Help:    fmt.Sprintf("add --arch sm_%d", least.MinSM),
		}
	}
	compiler.Runner, compiler.Cache = &tool.Runner{}, cache.Open(cache.Dir(), link.DefaultCacheLimit)
	defer compiler.Runner.Close()
	defer compiler.Cache.Close()
	compiled, err := compiler.Wrappers(ctx, "cg", functions)
	if err != nil {
		return nil, &link.Error{
			Message: "cannot compile the functions of cooperative groups",
			Notes:   strings.Split(err.Error(), "\n"),
			Help:    "name a toolkit that has its headers, and nvcc or NVRTC, with --cuda-path",
		}
	}
	module, err := provide.LinkFunctions([]provide.Functions{compiled}, names)
	if err != nil {
		return nil, err
	}
	return module.Bytes(), nil
}

// chooseTarget returns a compiler with its toolkit and architecture.
func (f *wrappersFlags) chooseTarget(ctx context.Context) (compiler provide.Compiler, err error) {
	if f.arch != "" {
		if compiler.Arch, err = target.ParseArch(f.arch); err != nil {
			return compiler, err
		}
	}
	compiler.Toolkit, err = cuda.Find(f.cudaPath)
	if f.arch != "" {
		if err := cuda.JudgeArch(ctx, compiler.Toolkit, compiler.Arch); err != nil {
			return compiler, err
		}
	}
	if err != nil {
		return compiler, err
	}
	if compiler.Arch.IsZero() {
		compiler.Arch.SM = max(compiler.Toolkit.LowestArch().SM, wrappers.Functions()[0].MinSM)
	}
	return compiler, compiler.Toolkit.CheckArch(compiler.Arch)
}
