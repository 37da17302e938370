package seeded

import (
	"fmt"
	"slices"
	"strings"
)

// A ptxStatement is some PTX and the Rust that does the same. Both use the variables of ptxModule by name.
type ptxStatement struct {
	ptx, rust, writes string
}

var ptxStatements = []ptxStatement{
	{"add.u32 {a}, {a}, {b};", "a = a.wrapping_add(b);", "a"},
	{"mad.lo.u32 {b}, {a}, {k}, {b};", "b = a.wrapping_mul(K).wrapping_add(b);", "b"},
	{"shf.l.wrap.b32 {a}, {a}, {a}, {k};", "a = a.rotate_left(K);", "a"},
	{"mad.wide.u32 {wide}, {a}, {b}, {wide};", "wide = wide.wrapping_add(a as u64 * b as u64);", "wide"},
	{"mov.b64 {pair}, {wide};", "pair = [wide as u32, (wide >> 32) as u32];", "pair"},
	{"mov.b64 {wide}, {pair};", "wide = (pair[1] as u64) << 32 | pair[0] as u64;", "wide"},
	{"cvt.u16.u32 {short}, {b};", "short = b as u16;", "short"},
	{"cvt.u32.u16 {a}, {short};", "a = short as u32;", "a"},
	{"cvt.rn.f32.u16 {x}, {short};", "x = short as f32;", "x"},
	{"add.rn.f32 {x}, {x}, 0f3F000000;", "x += 0.5;", "x"},
	{"cvt.rzi.u32.f32 {b}, {x};", "b = x as u32;", "b"},
	{"setp.lt.u32 {flag}, {a}, {b};", "flag = a < b;", "flag"},
	{"@!{flag} xor.b32 {a}, {a}, {k};", "if !flag { a ^= K }", "a"},
	{"{{ .reg .b32 t; popc.b32 t, {a}; sub.u32 {b}, {b}, t; }}", "b = b.wrapping_sub(a.count_ones());", "b"},
	{"{{ .reg .pred p; $again: shr.u32 {b}, {b}, 1; setp.gt.u32 p, {b}, {k}; @p bra $again; }}", "loop { b >>= 1; if b <= K { break } }", "b"},
	{"ld.u32 {a}, [{cell}];", "a = *cell;", "a"},
	{"st.u32 [{cell}], {b};", "*cell = b;", ""},
}

var ptxClasses = [][2]string{{"a", "reg32"}, {"b", "reg32"}, {"wide", "reg64"}, {"pair", "[reg32; 2]"}, {"short", "reg16"}, {"x", "reg32"}, {"flag", "pred"}}

// The two instances of step differ only in a constant, so an optimiser would like to merge their calls.
const ptxModule = `
pub mod %s {
use super::*;
%s
fn step<const K: u32>(seed: u64, cell: &mut u32) -> u64 {
    let (mut a, mut b, mut wide, mut pair) = (seed as u32, (seed >> 32) as u32, !seed, [K, seed as u32 >> 3]);
    let (mut short, mut x, mut flag) = (seed as u16, (seed %% 99) as f32, seed & 4 != 0);
    #[cfg(not(target_os = "cuda"))]
    {
%s    }
    #[cfg(target_os = "cuda")]
    unsafe {
        ptx!(
%s        )
    };
    [a as u64, b as u64, wide, pair[0] as u64, pair[1] as u64, short as u64, x as u64, flag as u64].into_iter().fold(0, mix)
}

%s
pub fn run(%s, out: &mut Out, %s) {
    let (mut seed, mut cell) = (mix(%s, thread as u64), thread as u32);
    for _ in %s {
        seed = if seed & 16 == 0 { step::<%d>(seed, &mut cell) } else { step::<%d>(seed, &mut cell) };
    }
    out.int(mix(seed, cell as u64));
}
}
`

// declareInlinePTX returns a module with one ptx! of random statements.
func (g *generator) declareInlinePTX() string {
	var rust, lines, writes []string
	for range g.between(1, 8) {
		s := oneOf(g.dice, ptxStatements)
		rust, lines, writes = append(rust, s.rust), append(lines, fmt.Sprintf("%q,", s.ptx)), append(writes, s.writes)
	}
	text := strings.Join(lines, "")
	uses := func(name string) bool { return strings.Contains(text, "{"+name+"}") }
	for _, at := range g.Perm(len(ptxClasses)) {
		// An output that is late may share the register of an input that has the same value.
		switch name, class := ptxClasses[at][0], ptxClasses[at][1]; {
		case slices.Contains(writes, name):
			direction := map[bool]string{true: g.pick("inout", "inlateout"), false: "inout"}[len(rust) == 1]
			lines = append(lines, fmt.Sprintf("%s = %s(%s) %[1]s%[4]s,", name, direction, class, g.pick("", " => "+name)))
		case uses(name):
			lines = append(lines, fmt.Sprintf("%s = in(%s) %[1]s,", name, class))
		}
	}
	if uses("k") {
		lines = append(lines, "k = const K,")
	}
	if uses("cell") {
		lines = append(lines, "cell = in(reg64) &raw mut *cell,")
	}
	if !slices.Contains(writes, "") {
		memory := map[bool]string{true: "readonly", false: "nomem"}[uses("cell")]
		lines = append(lines, "options("+g.pick("nostack", memory, "pure, "+memory)+"),")
	}

	m := module{name: g.unique("inline_ptx"), feature: "inline_ptx"}
	var declared string
	m.params, declared = g.parameters(g.between(1, 2))
	g.modules = append(g.modules, m)
	indent := func(depth int, lines []string) string {
		margin := strings.Repeat("    ", depth)
		return margin + strings.Join(lines, "\n"+margin) + "\n"
	}
	// The CPU has no linker to answer a hint's calls, so there the macro leaves it out.
	loop := g.pick("0..3", "hinted!(unroll, 0..3)", "hinted!(unroll_by::<2, _>, 0..thread % 6)", "hinted!(unroll_by::<1, _>, 0..4)")
	return fmt.Sprintf(ptxModule, m.name, hintedMacro+g.inlining(), indent(2, rust), indent(3, lines), g.inlining(),
		g.declare("thread", g.types["usize"]), declared, g.expr(g.types["u64"], 2), loop, g.between(1, 15), g.between(16, 31))
}

const hintedMacro = `#[cfg(not(target_os = "cuda"))]
macro_rules! hinted { ($hint:expr, $range:expr) => { $range } }
#[cfg(target_os = "cuda")]
macro_rules! hinted { ($hint:expr, $range:expr) => { $hint($range) } }
`
