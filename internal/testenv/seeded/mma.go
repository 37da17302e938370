package seeded

import (
	"fmt"
	"strings"
)

// A product is one of the device crate's forms of mma.
type product struct {
	name, sum string
	// Any word, masked with keep and joined with set, holds elements of ±2, ±3, ±4 or ±6, or bytes. So all sums are exact.
	keep, set uint32
}

var products = []product{
	{"m16n8k16_f16", "floats", 0x8600_8600, 0x4000_4000},
	{"m16n8k16_bf16", "floats", 0x80c0_80c0, 0x4000_4000},
	{"m16n8k8_tf32", "floats", 0x80c0_0000, 0x4000_0000},
	{"m16n8k32_i8", "ints", 0xffff_ffff, 0},
}

// An mmaWriter writes a run of aligned instructions, among branches on a few conditions that differ
// between lanes. Since a condition is tested again and again, an optimiser gains by copying what lies between.
type mmaWriter struct {
	*generator
	conditions []string
	helpers    string // functions that the run calls
	loads      bool   // whether it uses ldmatrix
}

const mmaModule = `
pub mod %s {
use super::*;
shared! { static ROWS: [U32x4; BLOCK]; }
%s
%s
pub fn run(%s, out: &mut Out, %s) {
%s    let word = (mix(%s, thread as u64) >> 9) as u32;
    let (mut a, mut b) = (U32x4::new(word, word << 3, word >> 5, !word << 7), U32x2::new(word << 1, !word >> 2));
    let (mut floats, mut ints) = (F32x4::splat((word %% 8) as f32), I32x4::splat(word as i8 as i32));
%s%s    out.int(mix(mix(floats.x as i64 as u64, floats.w as i64 as u64), (ints.y ^ ints.z) as u64));
    out.int(mix(mix(floats.y as i64 as u64, floats.z as i64 as u64), (a.x ^ a.y ^ a.z ^ a.w ^ b.x ^ b.y) as u64));
}
}
`

const fillRows = `    sync_threads();
    unsafe { ROWS[thread % BLOCK].write(a) };
    sync_threads();
`

func (g *generator) declareMMA() string {
	m := module{feature: "mma", name: g.unique("mma")}
	var declared, conditions string
	m.params, declared = g.parameters(g.between(1, 2))
	thread := g.declare("thread", g.types["usize"])
	w := &mmaWriter{generator: g}
	for range g.between(1, 3) {
		name := g.unique("inside")
		w.conditions = append(w.conditions, name)
		conditions += fmt.Sprintf("    let %s = %s;\n", name, g.pick(
			g.condition(1), fmt.Sprintf("lane_id() / 4 < %d", g.between(1, 7)), fmt.Sprintf("mix(thread as u64, %d) & 64 == 0", g.IntN(99))))
	}
	steps, fill := w.steps(g.between(1, 3), 1), ""
	if w.loads {
		m.feature, fill = "mma_ldmatrix", fillRows
	}
	g.modules = append(g.modules, m)
	return fmt.Sprintf(mmaModule, m.name, w.helpers, g.inlining(), thread, declared, conditions, g.leaf(g.types["u64"]), fill, steps)
}

func (w *mmaWriter) steps(count, depth int) string {
	text := w.branch()
	for range count {
		switch kind := w.IntN(6); {
		case kind == 0 && depth > 0:
			text += fmt.Sprintf("    for _ in 0..%s {\n%s    }\n", w.pick("2", "1 + thread / 32 % 3", "black_box(2)"), w.steps(1, depth-1))
		case kind == 1 && depth > 0: // a whole warp takes one side
			text += fmt.Sprintf("    if thread / 32 %% %d == 0 {\n%s    } else {\n%s    }\n", w.between(2, 3), w.steps(1, depth-1), w.steps(w.IntN(2), depth-1))
		case kind == 2 || kind == 3:
			text += w.load()
		default:
			text += w.product()
		}
		text += w.branch()
	}
	return text
}

func (w *mmaWriter) branch() string {
	condition := w.pick("", "", "!") + w.pick(w.conditions...)
	if w.oneIn(4) {
		condition += w.pick(" && ", " || ", " != ") + w.pick(w.conditions...)
	}
	if w.oneIn(3) {
		return fmt.Sprintf("    if %s { %s } else { %s }\n", condition, w.effect(), w.effect())
	}
	return fmt.Sprintf("    if %s { %s }\n", condition, w.effect())
}

// effect is what only some lanes do. A store cannot become a select, so its branch stays.
func (w *mmaWriter) effect() string {
	of4, of2 := w.pick("x", "y", "z", "w"), w.pick("x", "y")
	return w.pick(
		"out.int(floats."+of4+" as i64 as u64)", "out.int(ints."+of4+" as u64)", "out.int((a."+of4+" ^ b."+of2+") as u64)",
		"a = U32x4::splat(0)", "a."+of4+" ^= black_box(word)", "b."+of2+" = "+w.expr(w.types["u32"], 1), "floats."+of4+" += 1.0")
}

func (w *mmaWriter) product() string {
	p := oneOf(w.dice, products)
	words := func(of string, fields ...string) string {
		for i, field := range fields {
			fields[i] = fmt.Sprintf("%s.%s & %#x | %#x", of, field, p.keep, p.set)
		}
		return strings.Join(fields, ", ")
	}
	call := fmt.Sprintf("unsafe { mma::%s(U32x4::new(%s), U32x2::new(%s), %s) }", p.name, words("a", "x", "y", "z", "w"), words("b", "x", "y"), p.sum)
	if w.oneIn(4) {
		name, sumType := w.unique("multiply"), map[string]string{"floats": "F32x4", "ints": "I32x4"}[p.sum]
		w.helpers += fmt.Sprintf("%s\nfn %s(a: U32x4, b: U32x2, %s: %s) -> %[4]s { %s }\n", w.inlining(), name, p.sum, sumType, call)
		call = fmt.Sprintf("%s(a, b, %s)", name, p.sum)
	}
	if w.oneIn(3) { // the other lanes ignore the result, but must still give their fragments
		return fmt.Sprintf("    let sum = %s;\n    if %s { %s = sum }\n", call, w.pick(w.conditions...), p.sum)
	}
	return fmt.Sprintf("    %s = %s;\n", p.sum, call)
}

func (w *mmaWriter) load() string {
	w.loads = true
	row := w.pick("thread", "thread ^ 9", "thread * 5 + 3", "if "+w.pick(w.conditions...)+" { thread } else { 7 }")
	return fmt.Sprintf("    %s%s(&ROWS[(%s) %% BLOCK]) };\n", w.pick("a = unsafe { mma::load_matrix_x4", "b = unsafe { mma::load_matrix_x2"), w.pick("", "_transposed"), row)
}
