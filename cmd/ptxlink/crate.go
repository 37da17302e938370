package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/internal/command/crate"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/link"
)

func newCrateCommand() *cobra.Command {
	var request crate.Request
	var each crate.Crate
	var features []string
	c := &cobra.Command{
		Use:   "crate FOLDER... -o OUT [-- LINK FLAGS]",
		Short: "Build Rust crates for a CUDA program, or to PTX, a cubin or a fatbin",
		Long: "Build the crates with cargo, and link them as one. An object goes wherever one from nvcc -dc would,\n" +
			"and its header lets C++ call the crates' functions and launch their kernels. An output that is up to date is not written.",
		Example: "  ptxlink crate physics --arch sm_90 -o physics.o --header physics.rs.h\n  ptxlink crate kernels --arch native -o kernels.cubin -- --fmad=true",
		RunE: func(c *cobra.Command, folders []string) (err error) {
			if dash := c.ArgsLenAtDash(); dash >= 0 {
				folders, request.LinkArgs = folders[:dash], folders[dash:]
			}
			extension := strings.TrimPrefix(filepath.Ext(request.Output), ".")
			request.Emit = cmp.Or(request.Emit, target.Format(map[string]string{"o": "object"}[extension]), target.Format(extension))
			switch {
			case len(folders) == 0 || request.Output == "":
				return usageError(c, "name the crates' folders, and the output with -o")
			case !slices.Contains([]target.Format{target.ToObject, target.ToPTX, target.ToCubin, target.ToFatbin}, request.Emit):
				return usageError(c, "end the output's name with .o, .ptx, .cubin or .fatbin, or give --emit object, ptx, cubin or fatbin")
			case request.Headers != nil && request.Emit != target.ToObject:
				return usageError(c, "--header declares host stubs, which only an object has")
			}
			for _, folder := range folders {
				if _, err := os.Stat(filepath.Join(folder, "Cargo.toml")); err != nil {
					return &link.Error{Message: folder + " has no Cargo.toml", Help: "give the kernel crate's folder"}
				}
				each.Folder, each.Features = folder, strings.Join(features, ",")
				request.Crates = append(request.Crates, each)
			}
			// What rustc's wrapper is told differs for an object, so the two kinds would make each other start again.
			request.Work = cmp.Or(request.Work, filepath.Join(folders[0], "target", "ptxlink", map[bool]string{true: "object", false: "image"}[request.Emit == target.ToObject]))
			request.Sysroot = cmp.Or(request.Sysroot, os.Getenv("PTXLINK_SYSROOT"))
			if request.Cargo, err = exec.LookPath(request.Cargo); err != nil {
				return &link.Error{Message: "cannot find cargo: " + err.Error(), Help: "install Rust and put it on PATH, or name cargo with --cargo"}
			}
			if request.Ptxlink, err = os.Executable(); err != nil {
				return err
			}
			return buildCrates(c, request)
		},
	}
	set := c.Flags()
	set.SortFlags = false
	set.StringVarP(&request.Output, "output", "o", "", "write to `FILE`")
	set.StringVar((*string)(&request.Emit), "emit", "", "output `FORMAT`: object, ptx, cubin or fatbin (default: from the output's extension)")
	set.StringVar(&each.Profile, "profile", "release", "build with cargo's `PROFILE`")
	set.StringSliceVar(&features, "features", nil, "turn on each crate's `FEATURES`")
	addCrateFlags(set, &request)
	return c
}

func addCrateFlags(set *pflag.FlagSet, request *crate.Request) {
	set.StringSliceVar(&request.Archs, "arch", nil, "build for `ARCHS`, such as sm_90, or native")
	set.StringArrayVar(&request.Headers, "header", nil, "write an object's C++ declarations to `FILE`")
	set.StringVar(&request.Work, "work", "", "keep cargo's files in `DIR`/target, which may be emptied (default: under the first crate's target folder)")
	set.StringVar(&request.Cargo, "cargo", "cargo", "build with `PROGRAM`")
	set.StringVar(&request.CXX, "cxx", "", "compile the host stubs with `PROGRAM` (default: CXX, else c++)")
	set.StringVar(&request.Sysroot, "sysroot", "", "take Rust's library for the GPU from `DIR` (default: PTXLINK_SYSROOT, else rustc's own)")
	set.StringVar(&request.CUDAPath, "cuda-path", "", "use the CUDA toolkit in `DIR`")
}

