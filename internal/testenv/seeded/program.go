// Package seeded makes a Rust program, and ways to build and link it, from a number.
//
// A program is up to three libraries and a crate of kernels. They hold random
// types, random functions of those types, and features: templates, under
// features/, that each use one part of the language or of its libraries, with
// holes for random types and expressions.
//
// Every program has one right result, on the CPU and on the GPU. So no expression
// panics, and none shows an address, a type's layout, a NaN's bits or which zero
// min and max pick. Only the feature "panics" may end a thread early.
//
// From the seed FirstStable on, programs are written in stable Rust, with markers and
// the crate ptxlink-device. On the CPU, model.rs does what the linker supplies to that crate.
//
// From the seed FirstWide on, a program is one small crate. It may use tensor cores, and call
// generated C, which clang or nvcc compiles for the GPU and clang for the CPU.
//
// These wide programs aim at the seams: mma between branches that test the same lanes, random ptx! and
// assembly in every layout, tables of functions with mixed signatures, large tables, packed structs, and shifts that
// reach the sign bit. One in eight has CUDA files, linked with --whole-program. Each has four links: to PTX
// and to a cubin, on LLVM 22 and 23.
package seeded

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// FirstStable is the first seed whose program uses markers and the device crate.
const FirstStable = 10000

// A Program is what one seed stands for.
type Program struct {
	Seed     uint64
	Crates   []Crate  // each uses all before it; the last has the kernels
	Units    []Unit   // the C or CUDA that the kernels call
	HostC    string   // all the units as one file, for the CPU
	Features []string // the templates that it was made from, and what its units use
	Settings Settings
	Links    []Link
	// PanicFeature is that of the device crate, if the program uses it.
	PanicFeature string
}

// A Crate is one source file, and how it is compiled for the GPU.
type Crate struct {
	Name, Source string
	Opt          string // -Copt-level
	Units        int    // -Ccodegen-units
}

// cratePrefix starts each crate's name, and so its folder's in the build cache.
const cratePrefix = "seeded_"

// dice make every choice.
type dice struct{ *rand.Rand }

// The streams of a seed. Each has its own dice, so that a change to how programs
// are written leaves every seed's settings as they were.
const (
	sourceStream = iota + 1
	settingsStream
)

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }
func (d dice) oneIn(n int) bool          { return d.IntN(n) == 0 }
func (d dice) pick(all ...string) string { return oneOf(d, all) }

// sample picks count times, and may repeat itself.
func (d dice) sample(count int, all ...string) []string {
	picked := make([]string, count)
	for i := range picked {
		picked[i] = d.pick(all...)
	}
	return picked
}

func oneOf[T any](d dice, all []T) T { return all[d.IntN(len(all))] }

// A generator writes one program, from its first crate to its last.
type generator struct {
	dice
	types     map[string]*rustType
	scalars   []*rustType
	compounds []*rustType
	functions []function
	modules   []module
	scope     []variable // what an expression may use
	lastID    int

	handler handler
	heap    bool
	stable  bool
	sm      int // of a stable program, which may use what newer GPUs have
}

// A handler is a kind of #[panic_handler].
type handler int

const (
	traps        handler = iota // so the program must not panic
	countsPanics                // without reading its argument
	keepsMessage
)

// Generate returns the program of a seed, which is always the same.
func Generate(seed uint64) *Program {
	if seed >= FirstWide {
		return generateWide(seed)
	}
	g := &generator{dice: newDice(seed, sourceStream), types: map[string]*rustType{}, stable: seed >= FirstStable}
	p, settings := &Program{Seed: seed}, newDice(seed, settingsStream)
	p.chooseSettings(settings)
	g.handler = oneOf(g.dice, []handler{traps, countsPanics, keepsMessage})
	g.heap = g.oneIn(2)
	if g.stable {
		// A thread that ended early would be missed at a barrier.
		g.handler, g.sm = traps, p.Settings.sm()
		p.PanicFeature = g.pick("panic-location", "panic-location", "panic-trap", "panic-message")
	}
	g.addScalars()

	names := []string{"base", "middle", "upper"}[:g.between(1, 3)]
	names = append(names, "kernels")
	for i, name := range names {
		var source strings.Builder
		source.WriteString(g.header(p.Crates))
		for range g.between(1, 2) {
			source.WriteString(g.declareType())
		}
		for range g.between(1, 2) {
			source.WriteString(g.declareFunction())
		}
		for range g.between(1, 5-len(names)/2) {
			source.WriteString(g.declareModule())
		}
		if i == len(names)-1 {
			source.WriteString(g.kernels())
		}
		p.Crates = append(p.Crates, Crate{Name: cratePrefix + name, Source: source.String()})
	}
	for _, m := range g.modules {
		p.Features = append(p.Features, m.feature)
	}
	p.chooseLevels(settings)
	return p
}

