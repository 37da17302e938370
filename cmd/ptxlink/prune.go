package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/prune"
	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/link"
)

type pruneFlags struct {
	prune.Request
	archs  []string
	output string
}

func newPruneCommand() *cobra.Command {
	var flags pruneFlags
	c := &cobra.Command{
		Use:   "prune FILE --arch ARCH",
		Short: "Drop other GPUs' code from an object, an archive or a fatbin",
		Long: "Keep only the code that the named GPUs would use: their machine code, or PTX where they have none.\n" +
			"compute_NN keeps PTX as well, for later GPUs. FILE is replaced unless -o is given.",
		Example: "  ptxlink prune libkernels.a --arch sm_90 -o libkernels_h100.a\n  ptxlink prune kernels.o --arch sm_80,sm_90,compute_90",
		Args:    checkArgs(cobra.ExactArgs(1), "name one file to prune"),
		RunE:    func(c *cobra.Command, args []string) error { return flags.run(c, args[0]) },
	}
	c.Flags().StringSliceVar(&flags.archs, "arch", nil, "keep the code for `ARCH`, such as sm_90 or compute_90")
	c.Flags().StringVarP(&flags.output, "output", "o", "", "write to `FILE`, or to standard output for -, and leave the input as it is")
	c.Flags().Var(newDepth(&flags.MaxNesting, link.DefaultMaxNesting), "max-nesting", "refuse archives nested more than `N` deep")
	return c
}

func (f *pruneFlags) run(c *cobra.Command, path string) error {
	for _, name := range f.archs {
		arch, err := target.ParseArch(name)
		if err != nil {
			return inFlag("--arch", err)
		}
		f.GPUs = append(f.GPUs, arch)
	}
	if f.GPUs == nil {
		return usageError(c, "name the GPUs to keep with --arch")
	}
	if f.output == "" && c.Flags().Changed("output") { // as from a variable that is not set
		return &link.Error{Message: "-o names no file", Help: "name one, or drop -o to replace " + path, Usage: true}
	}
	if f.output == "" || outfile.Locate(f.output).Overlaps(outfile.Locate(path)) {
		unlock, err := outfile.Lock(c.Context(), path)
		if err != nil {
			return err
		}
		defer unlock()
	}
	data, err := mapfile.Read(c.Context(), path)
	if err != nil {
		return err
	}
	pruned, warnings, err := prune.Prune(path, data, f.Request)
	if err != nil {
		return err
	}
	warn(c, warnings...)
	switch {
	case f.output == "-":
		_, err = c.OutOrStdout().Write(pruned)
	case f.output != "" || len(pruned) != len(data):
		err = writeOutput(c.Context(), cmp.Or(f.output, path), pruned)
	}
	return err
}
