package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A Printer writes the parts of a check-up.
type Printer struct {
	W     io.Writer
	Style text.Style
}

// section writes a label, and beside it the lines, or "none found".
func (pr Printer) section(label string, lines ...string) {
	if len(lines) == 0 {
		lines = []string{"none found"}
	}
	for _, line := range lines {
		fmt.Fprintf(pr.W, "%s %s\n", pr.Style.Bold(fmt.Sprintf("%-8s", label)), text.Printable(line))
		label = ""
	}
}

// Machine lists what was found. In each list, a link tries the first first.
func (pr Printer) Machine(t Tools, p Platform) {
	var rustc, llvms, toolkits, drivers, gpus []string
	if r := t.Rustc; r.Err != nil {
		rustc = append(rustc, r.Path)
	} else if r.Path != "" {
		rustc = append(rustc, fmt.Sprintf("%s with LLVM %d, %s", r.Release, r.LLVM, r.Path))
	}
	for _, in := range t.LLVMs {
		parts := "library and tools"
		if in.Library == "" {
			parts = "tools"
		} else if !in.HasTools() {
			parts = "library"
		}
		if in.Version < llvm.OldestVersion {
			parts = "too old to use"
		}
		llvms = append(llvms, fmt.Sprintf("%d (%s), %s", in.Version, parts, in.Path()))
	}
	for _, toolkit := range t.Toolkits {
		version := "of unknown version"
		if !toolkit.Version.IsZero() {
			version = toolkit.Version.String()
		}
		toolkits = append(toolkits, fmt.Sprintf("CUDA %s, %s (from %s)", version, toolkit.Root, toolkit.Source))
	}
	switch {
	case p.OrLater:
		drivers = append(drivers, fmt.Sprintf("supports at least CUDA %s and PTX %s", p.Driver, target.MaxPTX(p.Driver)))
	case !p.Driver.IsZero():
		drivers = append(drivers, fmt.Sprintf("supports CUDA %s and PTX %s", p.Driver, target.MaxPTX(p.Driver)))
	case !p.Here:
		drivers = append(drivers, "not given, so not checked")
	}
	for _, gpu := range p.GPUs {
		gpus = append(gpus, gpu.String())
	}
	if !p.Here && gpus == nil {
		gpus = append(gpus, "not given, so not checked")
	}
	pr.section("rustc", rustc...)
	pr.section("LLVM", llvms...)
	pr.section("toolkit", toolkits...)
	pr.section("driver", drivers...)
	pr.section("GPU", gpus...)
}

func (g GPU) String() string {
	if g.Name == "" {
		return g.Arch.String()
	}
	return fmt.Sprintf("%s (%s)", g.Name, g.Arch)
}

// maxFindings keeps to one screen when each of a library's fatbins has the same fault.
const maxFindings = 8

// Summary writes what is amiss with the machine.
func (pr Printer) Summary(findings []Finding) {
	fmt.Fprintln(pr.W)
	if len(findings) == 0 {
		fmt.Fprintln(pr.W, pr.Style.Good("no mismatches"))
	}
	pr.findings(findings)
}

func (pr Printer) findings(findings []Finding) {
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b Finding) int { return strings.Compare(string(b.Severity), string(a.Severity)) }) // problems first
	for _, f := range findings[:min(len(findings), maxFindings)] {
		label := pr.Style.Accent(string(f.Severity) + ":")
		if f.Severity == Problem {
			label = pr.Style.Bad(string(f.Severity) + ":")
		}
		for line := range strings.Lines(f.What) {
			fmt.Fprintf(pr.W, "%s %s\n", label, text.Printable(strings.TrimSpace(line)))
			label = " "
		}
		fmt.Fprintf(pr.W, "  help: %s\n", text.Printable(f.Fix))
	}
	if more := len(findings) - maxFindings; more > 0 {
		fmt.Fprintf(pr.W, "and %d more\n", more)
	}
}

// Verdict says whether the named file will load, and if not, why.
func (pr Printer) Verdict(name string, v Verdict) {
	answer := pr.Style.Good("will load")
	if HasProblem(v.Findings) {
		answer = pr.Style.Bad("will not load")
	}
	var where, how string
	if !v.GPU.Arch.IsZero() {
		where = " on " + text.Printable(v.GPU.String())
	} else if !HasProblem(v.Findings) {
		where = " with that driver, on a GPU that it has code for"
	}
	if v.Partly && !HasProblem(v.Findings) {
		how = ", but some kernels are for other GPUs"
	} else if v.Tried {
		how = "; the driver was asked"
	}
	fmt.Fprintf(pr.W, "\n%s %s%s%s\n", text.Printable(name), answer, where, how)
	pr.findings(v.Findings)
}
