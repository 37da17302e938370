package main

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/link"
)

type extractFlags struct {
	reader inspect.Reader
	filter inspect.Filter
	kinds  []string
	dir    string
}

func newExtractCommand() *cobra.Command {
	var flags extractFlags
	c := &cobra.Command{
		Use:   "extract FILE -o DIR",
		Short: "Write out the bitcode, PTX and cubins inside a file",
		Long: "Write the bitcode, LLVM IR, PTX and cubins inside FILE to DIR, unpacked and ready for llvm-link or ptxas.\n" +
			"It prints the path of each file that it writes.",
		Example: "  ptxlink extract libcore.rlib -o bitcode\n  ptxlink extract libmath.a --kind ptx --name 'sqrt*' -o ptx",
		Args:    checkArgs(cobra.ExactArgs(1), "name one file to extract from"),
		RunE: func(c *cobra.Command, args []string) error {
			if problem := flags.check(); problem != "" {
				return usageError(c, problem)
			}
			return flags.run(c, args[0])
		},
	}
	c.Flags().StringVarP(&flags.dir, "output", "o", "", "write into `DIR`, which is made if need be")
	c.Flags().StringSliceVar(&flags.kinds, "kind", nil, "only this `KIND`: bitcode, ll, ptx or cubin")
	c.Flags().StringArrayVar(&flags.filter.Names, "name", nil, "only members or outputs whose name matches `PATTERN`, with * and ?")
	c.Flags().StringSliceVar(&flags.filter.Archs, "arch", nil, "only code for `ARCH`, such as sm_90")
	addLimitFlags(c, &flags.reader)
	return c
}

// check completes the filter, and says what is wrong with the flags, if anything.
func (f *extractFlags) check() string {
	for _, kind := range f.kinds {
		if kind == string(link.Bitcode) { // as --emit spells it
			kind = string(inspect.Bitcode)
		}
		if !slices.Contains(inspect.CodeKinds(), inspect.Kind(kind)) {
			return fmt.Sprintf("unknown kind %q; --kind takes bitcode, ll, ptx or cubin", kind)
		}
		f.filter.Kinds = append(f.filter.Kinds, inspect.Kind(kind))
	}
	for _, pattern := range f.filter.Names {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Sprintf(`malformed --name pattern %q; write \[ for a bracket`, pattern)
		}
	}
	if f.dir == "" {
		return "no output folder; name one with -o"
	}
	return ""
}

func (f *extractFlags) run(c *cobra.Command, file string) error {
	item, written, err := f.reader.Extract(c.Context(), file, f.dir, f.filter)
	for _, output := range written {
		_, _ = fmt.Fprintln(c.OutOrStdout(), text.Printable(output)) // the files are what counts
	}
	if err := errors.Join(err, readErrors(item), c.Context().Err()); err != nil || len(written) > 0 {
		return err
	}
	return &link.Error{Message: file + " has no bitcode, LLVM IR, PTX or cubin that matches", Help: "ptxlink inspect shows what it has"}
}
