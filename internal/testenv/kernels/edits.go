package kernels

import (
	"regexp"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// An Edit is a change that a user makes to a program's source.
type Edit struct {
	Name string
	// Apply takes the source, and the place where the body of one of its kernels starts.
	Apply func(source string, body int) string
}

func addLine(line string) func(string, int) string {
	return func(source string, body int) string { return source[:body] + "    " + line + "\n" + source[body:] }
}

// Edits are the mix that the benchmark times. The second changes a constant of the first's.
var Edits = []Edit{
	{"bounds check", addLine("out.int([case.seed, 5, 7, 11][case.thread as usize / 300] ^ 0x5eed);")},
	{"constant", func(source string, _ int) string { return strings.Replace(source, "0x5eed", "0x15eed", 1) }},
	{"intrinsic", addLine("out.int(case.seed.reverse_bits());")},
	{"call", addLine("out.int(core::str::from_utf8(&case.seed.to_le_bytes()).is_ok() as u64);")},
	{"kernel", addKernel},
	{"comment", func(source string, _ int) string {
		return strings.Replace(source, "#![no_std]\n", "#![no_std]\n// This moves every line below it.\n", 1)
	}},
}

func addKernel(source string, body int) string {
	const kernel = "fn added(case: &Case, out: &mut Out) {\n    out.int(mix(case.seed, case.thread as u64) % 1000);\n}\n\n"
	start := strings.LastIndex(source[:body], "fn ")
	return strings.Replace(source[:start]+kernel+source[start:], "kernels!(", "kernels!(added, ", 1)
}

var kernelStart = regexp.MustCompile(`(?m)^fn (?:run|kernel_\d+)\(case: &Case, out: &mut Out\) \{\n`)

// Bodies returns the place in the source where each kernel's body starts.
func (p Program) Bodies() (places []int) {
	for _, match := range kernelStart.FindAllStringIndex(p.Source, -1) {
		places = append(places, match[1])
	}
	return places
}

// Edited returns p with an edit to its middle kernel.
func (p Program) Edited(edit Edit) Program {
	bodies := p.Bodies()
	p.Source = edit.Apply(p.Source, bodies[len(bodies)/2])
	return p
}

// BuildEdits builds p, and again after each of some edits, which add up.
func (p Program) BuildEdits(profile Profile, edits ...Edit) (builds []*toolchain.Build, err error) {
	sources := []string{p.Source}
	for _, edit := range edits {
		p = p.Edited(edit)
		sources = append(sources, p.Source)
	}
	if p.Cargo {
		return p.buildWithCargo(profile, sources...)
	}
	for _, p.Source = range sources {
		build, err := p.Build(profile)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}
