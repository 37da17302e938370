//go:build unix

package device

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A mistake is a statement, and what must be said of its line.
type mistake struct{ code, want string }

// kernelsOf puts each statement in a kernel, on the line of its index plus two.
func kernelsOf(mistakes ...mistake) string {
	var b strings.Builder
	for i, m := range mistakes {
		fmt.Fprintf(&b, "\n#[kernel] pub unsafe fn k%d(p: *mut u32, mut x: u32) { %s; *p = x }", i, m.code)
	}
	return b.String()
}

func wantAtLines(t *testing.T, said, format string, mistakes ...mistake) {
	t.Helper()
	for i, m := range mistakes {
		if !regexp.MustCompile(fmt.Sprintf(format, i+2, m.want)).MatchString(said) {
			t.Errorf("%s: want %q on line %d of:\n%s", m.code, m.want, i+2, said)
		}
	}
}

func TestPTXMistakesDoNotCompile(t *testing.T) {
	for _, mistakes := range [][]mistake{{
		{`ptx!()`, "expected a template"},
		{`ptx!("add.u32 {}, {};", inout(reg32) x)`, "more operands than the 1"},
		{`ptx!("mov.u32 {y}, 0;", x = out(reg32) x)`, "no operand is named `y`"},
		{`ptx!("exit;", in(reg32) x)`, "never uses this operand"},
		{`ptx!("{ .reg .pred p; }")`, "a brace of PTX's is written `{{`"},
		{`ptx!("ret; }")`, "a lone `}`"},
		{`ptx!("{}", in(reg) x)`, "expected a class of register"},
		{`ptx!("{}", in(reg32) _)`, "`_` cannot be an input"},
		{`ptx!("{}", sym k0)`, "has no `sym`"},
		{`ptx!("{a} {}", a = const 1, const 2)`, "cannot follow a named one"},
		{`ptx!("{a}", a = const 1, a = const 2)`, "two operands are named `a`"},
		{`ptx!("", options(volatile))`, "unknown option `volatile`"},
		{`ptx!("{}", out(reg32) x, options(pure))`, "needs `nomem` or `readonly`"},
		{`ptx!("{}", out(reg32) x, options(noreturn))`, "cannot have outputs"},
	}, {
		{`ptx!("{}", in(reg32) 1u64)`, "`u64` does not fit a register"},
		{`ptx!("{}", in(reg32) p)`, "does not fit a register"},
		{`ptx!("{}", out(pred) x)`, "`u32` does not fit a register"},
		{`ptx!("{}", in([reg32; 2]) [1u8, 2])`, "needs elements of that very size"},
		{`ptx!("{}", in([reg32; 2]) [x; 3])`, "mismatched types"},
		{`ptx!("{}", const 1.5)`, "a `const` operand is an integer"},
		{`ptx!("{}", const x)`, "non-constant value"},
	}, {
		{`fn safe() { ptx!("exit;") }`, "requires unsafe"},
	}} {
		c := release.crate(t, testenv.Crate{Source: kernelsOf(mistakes...)})
		c.Flags = append(c.Flags, "--error-format=short", "-Awarnings")
		_, err := testenv.Rust(t).Compile(c)
		wantAtLines(t, fmt.Sprint(err), `\.rs:%d:\d+: error.*%s`, mistakes...)
	}
}

func failedLink(t *testing.T, b *testenv.Build, flags ...string) string {
	t.Helper()
	cmd, _ := linker(t, b, flags...)
	said, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the link with %q succeeds:\n%s", flags, said)
	}
	return string(said)
}

