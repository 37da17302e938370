package ptx_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/ptx"
)

func inlineAll(tb testing.TB, texts ...string) *ptx.Module {
	tb.Helper()
	m, err := ptx.Link(inputs(tb, texts...), ptx.LinkOptions{Inline: func(*ptx.Symbol) bool { return true }})
	testenv.Check(tb, err)
	return m
}

func TestInliningCostsNothing(t *testing.T) {
	const kernel = `.entry k(.param .u64 p) { .reg .b32 %%r<3>; .reg .b64 %%rd; .reg .pred %%p;
		ld.param.u64 %%rd, [p]; ld.global.v2.u32 {%%r0, %%r1}, [%%rd]; %s st.global.u32 [%%rd], %%r2; ret; }`
	const byHand = "setp.eq.u32 %p, %r1, 0; mov.b32 %r2, %r0; @%p bra done; div.u32 %r2, %r0, %r1; done:"
	const call = `{ .param .align 4 .b8 a[8]; .param .b32 b; st.param.b32 [a], %r0; st.param.b32 [a+4], %r1;
		call.uni (b), f, (a); ld.param.b32 %r2, [b]; }`
	const f = `.func (.param .b32 r) f(.param .align 4 .b8 x[8]) { .reg .b32 %r<3>; .reg .pred %p;
		ld.param.u32 %r0, [x]; ld.param.u32 %r1, [x+4]; setp.eq.u32 %p, %r1, 0; st.param.b32 [r], %r0; @%p ret;
		div.u32 %r2, %r0, %r1; st.param.b32 [r+0], %r2; ret; }`
	got := ptxtest.MachineCode(t, inlineAll(t, f+fmt.Sprintf(kernel, call)).Bytes())
	if want := ptxtest.MachineCode(t, []byte(header+fmt.Sprintf(kernel, byHand))); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCallsThatStay(t *testing.T) {
	for name, text := range map[string]string{
		"recursion": calling(".func f", "f") + calling(".entry k", "f"),
		"alloca":    ".func f() { .reg .b64 %rd; alloca.u64 %rd, 8; ret; }" + calling(".entry k", "f"),
		"registers": ".func f(.reg .b32 %x) { ret; } .entry k() { .reg .b32 %r; mov.b32 %r, 1; call f, (%r); ret; }",
		"address":   calling(".func f") + reading(".entry k", "f"),
		"hidden":    ".global .u32 v;" + reading(".func f", "v") + ".entry k() { .reg .b32 v; call f, (); ret; }",
	} {
		t.Run(name, func(t *testing.T) {
			m := inlineAll(t, text)
			if !slices.Contains(m.Lookup("k").Refs, "f") {
				t.Errorf("got\n%s", m.Bytes())
			}
			ptxtest.Assemble(t, m.Bytes())
		})
	}
}

func TestMalformedArgumentsAreLeftToPtxas(t *testing.T) {
	for _, store := range []string{"st.param.b32 [a], a;", "st.param.b32 [a], b;", "st.param.b32 [a;", "mov.b32 %r, a;"} {
		m := inlineAll(t, ".func f(.param .b32 x, .param .b32 y) { ret; } .entry k() { .param .b32 a; .param .b32 b; "+store+" call f, (a, b); }")
		if m.Lookup("f") == nil {
			t.Errorf("inlined after %s", store)
		}
	}
}

func TestInliningIsBounded(t *testing.T) {
	text := calling(".func f0")
	for i := range 60 {
		text += calling(fmt.Sprint(".func f", i+1), fmt.Sprint("f", i), fmt.Sprint("f", i))
	}
	m := inlineAll(t, text+calling(".entry k", "f60"))
	if size := len(parse(t, m.Bytes()).Bytes()); size > 8<<20 {
		t.Errorf("the output has %d bytes", size)
	}
}

// A field is a typed access to a 16-byte aggregate.
type field struct {
	offset int
	typ    string
}

func (f field) size() int {
	bits, _ := strconv.Atoi(f.typ[2:])
	return bits / 8
}

// randomFields cuts the aggregate into aligned fields.
func randomFields(r *rand.Rand) (fields []field) {
	for offset := 0; offset < 16; {
		if size := 1 << r.IntN(4); offset%size == 0 {
			fields = append(fields, field{offset, fmt.Sprintf(".%c%d", "bus"[r.IntN(3)], 8*size)})
			offset += size
		}
	}
	return fields
}

// slotProgram copies 16 bytes from data into an argument field by field. The
// callee reads it as other fields, which it writes to data as 64-bit words.
func slotProgram(stores, loads []field) string {
	var callee, kernel strings.Builder
	for i, f := range loads {
		fmt.Fprintf(&callee, "ld.param%s %%rd1, [x+%d]; st.global.b64 [%%rd0+%d], %%rd1;\n", f.typ, f.offset, 16+8*i)
	}
	for i, f := range stores {
		register := []string{"%rs", "%r", "%rd1"}[max(i%3, f.size()/4)]
		fmt.Fprintf(&kernel, "ld.global%s %s, [%%rd0+%d]; st.param%[1]s [a+%[3]d], %[2]s;\n", f.typ, register, f.offset)
	}
	return `.func f(.param .b64 p, .param .align 8 .b8 x[16]) { .reg .b64 %rd<2>; ld.param.b64 %rd0, [p];
		` + callee.String() + `ret; }
		.entry k(.param .u64 data) { .reg .b16 %rs; .reg .b32 %r; .reg .b64 %rd<2>; ld.param.u64 %rd0, [data];
		{ .param .b64 p; .param .align 8 .b8 a[16]; st.param.b64 [p], %rd0;
		` + kernel.String() + "call f, (p, a); } ret; }"
}

func slotCase(seed int) (stores, loads []field) {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	return randomFields(r), randomFields(r)
}

func TestArgumentsStayInRegisters(t *testing.T) {
	testenv.Slow(t)
	for seed := range 8 {
		code := ptxtest.MachineCode(t, inlineAll(t, slotProgram(slotCase(seed))).Bytes())
		if len(code) != 1 || strings.Contains(code[0], "CALL") || strings.Contains(code[0], "STL") {
			t.Errorf("seed %d:\n%s", seed, code)
		}
	}
}

// launch runs a kernel on a copy of data, and returns what it leaves there.
func launch[T int32 | uint64](t *testing.T, text []byte, kernel string, threads int, data []T) []T {
	t.Helper()
	ctx := testenv.GPU(t)
	m, err := ctx.Load(text)
	testenv.Check(t, err)
	k, err := m.Kernel(kernel)
	testenv.Check(t, err)
	buffer, err := driver.Upload(ctx, data)
	testenv.Check(t, err)
	testenv.Check(t, k.Run(driver.Launch{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: threads}}, buffer.Addr))
	data, err = driver.Download[T](buffer)
	testenv.Check(t, err)
	return data
}

