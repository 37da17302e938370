package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/setup"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/link"
)

func newSetupCommand() *cobra.Command {
	var request setup.Request
	c := &cobra.Command{
		Use:   "setup DIR [-- LINK FLAGS]",
		Short: "Write an nvcc, an nvlink, a clang++ and a CMake file that bring ptxlink into a build",
		Long: "Write DIR/nvcc, DIR/nvlink, DIR/ptxlink.cmake, and DIR/cuda, a view of the toolkit with those two programs in it.\n" +
			"Each clang on PATH gets a stand-in too. They do device links with ptxlink, adding the LINK FLAGS, and hand\n" +
			"everything else to the real programs.",
		Example: "  ptxlink setup ~/ptxlink && PATH=~/ptxlink:$PATH make\n" +
			"  ptxlink setup ~/ptxlink -- --whole-program && cmake -B build -DCMAKE_PROJECT_INCLUDE=$HOME/ptxlink/ptxlink.cmake",
		RunE: func(c *cobra.Command, args []string) error {
			if dash := c.ArgsLenAtDash(); dash >= 0 {
				args, request.Flags = args[:dash], args[dash:]
			}
			if len(args) != 1 || args[0] == "" {
				return usageError(c, "name one folder to write to")
			}
			if err := checkLinkFlags(request.Flags); err != nil {
				return flagError(c, err)
			}
			written, viewed, err := setup.Write(c.Context(), args[0], request)
			for _, path := range written {
				_, _ = fmt.Fprintln(c.OutOrStdout(), text.Printable(path)) // the files are what counts
			}
			if err == nil && !viewed {
				warn(c, &link.Error{Message: "no CUDA toolkit was found, so there is no view of one", Help: "put one on PATH when you build, or name it now with --cuda-path"})
			}
			return err
		},
	}
	c.Flags().StringVar(&request.CUDAPath, "cuda-path", "", "always use the CUDA toolkit in `DIR` (default: the one whose nvcc is next on PATH)")
	return c
}

// checkLinkFlags finds a mistake now, and not in the middle of a build.
func checkLinkFlags(flags []string) error {
	own := linkFlagSet()
	line, err := translateNVCC(flags, own, readArguments)
	if err != nil {
		return err
	}
	return own.Parse(line.args)
}