func TestPTXMistakesNameTheirLines(t *testing.T) {
	for _, p := range profiles {
		syntax := []mistake{
			{`ptx!("add.u32 {0}, {0}, 1", inout(reg32) x)`, `this ptx! is not PTX(?s:.*)at  add.u32`},
			{`ptx!("{{ .reg .pred p;")`, "this ptx! is not PTX"},
			{`ptx!(concat!("mov.u32 {}, ", "{y};"), out(reg32) x)`, `the template has \{y\}`},
			{`ptx!("mov.b64 {}, {};", out(reg64) _, in([reg32; 0]) [x; 0])`, "an array of 0 registers"},
		}
		wantAtLines(t, failedLink(t, p.compile(t, kernelsOf(syntax...))), `error: \S+\.rs:%d:\d+: .*%s`, syntax...)

		// The device crate's functions are named where they are called, even with no debug information.
		lacking := []mistake{
			{`ptx!("elect.sync _|{}, -1;", out(pred) _)`, `uses elect.sync, which needs sm_90, and this link is for sm_80(?s:.*)--arch sm_90 `},
			{`wgmma::commit()`, `uses wgmma.commit_group.sync.aligned, which needs sm_90a,`},
			{`x = cluster::block_rank()`, `uses %cluster_ctarank, which needs sm_90,`},
		}
		b := p.compile(t, kernelsOf(lacking...))
		wantAtLines(t, failedLink(t, b, "--arch=sm_80"), `error: \S+\.rs:%d:\d+: this line %s`, lacking...)
		for _, arch := range []string{"sm_90", "sm_100a"} {
			if said := failedLink(t, b, "--arch="+arch); strings.Count(said, "error:") != 1 || !strings.Contains(said, `.arch("sm_90a")`) {
				t.Errorf("for %s:\n%s", arch, said)
			}
		}

		unknown := []mistake{{`ptx!("addd.u32 {0}, {0}, 1;", inout(reg32) x)`, `addd is no instruction(?s:.*)did you mean add`}}
		cmd, _ := linker(t, p.compile(t, kernelsOf(unknown...)))
		said, err := cmd.CombinedOutput()
		testenv.Check(t, err)
		wantAtLines(t, string(said), `warning: \S+\.rs:%d:\d+: %s`, unknown...)

		testenv.CUDA(t)
		refused := []mistake{{`ptx!("add.u64 {0}, {0}, 1;", inout(reg32) x)`, `ptxas cannot assemble this ptx!(?s:.*)Arguments mismatch`}}
		wantAtLines(t, failedLink(t, p.compile(t, kernelsOf(refused...)), "--emit=cubin"), `error: \S+\.rs:%d:\d+: %s`, refused...)
	}
}

// The same program is built with asm!, which tests may use, and must give the same code.
func TestPTXCostsWhatAsmDoes(t *testing.T) {
	const source = `
#[kernel] pub unsafe fn k(p: *mut u32, x: u32, y: f64) {
    let (mut sum, wide): (u32, u64);
    MACRO!("mov.u32 {}, %laneid;", out(reg32) sum, options(pure, nomem));
    MACRO!("mad.lo.u32 {0}, {0}, {k}, {x};", inout(reg32) sum, x = in(reg32) x, k = const 2 + 5);
    MACRO!("cvt.rzi.u64.f64 {}, {};", lateout(reg64) wide, in(reg64) y, options(pure, nomem));
    MACRO!("popc.b64 {}, {};", out(reg32) *p, in(reg64) wide);
    let _unused: u32;
    MACRO!("brev.b32 {}, {};", out(reg32) _unused, in(reg32) x, options(pure, nomem));
    MACRO!("st.u32 [{} + 4], {};", in(reg64) p, in(reg32) sum);
}`
	opcodes := func(p profile, macro string) string {
		c := p.crate(t, testenv.Crate{Source: strings.ReplaceAll(source, "MACRO", macro)})
		c.Source, c.Flags = "#![feature(asm_experimental_arch)] "+c.Source, []string{"-Awarnings", "-Cdebug-assertions=off"}
		kernel := regexp.MustCompile(`(?s)\.entry k\(.*?\n}`).Find(link(t, testenv.CompileRust(t, c)))
		return strings.Join(regexp.MustCompile(`(?m)^\t[a-z][\w.]+`).FindAllString(string(kernel), -1), "")
	}
	for _, p := range profiles {
		ours, theirs := opcodes(p, "ptx"), opcodes(p, "core::arch::asm")
		if !strings.Contains(ours, "popc") || strings.Count(ours, "\t") > strings.Count(theirs, "\t") || !p.debug && ours != theirs {
			t.Errorf("in %s, ptx! gives\n%s\nand asm!\n%s", p.name, ours, theirs)
		}
	}
}

