package inline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

// generateLoops writes a kernel whose loops update memory through pointers that may be fixed, may move, and may overlap.
func generateLoops(seed int) string {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 25))}
	g.line(header + `.shared .align 16 .b8 tile[32];
	.visible .entry k(.param .u64 data) { .reg .b64 %%rd<999>, %%p, %%q, %%s, %%v; .reg .b32 %%r<999>; .reg .pred %%c<999>;
	ld.param.u64 %%p, [data]; add.u64 %%q, %%p, 16; mov.u64 %%s, tile; ld.u64 %%v, [%%p]; st.shared.v2.u64 [%%s], {1, 2}; st.shared.v2.u64 [%%s+16], {3, 4};`)
	for range 1 + g.IntN(2) {
		g.updateLoop(0)
	}
	g.line("ld.shared.v2.u64 {%%rd0, %%p}, [%%s]; xor.b64 %%v, %%v, %%rd0; add.u64 %%v, %%v, %%p; ld.param.u64 %%p, [data]; st.u64 [%%p+88], %%v; ret; }")
	return g.String()
}

func (g *generator) updateLoop(depth int) {
	start, end, count := g.label(), g.label(), g.set("r", "mov.u32", "0")
	g.line("%s:", start)
	sometimes := func() string {
		return g.set("c", "setp.eq.u64", "%s, 0", g.set("rd", "and.b64", "%%v, %d", 1<<g.IntN(8)))
	}
	for range 1 + g.IntN(3) {
		switch n := g.IntN(20); {
		case n < 2:
			g.line("@%s bra %s;", sometimes(), end)
		case n < 4:
			skip := g.label()
			g.line("@%s bra %s;", sometimes(), skip)
			g.update("")
			g.line("%s:", skip)
		case n < 6:
			g.update("@" + sometimes() + " ")
		case n < 8 && depth < 2:
			g.updateLoop(depth + 1)
		case n < 9:
			g.line("add.u64 %%q, %%p, %s;", g.set("rd", "and.b64", "%%v, 16"))
		default:
			g.update("")
		}
	}
	g.line("add.u32 %s, %[1]s, 1;", count)
	g.line("@%s bra %s;", g.set("c", "setp.lt.u32", "%s, %d", count, 1+g.IntN(4)), start)
	if g.chance(50) { // otherwise the next loop's header may be this one's way out
		g.line("add.u64 %%v, %%v, 1;")
	}
	g.line("%s:", end)
}

func (g *generator) update(guard string) {
	base, space := pick(g, "%p", "%p", "%q", "%s", "%s"), ""
	if base == "%s" {
		space = ".shared"
	}
	if g.chance(30) {
		base = g.set("rd", "mov.b64", "%s", base)
	}
	if g.chance(20) {
		base = g.set("rd", "add.s64", "%s, 16", base)
	}
	switch g.IntN(6) {
	case 0:
		at := fmt.Sprintf("[%s+%d]", base, 4*g.IntN(4))
		g.line("%sst%s.u32 %s, %s;", guard, space, at, g.set("r", "add.u32", "%s, 7", g.set("r", "ld"+space+".u32", "%s", at)))
	case 1:
		g.line("ld%s.v2.u64 {%%rd0, %%v}, [%s]; %sst%[1]s.v2.u64 [%[2]s], {%%v, 9};", space, base, guard)
	case 2:
		g.line("add.u64 %%v, %%v, %s;", g.set("rd", "ld"+space+pick(g, ".u64", ".u32"), "[%s+%d]", base, 8*g.IntN(2)))
	default:
		at := fmt.Sprintf("[%s+%d]", base, 8*g.IntN(2))
		g.line("mad.lo.u64 %%v, %%v, 3, %s;", g.set("rd", "ld"+space+".u64", "%s", at))
		g.line("%sst%s.u64 %s, %%v;", guard, space, at)
	}
}

func promoted(t *testing.T, text string) (code []byte, changed bool) {
	t.Helper()
	m := ptxtest.Parse(t, []byte(text))
	before := string(m.Bytes())
	inline.PromoteAccumulators(m.Lookup("k"))
	testenv.Check(t, m.Commit(1))
	return m.Bytes(), string(m.Bytes()) != before
}

func checkLoops(t *testing.T, count int, load func(ptx []byte) machine.Module) {
	changes := 0
	for seed := range count {
		text := generateLoops(seed)
		code, changed := promoted(t, text)
		if !changed {
			continue
		}
		changes++
		if got, want := run(t, load(code), seed), run(t, machine.Simulate(t, []byte(text)), seed); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %x, want %x, from\n%s", seed, got, want, text)
		}
	}
	if changes < count/4 || changes > count*9/10 {
		t.Errorf("%d of %d kernels changed, so the programs try too little", changes, count)
	}
}

func TestRandomLoopsKeepTheirResults(t *testing.T) {
	checkLoops(t, *seeds*3, func(ptx []byte) machine.Module { return machine.Simulate(t, ptx) })
}

func TestGPURandomLoopsKeepTheirResults(t *testing.T) {
	gpu := testenv.GPU(t)
	checkLoops(t, *seeds/3, func(ptx []byte) machine.Module { return machine.Load(t, gpu, ptx) })
}

// One thread cannot tell these from the loop that is changed, but another could, or the memory may not be there.
func TestWhichAccumulatorsStayInMemory(t *testing.T) {
	const kernel = `.func f() { ret; } .visible .entry k(.param .u64 data) { .reg .b64 %p, %v; .reg .pred %c; ld.param.u64 %p, [data];
	$L__loop: BEFORE ld.u64 %v, [%p]; add.u64 %v, %v, 1; st.u64 [%p], %v; setp.lt.u64 %c, %v, 9; @%c bra $L__loop; $L__end: ret; }`
	for _, before := range []string{"", "bar.sync 0;", "bar.warp.sync -1;", "membar.gl;", "ld.volatile.global.u64 %v, [8];", "call f, ();", "@%c bra $L__end;", "@%c exit;"} {
		code, changed := promoted(t, header+strings.Replace(kernel, "BEFORE", before, 1))
		if changed != (before == "") {
			t.Errorf("after %q it became\n%s", before, code)
		} else if changed {
			ptxtest.Assemble(t, code, "-O0")
		}
	}
}
