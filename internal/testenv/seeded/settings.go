package seeded

import (
	"fmt"
	"strconv"
	"strings"
)

// Settings are rustc's options that all of a program's crates share.
type Settings struct {
	Opt             string // of the harness and the support crate
	DebugInfo       int
	LTO             string // "off", "thin", "fat", or "" for rustc's default
	Arch            string
	OverflowChecks  bool
	DebugAssertions bool
	Convergent      bool // whether it is compiled as "ptxlink rustc" does, before any link has asked for that
}

// A Link is one way to link a program.
type Link struct {
	LLVM      int // the major version
	Engine    string
	Split     string
	Libdevice bool
	Stripped  bool // whether rustc's --debug is left out
	Cubin     bool // whether it ends in machine code for sm_90, and not in PTX
}

// ToCubin returns the link as one to a cubin, which may be assembled in parts.
func (l Link) ToCubin() Link {
	if l.Cubin = true; l.Split == "none" {
		l.Split = "auto"
	}
	return l
}

// The LLVMs that programs are linked with.
const (
	RustLLVM  = 22
	NewerLLVM = 23
)

func (d dice) level() string { return d.pick("0", "1", "2", "3", "3", "s", "z") }

func (p *Program) chooseSettings(d dice) {
	p.Settings = Settings{
		Opt:             d.level(),
		DebugInfo:       oneOf(d, []int{0, 0, 0, 1, 2}),
		LTO:             d.pick("", "", "", "off", "off", "thin", "fat"),
		Arch:            d.pick("default", "sm_61", "sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90"),
		OverflowChecks:  d.oneIn(2),
		DebugAssertions: d.oneIn(6),
	}
	if p.Seed >= FirstStable && p.Settings.sm() < oldestForDeviceCrate {
		p.Settings.Arch = "sm_90"
	}
	p.Links = []Link{
		{LLVM: RustLLVM, Engine: "library"}, {LLVM: NewerLLVM, Engine: "library"},
		{LLVM: RustLLVM, Engine: "tools"}, {LLVM: NewerLLVM, Engine: "library"},
	}
	// No two links with the same engine and LLVM are split alike.
	splits, first := []string{"auto", "none", "max"}, d.IntN(3)
	for i := range p.Links {
		l := &p.Links[i]
		l.Split, l.Libdevice = splits[(first+i)%len(splits)], d.oneIn(2)
		l.Stripped = d.oneIn(3) && p.Settings.DebugInfo > 0
	}
}

// oldestForDeviceCrate is the first architecture with its votes and atomics.
const oldestForDeviceCrate = 70

// sm returns the architecture's number, or 0 for rustc's default.
func (s Settings) sm() int {
	n, _ := strconv.Atoi(strings.TrimPrefix(s.Arch, "sm_"))
	return n
}

// chooseLevels says how each crate is compiled.
func (p *Program) chooseLevels(d dice) {
	mixed := d.oneIn(2)
	for i := range p.Crates {
		c := &p.Crates[i]
		c.Opt, c.Units = p.Settings.Opt, oneOf(d, []int{1, 1, 4, 16})
		if mixed {
			c.Opt = d.level()
		}
	}
}

// String describes all but the source and the links.
func (p *Program) String() string {
	var crates []string
	for _, c := range p.Crates {
		crates = append(crates, fmt.Sprintf("%s -O%s in %d units", strings.TrimPrefix(c.Name, cratePrefix), c.Opt, c.Units))
	}
	return fmt.Sprintf("seed %d: %s\n%+v\n%s", p.Seed, strings.Join(p.Features, " "), p.Settings, strings.Join(crates, ", "))
}

// String can name a test or a file.
func (l Link) String() string {
	name := fmt.Sprintf("llvm%d-%s-split-%s", l.LLVM, l.Engine, l.Split)
	if !l.Libdevice {
		name += "-no-libdevice"
	}
	if l.Stripped {
		name += "-stripped"
	}
	if l.Cubin {
		name += "-cubin"
	}
	return name
}

// OneLink returns the link to make where there is time for only one. Seeds in a row take their links by turns.
func (p *Program) OneLink() Link { return p.Links[int(p.Seed)%len(p.Links)] }
