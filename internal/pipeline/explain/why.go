// Package explain tells a user what a link has made, and why: --why, --map, --report and --manifest.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// Why returns, for each name, a shortest chain of uses from a root.
func Why(graph *resolve.Graph, names []string) (lines []string) {
	const most = 5
	for _, name := range names {
		found := findLive(graph, name)
		if len(found) == 0 {
			lines = append(lines, name+" is not linked: no kernel or exported symbol reaches it")
		}
		for _, d := range found[:min(len(found), most)] {
			lines = append(lines, chain(d)...)
		}
		if len(found) > most {
			lines = append(lines, fmt.Sprintf("%d more symbols match %s", len(found)-most, name))
		}
	}
	return lines
}

// findLive returns the definitions called name, mangled or not, or else those
// whose names contain it.
func findLive(graph *resolve.Graph, name string) (exact []*resolve.Definition) {
	var partial []*resolve.Definition
	for _, d := range slices.Concat(graph.Live, graph.Externs) {
		if plain := d.String(); name == d.Name || name == d.Output || name == plain {
			exact = append(exact, d)
		} else if strings.Contains(plain, name) {
			partial = append(partial, d)
		}
	}
	if len(exact) == 0 {
		return partial
	}
	return exact
}

func chain(d *resolve.Definition) []string {
	var lines []string
	for at := d; at != nil; at = at.Parent {
		role, where := "uses", "undefined"
		if at.Module != nil {
			where = at.Module.Short()
		}
		if at.Parent == nil && at.Kind == input.Kernel {
			role = "kernel"
		} else if at.Parent == nil {
			role = "export"
		}
		lines = append(lines, fmt.Sprintf("  %-6s  %s (%s)", role, at, where))
	}
	lines = append(lines, d.String()+" is linked because:")
	slices.Reverse(lines)
	return lines
}