// A generic function of another crate's has the ptx!, and an inout place has a side effect.
func TestPTXAcrossCrates(t *testing.T) {
	for _, p := range profiles {
		library := testenv.CompileRust(t, p.crate(t, testenv.Crate{Name: "library", Type: "rlib", Source: `
pub trait Factor { const N: i32; }
pub fn times<F: Factor>(x: &mut [i32; 2], next: &mut usize) {
    unsafe { ptx!("mul.lo.s32 {0}, {0}, {1};", inout(reg32) x[{ *next += 1; *next - 1 }], const -F::N) }
}`}))
		b := testenv.CompileRust(t, p.crate(t, testenv.Crate{Deps: []*testenv.Build{library}, Source: `
struct Of<const N: i32>;
impl<const N: i32> library::Factor for Of<N> { const N: i32 = N; }
#[kernel] pub unsafe fn k(x: *mut [i32; 2]) {
    let mut next = 0;
    library::times::<Of<3>>(unsafe { &mut *x }, &mut next);
    library::times::<Of<-5>>(unsafe { &mut *x }, &mut next);
    unsafe { ptx!("exit; // {}", options(noreturn, raw)) }
}`}))
		m := machine.Simulate(t, link(t, b))
		x := machine.Put(t, m, []int32{7, 11})
		testenv.Check(t, m.Run("k", driver.Launch{}, x.Addr))
		if got := machine.Get[int32](t, x); got[0] != -21 || got[1] != 55 {
			t.Errorf("in %s, got %d", p.name, got)
		}
	}
}

// machineCode returns the listing of a link's cubin. The link must give no warning, as ptxas would for a serialised wgmma.
func machineCode(t *testing.T, p profile, source, arch string) string {
	t.Helper()
	p.convergent = true
	cmd, out := linker(t, p.compile(t, source), "--emit=cubin", "--arch="+arch)
	if said, err := cmd.CombinedOutput(); err != nil || len(said) > 0 {
		t.Fatalf("in %s: %v\n%s", p.name, err, said)
	}
	return testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-sass", out)
}

func TestPTXTakes128Accumulators(t *testing.T) {
	var places, operands []string
	for i := range 128 {
		places, operands = append(places, "{}"), append(operands, fmt.Sprintf("inout(reg32) d[%d]", i))
	}
	source := fmt.Sprintf(`#[kernel(block = 128)] pub unsafe fn k(p: *mut [f32; 128], a: u64) { unsafe {
    let mut d = *p.add(global_index());
    ptx!("wgmma.fence.sync.aligned;", "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {{%s}}, {a}, {a}, 1, 1, 1, 0, 0;",
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;", %s, a = in(reg64) a);
    *p.add(global_index()) = d;
} }`, strings.Join(places, ", "), strings.Join(operands, ", "))
	wantCounts(t, []byte(machineCode(t, release, source, "sm_90a")), map[string]int{`HGMMA\.64x256x16`: 1, `STL|LDL`: 0})
	wantCounts(t, []byte(machineCode(t, debug, source, "sm_90a")), map[string]int{`HGMMA\.64x256x16`: 1})
}

func TestPTXForBlackwell(t *testing.T) {
	for _, p := range profiles {
		code := machineCode(t, p, source(t, "tcgen05.rs"), "sm_100a")
		for _, want := range []string{"UTCHMMA", "LDTM", "STTM", "UTCBAR"} {
			if !strings.Contains(code, want) {
				t.Errorf("in %s there is no %s", p.name, want)
			}
		}
	}
}
