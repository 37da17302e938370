package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// callsLeft names each call that a program with inlining between files still has, and says why.
func callsLeft(p pack.Program) []string {
	if p.Whole == nil {
		return nil
	}
	lines := slices.Concat(callsInPTX(p), callsInMachineCode(p))
	if len(lines) == 0 {
		return []string{"", fmt.Sprintf("No call is left for %s.", p.Arch)}
	}
	slices.Sort(lines)
	return append([]string{"", fmt.Sprintf("Calls that are left for %s:", p.Arch)}, slices.Compact(lines)...)
}

func describeCall(caller, callee string, count int, why string) string {
	if count > 1 {
		callee += fmt.Sprintf(" in %d places", count)
	}
	return fmt.Sprintf("  %s calls %s: %s", plainName(caller), callee, why)
}

// plainName is without the number that the link may have added.
func plainName(name string) string {
	if stem, isNumbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_$_"); isNumbered {
		name = stem
	}
	return text.Demangle(name)
}

func callsInPTX(p pack.Program) (lines []string) {
	if p.Module == nil {
		return nil
	}
	for _, s := range p.Module.Symbols {
		counts := map[string]int{}
		for name, called := range s.Uses() {
			if called {
				counts[name]++
			}
		}
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			lines = append(lines, describeCall(s.Name, plainName(name), counts[name], whyCalled(p, s, name)))
		}
		if s.CallsIndirectly() {
			lines = append(lines, describeCall(s.Name, "through a pointer", 1, "the function is not known until it runs"))
		}
	}
	return lines
}

func whyCalled(p pack.Program, caller *ptxir.Symbol, name string) string {
	callee := p.Module.Lookup(name)
	switch at, known := p.Winner(name); {
	case callee != nil && callee.HasBody():
		why := p.CallsLeft[ptxir.Edge{Caller: cmp.Or(caller.Original, caller.Name), Callee: cmp.Or(callee.Original, name)}]
		return cmp.Or(p.CallsLeft[ptxir.Edge{Caller: caller.Name, Callee: name}], why, "a pass made the call after inlining, or inlining is turned off")
	case callee != nil && callee.Defined:
		return "it is an alias"
	case known && at.Module.Machine != nil:
		return whyNotPTX(p, at.Module)
	case ptxir.DriverSupplies(name):
		return "the driver supplies it"
	}
	return "no input has its PTX"
}

func whyNotPTX(p pack.Program, m *input.Module) string {
	return m.Short() + " " + p.Whole.WhyMachineCode(m)
}

// callsInMachineCode leaves out the calls within NVIDIA's libraries, which are none of the user's.
func callsInMachineCode(p pack.Program) (lines []string) {
	for _, user := range p.Live {
		if user.Module.Machine == nil || user.Kind == input.Variable || p.Whole.IsNVIDIAs(user.Module) {
			continue
		}
		for _, d := range slices.DeleteFunc(slices.Clone(user.Uses), func(d *resolve.Definition) bool { return d.Kind != input.Function }) {
			lines = append(lines, describeCall(user.Name, d.String(), 1, whyNotPTX(p, user.Module)))
		}
	}
	return lines
}
