package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/link"
)

func newInspectCommand() *cobra.Command {
	var reader inspect.Reader
	var asJSON, sizes bool
	c := &cobra.Command{
		Use:   "inspect FILE...",
		Short: "Show what is inside rlibs, archives, objects, fatbins, bitcode and PTX",
		Long: "Show each file and all that is nested in it: kind, size, target, producer and kernels.\n" +
			"It needs no LLVM and no CUDA.",
		Example: "  ptxlink inspect kernel.ptx libphysics.rlib\n  ptxlink inspect --symbols --json libmath.a",
		Args:    checkArgs(cobra.MinimumNArgs(1), "name the files to inspect"),
		RunE: func(c *cobra.Command, paths []string) error {
			var files []*inspect.Item
			for _, path := range paths {
				file := reader.File(c.Context(), path)
				if files = append(files, file); sizes {
					file.Measure()
				}
			}
			out := c.OutOrStdout()
			if asJSON {
				return errors.Join(inspect.WriteJSON(out, files), readErrors(files...))
			} else if sizes {
				return errors.Join(inspect.WriteSizes(out, files, outputStyle(c)), readErrors(files...))
			}
			return errors.Join(inspect.WriteTable(out, files, outputStyle(c)), readErrors(files...))
		},
	}
	c.Flags().BoolVarP(&reader.Symbols, "symbols", "s", false, "list defined and undefined names, demangled")
	c.Flags().BoolVar(&sizes, "size", false, "show bytes by architecture and by kernel")
	c.Flags().BoolVar(&asJSON, "json", false, "write JSON in place of a table")
	addLimitFlags(c, &reader)
	return c
}

// addLimitFlags gives a command that reads files the limits that link has.
func addLimitFlags(c *cobra.Command, reader *inspect.Reader) {
	c.Flags().Var(newSize(&reader.MaxUnpacked, link.DefaultMaxUnpacked, false), "max-unpacked", "refuse a payload that unpacks to more than `SIZE`")
	c.Flags().Var(newDepth(&reader.MaxNesting, link.DefaultMaxNesting), "max-nesting", "refuse archives nested more than `N` deep")
}

// checkArgs makes a wrong number of arguments a usage error.
func checkArgs(check cobra.PositionalArgs, message string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if check(c, args) != nil {
			return usageError(c, message)
		}
		return nil
	}
}

func readErrors(files ...*inspect.Item) error {
	var errs []error
	for _, line := range inspect.Errors(files) {
		errs = append(errs, errors.New(line))
	}
	return errors.Join(errs...)
}
