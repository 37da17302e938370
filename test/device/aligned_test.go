//go:build unix

package device

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// between is a kernel with a statement between two branches on one condition, which rustc copies into both.
func between(statement string) string {
	return `#[kernel] pub unsafe fn k(p: *mut u32, n: u32) { unsafe {
		let inside = lane_id() < n;
		if inside { p.write_volatile(1) }
		` + statement + `;
		if inside { p.write_volatile(2) }
	} }`
}

const multiply = "mma::m16n8k32_i8(U32x4::splat(n), U32x2::splat(n), I32x4::splat(0))"

func wantRefusal(t *testing.T, b *testenv.Build, wants ...string) {
	t.Helper()
	cmd, _ := linker(t, b)
	said, _ := cmd.CombinedOutput()
	for _, want := range wants {
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), want) {
			t.Errorf("no error with %q in:\n%s", want, said)
		}
	}
}

func convergent(p profile) profile {
	p.convergent = true
	return p
}

// nightly compiles a kernel that may use unstable features.
func (p profile) nightly(t *testing.T, source string, flags ...string) *testenv.Build {
	t.Helper()
	c := p.crate(t, testenv.Crate{Source: source})
	c.Source, c.Flags = "#![feature(asm_experimental_arch, link_llvm_intrinsics)]"+c.Source, flags
	return testenv.CompileRust(t, c)
}

func TestCopiesOfAlignedInstructionsAreRefused(t *testing.T) {
	const wrapper = "#[inline(never)] unsafe fn f(n: u32) { unsafe { " + multiply + " }; }"
	const ofFloats = "mma::m16n8k16_f16(U32x4::splat(n), U32x2::splat(n), F32x4::splat(n as f32 * 0.1))"
	for name, c := range map[string]struct{ source, instruction, kept string }{
		"unused result": {between(multiply), "mma", `mma\.sync`},
		"call":          {between("f(n)") + wrapper, "mma", `call\.uni`},
		"controls":      {strings.Replace(between("f(n)"), "kernel", "kernel(ftz = true)", 1) + strings.Replace(wrapper, multiply, ofFloats, 1), "mma", `call\.uni`},
		"pointer":       {between("F.read_volatile()(n)") + wrapper + "static G: unsafe fn(u32) = f; const F: *const unsafe fn(u32) = &G;", "mma", `\scall[ .]`},
		"assembly":      {between(`core::arch::asm!("bar.sync 1;")`), "bar.sync", `bar\.sync\s+1`},
		"intrinsic": {
			between("count(n)") + `unsafe extern "C" { #[link_name = "llvm.nvvm.barrier0.popc"] fn count(x: u32) -> u32; }`, "barrier", `bar\.red`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, release.nightly(t, c.source), "cannot link k: rustc may have copied its "+c.instruction, "RUSTC_WRAPPER=ptxlink")
			wantCounts(t, link(t, convergent(release).nightly(t, c.source)), map[string]int{c.kept: 1})
		})
	}
}

func TestCopiesOfCallsOfOtherLanguagesAreRefused(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "f.ptx", []byte(".version 7.8\n.target sm_90\n.address_size 64\n.visible .func f() { barrier.sync.aligned 1; ret; }\n"))
	writeFile(t, dir, "f.ll", []byte(`define void @f() { call void asm sideeffect "barrier.sync.aligned 1;", ""() ret void }`))
	for _, file := range []string{"f.ptx", "f.ll"} {
		source, input := between("f()")+`unsafe extern "C" { fn f(); }`, "-Clink-arg="+filepath.Join(dir, file)
		wantRefusal(t, release.nightly(t, source, input), "its barrier")
		link(t, convergent(release).nightly(t, source, input))
	}
}

func TestCopiesOfCallsOfMachineCodeAreRefused(t *testing.T) {
	object, err := cudacc.Nvcc("f.o", `extern "C" __device__ void f() { asm volatile("barrier.sync.aligned 1;"); }`, "-dc", "-arch=sm_90")
	testenv.Check(t, err)
	source := between("f()") + `unsafe extern "C" { fn f(); }`
	wantRefusal(t, release.nightly(t, source, "-Clink-arg="+object, "-Clink-arg=--emit=cubin"), "its barrier")
}

func TestCopiesThatAllThreadsChooseAlikeAreTaken(t *testing.T) {
	source := strings.Replace(between(`core::arch::asm!("bar.sync 1;")`), "lane_id() < n", "n < 7", 1)
	wantCounts(t, link(t, release.nightly(t, source)), map[string]int{`bar\.sync\s+1`: 2})
}

