package seeded

import (
	"slices"
	"strings"
)

// FirstWide is the first seed whose program may have tensor cores' instructions, ptx!, C or CUDA.
const FirstWide = 100000

// A profile is what decides how the crates that wide programs share are compiled. There
// are few, so that those crates are nearly always in the cache.
type profile struct {
	opt       string
	debugInfo int
	arch      string
	panics    string // the device crate's feature
}

var (
	debugProfiles   = []profile{{"0", 2, "sm_90", "panic-trap"}, {"0", 0, "sm_80", "panic-trap"}}
	releaseProfiles = []profile{
		{"3", 0, "sm_90", "panic-location"}, {"3", 0, "sm_80", "panic-trap"}, {"2", 1, "sm_90", "panic-trap"}, {"s", 2, "sm_90", "panic-trap"},
	}
)

// wideTemplates are the features that only wide programs have.
var wideTemplates = []string{"mixed_pointers", "mixed_pointers", "large_table", "packed_structs", "packed_structs", "widened_shifts"}

// generateWide makes a program that is small, since a thousand of them are built at a time.
func generateWide(seed uint64) *Program {
	p := &Program{Seed: seed}
	p.chooseWideSettings(newDice(seed, settingsStream))
	g := &generator{dice: newDice(seed, sourceStream), types: map[string]*rustType{}, stable: true, sm: p.Settings.sm()}
	g.addScalars()

	source := g.header(nil) + g.declareType() + g.declareFunction()
	if g.oneIn(3) {
		source += g.declareMMA()
		p.Settings.Convergent = g.oneIn(2)
	}
	if cuda := g.oneIn(8); cuda || !g.oneIn(3) {
		c := newCProgram(g.dice, cuda)
		source += g.declareCallOfC(c, c.write())
		p.Units, p.HostC, p.Features = c.units(p.Settings), c.hostSource(), c.features
	}
	for len(g.modules) == 0 || len(g.modules) < 3 && g.oneIn(2) {
		source += g.instantiate(g.pick(wideTemplates...))
	}
	if g.oneIn(4) {
		source += g.declareModule()
	}
	if g.oneIn(2) {
		source += g.declareInlinePTX()
	}
	p.Crates = []Crate{{Name: cratePrefix + "kernels", Source: source + g.wideKernels(), Opt: p.Settings.Opt, Units: oneOf(g.dice, []int{1, 1, 4})}}
	for _, m := range g.modules {
		p.Features = append(p.Features, m.feature)
	}
	slices.Sort(p.Features)
	p.Features = slices.Compact(p.Features)
	return p
}

// chooseWideSettings gives any 12 seeds in a row each of their four links, once in debug and twice in release.
func (p *Program) chooseWideSettings(d dice) {
	chosen := oneOf(d, releaseProfiles)
	debug := p.Seed/4%3 == 0
	if debug {
		chosen = oneOf(d, debugProfiles)
	}
	p.Settings = Settings{Opt: chosen.opt, DebugInfo: chosen.debugInfo, Arch: chosen.arch, OverflowChecks: debug && d.oneIn(2)}
	p.PanicFeature = chosen.panics
	for i := range 4 {
		l := Link{LLVM: RustLLVM + i%2, Engine: "library", Split: d.pick("auto", "auto", "none", "max"), Libdevice: d.oneIn(2)}
		if l.LLVM == RustLLVM && d.oneIn(6) {
			l.Engine = "tools"
		}
		if i >= 2 {
			l = l.ToCubin()
		}
		p.Links = append(p.Links, l)
	}
}

// wideKernels shares the modules among one or two kernels.
func (g *generator) wideKernels() string {
	bodies := make([]string, g.between(1, min(2, len(g.modules))))
	reports := ""
	g.scope = g.caseFields()
	for place, index := range g.Perm(len(g.modules)) {
		m := g.modules[index]
		for i := range bodies {
			if place%len(bodies) == i || g.oneIn(8) {
				bodies[i] += g.runModule(m)
			}
		}
		if m.reports {
			reports += "    " + m.name + "::report(out);\n"
		}
	}
	if reports != "" {
		bodies = append(bodies, reports)
	}
	var text strings.Builder
	var names []string
	for _, body := range bodies {
		name := g.unique("kernel_")
		names = append(names, name)
		text.WriteString("\nfn " + name + "(case: &Case, out: &mut Out) {\n" + body + "}\n")
	}
	return text.String() + g.markedEntries(names)
}
