package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

func newPassesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "passes [NAME...]",
		Short: "List the changes that a link makes to the code",
		Long: "List the changes that a link makes to the code. A workaround also names the tool that has the fault.\n" +
			"With names, show those passes, each with a sketch of the code before and after it.\n\n" +
			"A link with --disable-pass turns one off, and with --dump-after prints the code after one.",
		Example: "  ptxlink passes\n  ptxlink passes loop-versioning\n  ptxlink kernel.o -o kernel.ptx --dump-after loop-versioning",
		RunE: func(c *cobra.Command, names []string) error {
			if len(names) > 0 {
				return showPasses(c.OutOrStdout(), names)
			}
			table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, p := range passes.All() {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", p.Name, p.Kind, summaryWithFault(p)) // Flush reports a failure
			}
			return table.Flush()
		},
	}
}

func showPasses(w io.Writer, names []string) error {
	var text strings.Builder
	for _, name := range names {
		p, err := passes.Find(name)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "%s  %s  %s\n  before  %s\n  after   %s\n", p.Name, p.Kind, summaryWithFault(p), p.Example.Before, p.Example.After)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func summaryWithFault(p *pass.Pass) string {
	if p.Kind == pass.Workaround {
		return fmt.Sprintf("%s (%s)", p.Summary, p.Fault)
	}
	return p.Summary
}