func TestPureAlignedAssemblyIsRefused(t *testing.T) {
	source := between(`let x: u32; core::arch::asm!("movmatrix.sync.aligned.m8n8.trans.b16 {}, {};", out(reg32) x, in(reg32) n, options(pure, nomem));
		if inside { *p.add(1) = x }`)
	wantRefusal(t, convergent(release).nightly(t, source), "moved its movmatrix", "take pure out")
	link(t, convergent(release).nightly(t, strings.Replace(source, "pure, ", "", 1)))
}

func TestEveryCrateMustBeCompiledThroughTheWrapper(t *testing.T) {
	const library = "#![no_std] #[inline] pub fn around(c: bool, a: impl Fn(), b: impl Fn()) { if c { a() } b(); if c { a() } }"
	const kernel = "#[kernel] pub unsafe fn k(p: *mut u32, n: u32) { unsafe { library::around(lane_id() < n, || p.write_volatile(1), || { " + multiply + "; }) } }"
	build := func(ofLibrary, ofKernel bool, flags ...string) *testenv.Build {
		dep := testenv.CompileRust(t, testenv.Crate{Name: "library", Type: "rlib", Source: library, Arch: "default", Convergent: ofLibrary})
		c := convergent(release).crate(t, testenv.Crate{Source: kernel, Deps: []*testenv.Build{dep}, Flags: flags})
		c.Convergent = ofKernel
		return testenv.CompileRust(t, c)
	}
	wantRefusal(t, build(false, true), "its mma", "liblibrary.rlib")
	wantRefusal(t, build(true, false), "its mma")
	wantRefusal(t, build(true, false, "-Clto"), "its mma")
	wantCounts(t, link(t, build(true, true, "-Clto")), map[string]int{`mma\.sync`: 1})
}

func TestCodeWithNoRoomForACopyNeedsNoWrapper(t *testing.T) {
	for _, source := range []string{
		"#[kernel] pub unsafe fn k(p: *mut I32x4, n: u32) { for n in 0..n { unsafe { *p += " + multiply + "; assert!(n < 9); *p += " + multiply + " } } }",
		between("sync_threads(); *p.add(1) = sync_threads_count(inside) + Warp::active().shuffle_xor(n, 1) + Warp::ALL.ballot(inside)"),
	} {
		for _, p := range profiles {
			link(t, p.compile(t, source))
		}
	}
}

func TestBranchesBetweenAlignedInstructionsLinkThroughTheWrapper(t *testing.T) {
	source := "#[kernel] pub unsafe fn k(p: *mut I32x4, n: u32) { unsafe { match lane_id() { 1 => *p = " + multiply + ", 5 => *p.add(1) += " + multiply + ", 9 => trap(), _ => {} } } } use ptxlink_device::trap;"
	wantRefusal(t, debug.compile(t, source), "its mma")
	for _, p := range profiles {
		link(t, convergent(p).compile(t, source))
	}
}

// Rust 1.97 copies no call of a function by its name.
func TestLaterRustsNeedTheWrapperOnlyForAssembly(t *testing.T) {
	const byName, assembly = "@__ptxlink_load_matrix_x2(ptr %p, ptr %p)", `asm sideeffect "bar.sync 1;", ""()`
	for _, c := range []struct {
		version, call string
		links         bool
	}{{"1.96.1", byName, false}, {"1.97.0-nightly", byName, false}, {"1.97.0", byName, true}, {"1.97.0", assembly, false}} {
		dir := t.TempDir()
		writeFile(t, dir, "k.ll", []byte(strings.NewReplacer("VERSION", c.version, "CALL", c.call).Replace(`
			declare void @__ptxlink_load_matrix_x2(ptr, ptr)
			declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
			define ptx_kernel void @k(ptr %p) {
			  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
			  %c = icmp eq i32 %thread, 0
			  br i1 %c, label %a, label %b
			a:
			  call void CALL
			  ret void
			b:
			  call void CALL
			  ret void
			}
			!llvm.ident = !{!0}
			!0 = !{!"rustc version VERSION"}`)))
		said, err := testenv.Command(t, testenv.Ptxlink(t), filepath.Join(dir, "k.ll"), "--arch=sm_90", "-o", filepath.Join(dir, "k.ptx")).CombinedOutput()
		if c.links != (err == nil) || !c.links && !strings.Contains(string(said), "may have copied") {
			t.Errorf("Rust %s, %s: %v\n%s", c.version, c.call, err, said)
		}
	}
}