func TestGPUInlinedArguments(t *testing.T) {
	const input = "\x81\x02\xf3\x74\x95\xa6\x37\xc8\x19\xea\x8b\xfc\x4d\x9e\xff\x80"
	word := func(offset int) uint64 { return binary.LittleEndian.Uint64([]byte(input + input)[offset:]) }
	for seed := range 30 {
		stores, loads := slotCase(seed)
		data := append([]uint64{word(0), word(8)}, make([]uint64, len(loads))...)
		got := launch(t, inlineAll(t, slotProgram(stores, loads)).Bytes(), "k", 1, data)
		for i, f := range loads {
			unused := 64 - 8*f.size()
			want := word(f.offset) << unused >> unused
			if f.typ[1] == 's' {
				want = uint64(int64(want<<unused) >> unused)
			}
			if got[2+i] != want {
				t.Errorf("seed %d: stored as %v, field %v is %#x, want %#x", seed, stores, f, got[2+i], want)
			}
		}
	}
}

func TestGPULinkLLVMWithNVCC(t *testing.T) {
	dir := testenv.Stored(t, "links", func(dir string) {
		mixedLinks(t, func(name string, m *ptx.Module) {
			testenv.Check(t, os.WriteFile(filepath.Join(dir, name), m.Bytes(), 0o666))
		})
	})
	testenv.GPU(t)
	const threads = 64
	var want []int32
	for tid := range int32(threads) {
		x := tid - 2
		fibonacci := []int32{0, 1, 1, 2, 3, 5, 8, 13}[tid&7]
		want = append(want, clampSteps(x), (tid-3)&0xff, x+3, 3, 100+clampSteps(x+3), tid&7*10, x, fibonacci)
	}
	files, err := os.ReadDir(dir)
	testenv.Check(t, err)
	for _, file := range files {
		if got := launch(t, testenv.ReadFile(t, dir, file.Name()), "calls", threads, make([]int32, len(want))); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", file.Name(), got, want)
		}
	}
}

func clampSteps(x int32) (steps int32) {
	if x < 0 {
		return -1
	}
	for ; x > 1 && steps < 50; steps++ {
		if x%2 == 0 {
			x /= 2
		} else {
			x = 3*x + 1
		}
	}
	return steps
}
