package inline_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

var seeds = flag.Int("seeds", 300, "how many random programs to try")

const header = ".version 8.0\n.target sm_80\n.address_size 64\n"

// optimise does to some PTX what --whole-program does, but for the calls of one function.
func optimise(t *testing.T, text, kept string) (*ptxir.Module, map[ptxir.Edge]string) {
	t.Helper()
	m := ptxtest.Parse(t, []byte(text))
	m.DropUnreached(nil)
	inline.MakeDirect(m)
	policy := inline.Policy{Threads: 2, Refuses: func(_, callee *ptxir.Symbol) string { return map[bool]string{true: "kept"}[callee.Name == kept] }}
	inline.RerollCalls(m, policy)
	m.Index()
	left := inline.Program(m, policy)
	m.DropUnreached(nil)
	for _, s := range m.Symbols {
		for _, tidy := range []func(*ptxir.Symbol){inline.PromoteFrames, inline.PlaceInSpaces, inline.PlaceInGlobal, inline.ShareFrames, inline.ThreadReturns, inline.PromoteAccumulators} {
			if s.Inlined {
				tidy(s)
			}
		}
	}
	testenv.Check(t, m.Commit(1))
	return m, left
}

func run(t *testing.T, m machine.Module, seed int) []uint64 {
	t.Helper()
	data := make([]uint64, dataWords)
	for i := range data {
		data[i] = uint64(seed+i+1) * 0x9e3779b97f4a7c15
	}
	buffer := machine.Put(t, m, data)
	if err := m.Run("k", driver.Launch{}, buffer.Addr); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return machine.Get[uint64](t, buffer)
}

// checkSeeds compares what load makes of each optimised program with the simulator's run of the original.
func checkSeeds(t *testing.T, count int, load func(ptx []byte) machine.Module) {
	frames, removed := 0, 0
	for seed := range count {
		text := generate(seed)
		m, _ := optimise(t, text, fmt.Sprint("f", seed%8))
		if got, want := run(t, load(m.Bytes()), seed), run(t, machine.Simulate(t, []byte(text)), seed); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %x, want %x, from\n%s", seed, got, want, text)
		}
		if k := m.Lookup("k"); k.Inlined {
			frames, removed = frames+1, removed+map[bool]int{true: 1}[k.FrameSize == 0]
		}
	}
	if removed < frames/10 || removed > frames*9/10 {
		t.Errorf("%d of %d kernels lost their frames, so the programs try too little", removed, frames)
	}
}

func TestRandomProgramsKeepTheirResults(t *testing.T) {
	checkSeeds(t, *seeds, func(ptx []byte) machine.Module { return machine.Simulate(t, ptx) })
}

func TestGPURandomProgramsKeepTheirResults(t *testing.T) {
	gpu := testenv.GPU(t)
	checkSeeds(t, *seeds/3, func(ptx []byte) machine.Module { return machine.Load(t, gpu, ptx) })
}

func TestPtxasTakesRandomPrograms(t *testing.T) {
	for seed := range max(*seeds/60, 1) {
		m, _ := optimise(t, generate(seed), "")
		ptxtest.Assemble(t, m.Bytes(), "-O0")
	}
}

// function returns one with some instructions of its own, that makes some calls. Their labels keep them from being made a loop.
func function(head string, size int, callees ...string) string {
	text := head + "() { .reg .b32 %r; mov.u32 %r, %tid.x;" + strings.Repeat("st.global.u32 [8], %r;", size)
	for i, callee := range callees {
		text += fmt.Sprintf("at%d: { call %s, (); }", i, callee)
	}
	return text + "ret; }\n"
}

func TestWhichCallsStay(t *testing.T) {
	times := func(n int, name string) []string { return slices.Repeat([]string{name}, n) }
	wrappers, names := "", []string{}
	for i := range 40 {
		names = append(names, fmt.Sprint("w", i))
		wrappers += function(".func "+names[i], 1, "f")
	}
	for name, c := range map[string]struct{ text, why string }{
		"one call of a huge function":      {function(".func f", 30000) + function(".entry k", 0, "f"), ""},
		"one in each of several kernels":   {function(".func f", 9000) + function(".entry j", 0, "f") + function(".entry l", 0, "f") + function(".entry k", 0, "f"), ""},
		"another kernel's many calls":      {function(".func f", 900) + function(".entry j", 0, times(100, "f")...) + function(".entry k", 0, "f", "f"), ""},
		"many of a tiny one":               {function(".func f", 20) + function(".entry k", 0, times(1000, "f")...), ""},
		"a hundred of a large one":         {function(".func f", 900) + function(".entry k", 0, times(100, "f")...), "100 copies of its 902 instructions"},
		"one from each of many functions":  {function(".func f", 3000) + wrappers + function(".entry k", 0, names...), "40 copies"},
		"recursion through another":        {".func f();" + function(".func g", 0, "f") + function(".func f", 0, "g") + function(".entry k", 0, "f"), "recursive"},
		"alloca":                           {".func f() { .reg .b64 %rd; alloca.u64 %rd, 8; ret; }" + function(".entry k", 0, "f"), "alloca"},
		"a name that the caller hides":     {".global .u32 v; .func f() { st.global.u32 [v], 1; ret; } .entry k() { .reg .b32 v; call f, (); ret; }", "has the name"},
		"arguments that are not variables": {".func f(.param .b32 x) { ret; } .entry k() { call f, (1); ret; }", "as compilers do"},
	} {
		t.Run(name, func(t *testing.T) {
			m, left := optimise(t, header+c.text, "")
			why := left[ptxir.Edge{Caller: "k", Callee: "f"}]
			if stays := slices.Contains(m.Lookup("k").Refs, "f"); stays != (c.why != "") || stays != (why != "") || !strings.Contains(why, c.why) {
				t.Errorf("it stays: %v, since %q", stays, why)
			}
		})
	}
}