// newCMakeCrateCommand is hidden, since only ptxlink.cmake runs it. The copies of that in users' folders keep its flags fixed.
func newCMakeCrateCommand() *cobra.Command {
	var request crate.Request
	var profiles, features, forEveryLink []string
	var isLinked bool
	c := &cobra.Command{
		Use:     "build-crate FOLDER...",
		Short:   "Build Rust crates for ptxlink_add_rust_crate",
		Example: "  ptxlink build-crate kernels --profile=release --features= --name=k --output=k.h --work=work --ptxlink=/bin/ptxlink --cargo=/bin/cargo",
		Hidden:  true,
		RunE: func(c *cobra.Command, folders []string) error {
			if n := len(folders); n == 0 || n > 1 && !isLinked || len(profiles) != n || len(features) != n {
				return usageError(c, "name one folder, or several with --link, each with a --profile and a --features")
			}
			for i, folder := range folders {
				request.Crates = append(request.Crates, crate.Crate{Folder: folder, Profile: profiles[i], Features: features[i]})
			}
			if request.Emit = target.ToFatbin; isLinked {
				request.Emit, request.Array = target.ToObject, ""
			}
			request.LinkArgs = append(flagsForCrates(forEveryLink, isLinked), request.LinkArgs...)
			return buildCrates(c, request)
		},
	}
	set := c.Flags()
	set.StringArrayVar(&profiles, "profile", nil, "each crate's `PROFILE`")
	set.StringArrayVar(&features, "features", nil, "each crate's `FEATURES`, with commas between")
	set.BoolVar(&isLinked, "link", false, "write an object for a device link, and not a header")
	set.StringVar(&request.Array, "name", "", "call the header's array `NAME`_image")
	set.StringVar(&request.Output, "output", "", "write to `FILE`")
	set.StringVar(&request.Ptxlink, "ptxlink", "", "link with `PROGRAM`")
	set.StringArrayVar(&request.LinkArgs, "link-arg", nil, "give the crates' link `FLAG`")
	set.StringArrayVar(&forEveryLink, "project-arg", nil, "likewise for a `FLAG` that the device link gets too")
	addCrateFlags(set, &request)
	return c
}

// flagsForCrates leaves to a project's device links the flags that are about the whole program, such as a report, which
// two links would write to one file. It also leaves them the stack of the kernels that they link, which would get it twice.
func flagsForCrates(args []string, isLinked bool) (rest []string) {
	theirs := []string{"report", "why", "map", "manifest", "reproduce", "time-trace", "save-temps", "verbose", "print-link-flags", "export-symbol", "undefined", "whole-program"}
	if isLinked {
		theirs = append(theirs, "recursion-depth", "stack-size", "Xptxas", "Xnvlink")
	}
	// This spells nvcc's flags as ours. What is wrong with them is reported later.
	own := linkFlagSet()
	if line, err := translateNVCC(args, own, readArguments); err == nil {
		args = line.args
	}
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
		if !strings.HasPrefix(args[i], "--") || !slices.Contains(theirs, name) {
			rest = append(rest, args[i])
		} else if !joined && own.Lookup(name).NoOptDefVal == "" {
			i++
		}
	}
	return rest
}

func buildCrates(c *cobra.Command, request crate.Request) error {
	if err := checkLinkFlags(request.LinkArgs); err != nil {
		return &link.Error{Message: "the crates' link flags are wrong: " + err.Error(), Help: "see ptxlink link --help", Usage: c.Name() == "crate"}
	}
	request.Log = c.ErrOrStderr()
	// CXX may start with a launcher such as ccache, or end with flags. The stubs need neither.
	if words := strings.Fields(os.Getenv("CXX")); request.CXX == "" && len(words) == 1 {
		request.CXX = words[0]
	}
	request.CXX = cmp.Or(request.CXX, "c++")
	// Cargo runs in a crate's folder. The work folder is emptied, so it must never default to the working one.
	paths := []*string{&request.Output, &request.Work, &request.Ptxlink, &request.Cargo}
	for i := range request.Crates {
		paths = append(paths, &request.Crates[i].Folder)
	}
	for i := range request.Headers {
		paths = append(paths, &request.Headers[i])
	}
	for _, path := range []*string{&request.Sysroot, &request.CUDAPath, &request.CXX} {
		if *path != "" && (path != &request.CXX || filepath.Base(*path) != *path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		absolute, err := filepath.Abs(*path)
		if *path == "" || err != nil {
			return usageError(c, "each folder, --output, --header, --work and --cargo must be a path")
		}
		*path = absolute
	}
	for _, header := range request.Headers {
		if outfile.Locate(header).Overlaps(outfile.Locate(request.Output)) {
			return usageError(c, "-o and --header both write to "+header)
		}
	}
	return crate.Build(c.Context(), request)
}
