package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/crate"
)

// newCrateCommand is hidden, since only ptxlink.cmake runs it. The copies of that in users' folders keep its flags fixed.
func newCrateCommand() *cobra.Command {
	var request crate.Request
	var profiles, features []string
	c := &cobra.Command{
		Use:     "build-crate FOLDER...",
		Short:   "Build Rust crates for ptxlink_add_rust_crate",
		Example: "  ptxlink build-crate kernels --profile=release --features= --name=k --output=k.h --work=work --ptxlink=/bin/ptxlink --cargo=/bin/cargo",
		Hidden:  true,
		RunE: func(c *cobra.Command, folders []string) error {
			if n := len(folders); n == 0 || n > 1 && !request.Link || len(profiles) != n || len(features) != n {
				return usageError(c, "name one folder, or several with --link, each with a --profile and a --features")
			}
			// The folder is emptied, so it must never default to the working one.
			paths := []*string{&request.Output, &request.Work, &request.Ptxlink, &request.Cargo}
			for i := range folders {
				paths = append(paths, &folders[i])
			}
			for _, path := range paths {
				absolute, err := filepath.Abs(*path)
				if *path == "" || err != nil {
					return usageError(c, "each folder, --output, --work, --ptxlink and --cargo must be a path")
				}
				*path = absolute
			}
			for i, folder := range folders {
				request.Crates = append(request.Crates, crate.Crate{Folder: folder, Profile: profiles[i], Features: features[i]})
			}
			request.Log = c.ErrOrStderr()
			return crate.Build(c.Context(), request)
		},
	}
	set := c.Flags()
	set.StringArrayVar(&profiles, "profile", nil, "each crate's `PROFILE`")
	set.StringArrayVar(&features, "features", nil, "each crate's `FEATURES`, with commas between")
	set.BoolVar(&request.Link, "link", false, "write an object for a device link, and not a header")
	set.StringVar(&request.Name, "name", "", "call the header's array `NAME`_image")
	set.StringSliceVar(&request.Archs, "arch", nil, "build for `ARCHS`, oldest first")
	set.StringVar(&request.Output, "output", "", "write to `FILE`")
	set.StringVar(&request.Work, "work", "", "keep cargo's files in `DIR`/target, which may be emptied")
	set.StringVar(&request.Ptxlink, "ptxlink", "", "link with `PROGRAM`")
	set.StringVar(&request.Cargo, "cargo", "", "build with `PROGRAM`")
	set.StringVar(&request.Sysroot, "sysroot", "", "take Rust's library for the GPU from `DIR`")
	set.StringVar(&request.CUDAPath, "cuda-path", "", "use the CUDA toolkit in `DIR`")
	return c
}