func TestCodeGrowsInStepWithTheProgram(t *testing.T) {
	for name, c := range map[string]struct{ depth, calls, most int }{"a deep chain": {3000, 1, 20000}, "calls that double": {60, 2, 300000}} {
		text := header + function(".func f0", 1)
		for i := range c.depth {
			text += function(fmt.Sprint(".func f", i+1), 1, slices.Repeat([]string{fmt.Sprint("f", i)}, c.calls)...)
		}
		m, _ := optimise(t, text+function(".entry k", 0, fmt.Sprint("f", c.depth)), "")
		size := 0
		for _, s := range ptxtest.Parse(t, m.Bytes()).Symbols {
			size += s.Instructions
		}
		if size > c.most || c.calls == 1 && len(m.Symbols) > 1 {
			t.Errorf("%s: %d instructions in %d functions", name, size, len(m.Symbols))
		}
	}
}

// The pragma says that the load after it needs only some of its bytes.
func TestAPragmaGoesWithItsLoad(t *testing.T) {
	m, _ := optimise(t, header+`.func f(.param .b64 p) { .reg .b64 %rd; .reg .b32 %r<4>; ld.param.b64 %rd, [p];
	.pragma "used_bytes_mask 15"; ld.v2.u32 {%r0, %r1}, [%rd];
	ld.global.v2.u32 {%r2, %r3}, [16]; st.global.v4.u32 [32], {%r0, %r0, %r2, %r3}; ret; }
.entry k() { .local .align 8 .b8 v[8]; .reg .b64 %rd<2>; mov.u64 %rd0, v; st.local.u64 [%rd0], 1; cvta.local.u64 %rd1, %rd0;
	{ .param .b64 a; st.param.b64 [a], %rd1; call f, (a); } ret; }`, "")
	if k := m.Lookup("k"); k.FrameSize > 0 || strings.Contains(k.Text(), "used_bytes_mask") {
		t.Errorf("got\n%s", k.Text())
	}
}

// Only LLVM's frames say where their variables start.
func TestAnArrayThatIsNotLaidOutAsADepotStaysWhole(t *testing.T) {
	const program = `.func f() { ret; } .entry k(.param .u64 data) { .local .align 8 .b8 %s[16]; .reg .b64 %%SP, %%SPL, %%rd<5>;
	mov.u64 %%SPL, %[1]s; cvta.local.u64 %%SP, %%SPL; add.u64 %%rd0, %%SP, 0; add.u64 %%rd1, %%SP, 8; st.u64 [%%rd1], 7;
	{ call f, (); } %s ld.param.u64 %%rd3, [data]; st.u64 [%%rd3], %%rd2; ret; }`
	for name, load := range map[string]string{
		"mine":           "add.u64 %rd4, %rd0, 8; ld.u64 %rd2, [%rd4];",
		"__local_depot0": "ld.u64 %rd2, [%rd0+8];",
		"__local_depot1": "mov.u64 %rd4, %SP; ld.u64 %rd2, [%rd4+8];",
	} {
		m, _ := optimise(t, header+fmt.Sprintf(program, name, load), "")
		if got := run(t, machine.Simulate(t, m.Bytes()), 0)[0]; got != 7 {
			t.Errorf("%s: got %d from\n%s", name, got, m.Bytes())
		}
	}
}

// LLVM reaches one array from another by adding the distance between them.
func TestASumIsInItsPointersSpaceOnlyIfTheRestIsNoAddress(t *testing.T) {
	const program = `.shared .align 8 .b8 tile[64]; .func f() { ret; } .entry k(.param .u64 data) { .reg .b64 %%rd<5>; .reg .b32 %%r;
	{ call f, (); } ld.param.u64 %%rd0, [data]; cvta.shared.u64 %%rd1, tile; %s add.s64 %%rd3, %%rd1, %%rd2; st.u64 [%%rd3], 7; ret; }`
	for step, isShared := range map[string]bool{
		"ld.global.u32 %r, [%rd0]; mul.wide.u32 %rd2, %r, 8;": true,
		"sub.s64 %rd2, %rd0, %rd1;":                           false,
		"ld.global.u64 %rd2, [%rd0];":                         false,
	} {
		if m, _ := optimise(t, header+fmt.Sprintf(program, step), ""); strings.Contains(m.Lookup("k").Text(), "st.shared") != isShared {
			t.Errorf("after %s:\n%s", step, m.Lookup("k").Text())
		}
	}
}