// unique returns a name that nothing else in the program has.
func (g *generator) unique(stem string) string {
	g.lastID++
	return fmt.Sprint(stem, g.lastID)
}

func (g *generator) header(earlier []Crate) string {
	text := "#![no_std]\n#![feature(f16, core_intrinsics)]\n\n"
	imports := "use core::{fmt::Write, hint::black_box, intrinsics::*, num::NonZero, sync::atomic::{Ordering::*, *}};\n"
	if g.stable {
		text = "#![no_std]\n\n"
		// The names that are spelt out would otherwise be ambiguous.
		imports = strings.Replace(imports, "intrinsics::*", "mem::MaybeUninit", 1) +
			"use {ptxlink_device::prelude::{Atomic, Float, *}, " + stableCrate + "::*};\n"
	}
	if g.heap {
		text += "extern crate alloc;\nuse alloc::{boxed::Box, collections::BTreeMap, format, rc::Rc, string::String, vec::Vec};\n"
	}
	text += imports + "use {harness::*, " + supportCrate + "::*};\n"
	for _, c := range earlier {
		text += "use " + c.Name + "::*;\n"
	}
	return text
}

// kernels shares the modules among kernels, and adds a last one that writes what
// the others left in statics.
func (g *generator) kernels() string {
	bodies := make([]string, g.between(2, 4))
	order := g.Perm(len(g.modules))
	for i := range bodies {
		g.scope = g.caseFields()
		bodies[i] = g.statements(g.between(1, 2))
		bodies[i] += fmt.Sprintf("    out.int(%s.digest());\n", g.call(oneOf(g.dice, g.functions), 2))
		for place, index := range order {
			// A module that two kernels call is one that the parts of a link must share.
			if m := g.modules[index]; place%len(bodies) == i || g.oneIn(8) {
				bodies[i] += g.runModule(m)
			}
		}
	}
	var text, reports string
	var names []string
	for i, body := range bodies {
		names = append(names, fmt.Sprint("kernel_", i))
		text += fmt.Sprintf("\nfn %s(case: &Case, out: &mut Out) {\n%s}\n", names[i], body)
	}
	for _, m := range g.modules {
		if m.reports {
			reports += fmt.Sprintf("    %s::report(out);\n", m.name)
		}
	}
	onPanic := ""
	switch g.handler {
	case countsPanics:
		onPanic, reports = "; on panic call count_panic", reports+"    out.int(panics());\n"
	case keepsMessage:
		onPanic, reports = "; on panic keep_message", reports+"    out.int(panics());\n"
	}
	text += fmt.Sprintf("\nfn report(_: &Case, out: &mut Out) {\n%s}\n", reports)
	if g.stable {
		return text + g.markedEntries(append(names, "report"))
	}
	if g.heap {
		text += "\n#[global_allocator]\nstatic HEAP: Heap = Heap;\n"
	}
	return text + fmt.Sprintf("\nkernels!(%s, report%s);\n", strings.Join(names, ", "), onPanic)
}

// caseFields are the inputs that the harness gives a thread.
func (g *generator) caseFields() []variable {
	return []variable{
		{"case.a", g.types["u128"]}, {"case.b", g.types["u128"]}, {"case.seed", g.types["u64"]},
		{"case.x", g.types["f64"]}, {"case.z", g.types["f64"]}, {"case.p", g.types["f32"]}, {"case.r", g.types["f32"]},
	}
}
