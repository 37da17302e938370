package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

func newPassesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "passes",
		Short: "List the changes that a link makes to the code",
		Long: "List the changes that a link makes to the code. A workaround also names the tool that has the fault.\n\n" +
			"A link with --disable-pass turns one off, and with --dump-after prints the code after one.",
		Example: "  ptxlink passes\n  ptxlink kernel.o -o kernel.ptx --dump-after loop-versioning",
		Args:    noArguments,
		RunE: func(c *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, p := range passes.All() {
				summary := p.Summary
				if p.Kind == pass.Workaround {
					summary += fmt.Sprintf(" (%s)", p.Fault)
				}
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", p.Name, p.Kind, summary) // Flush reports a failure
			}
			return table.Flush()
		},
	}
}
