package cg

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const gridSync = "this_grid().sync();"

func linkKernel(t *testing.T, c testenv.Crate, more ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "k.ptx")
	text := link(t, compileRust(t, c), path, more...)
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", path, "-o", path+".cubin")
	return string(text)
}

func TestBothEnginesInlineAtEveryLevel(t *testing.T) {
	for _, engine := range []string{"library", "tools"} {
		for _, opt := range []string{"0", "3"} {
			text := linkKernel(t, testenv.Crate{Source: kernel(gridSync), Opt: opt, Debug: opt == "0"}, "--engine", engine)
			if !strings.Contains(text, "%envreg1") || strings.Contains(text, "cg_grid_sync(") {
				t.Errorf("%s at -O%s: the wrapper is not inlined:\n%s", engine, opt, text)
			}
		}
	}
}

func TestSyncthreadsSurvivesBeingCopied(t *testing.T) {
	text := linkKernel(t, testenv.Crate{Source: kernel(`use core::arch::nvptx::*;
		let odd = _thread_idx_x() & 1 == 1;
		if odd { out.write_volatile(1) }
		_syncthreads();
		if odd { out.write_volatile(2) }`)})
	if strings.Contains(text, "bar.sync") || !strings.Contains(text, "barrier.sync") {
		t.Errorf("the barrier is aligned:\n%s", text)
	}
}

func TestUsersDefinitionWins(t *testing.T) {
	const calls = `unsafe extern "C" { fn this_grid() -> usize; fn sync(grid: usize); fn is_valid(grid: usize) -> i32; }
		sync(this_grid()); *out = is_valid(this_grid()) as u32;`
	own := testenv.CompileRust(t, testenv.Crate{Name: "own", Type: "rlib",
		Source: `#![no_std] #[unsafe(no_mangle)] pub extern "C" fn is_valid(_: usize) -> i32 { 424242 }`})
	ownPTX := filepath.Join(t.TempDir(), "own.ptx")
	writeFile(t, ownPTX, []byte(".version 7.8\n.target sm_90\n.address_size 64\n"+
		".weak .func (.param .b32 r) is_valid(.param .b64 h) { st.param.b32 [r], 424242; ret; }\n"))
	for _, input := range []string{own.Path, ownPTX} {
		text := linkKernel(t, testenv.Crate{Source: kernel(calls)}, input)
		if !strings.Contains(text, "424242") || !strings.Contains(text, "barrier.sync") {
			t.Errorf("with %s, want its is_valid and the wrapper's sync:\n%s", input, text)
		}
	}
}

func TestWrongDeclarationShowsBoth(t *testing.T) {
	b := compileRust(t, testenv.Crate{Source: kernel(`unsafe extern "C" { fn sync(); } sync();`)})
	wantFailure(t, linker(t, b, filepath.Join(t.TempDir(), "k.ptx")), "sync()", "sync(.b64)")
}

func TestLLVMIRCannotHoldWrappers(t *testing.T) {
	b, out := compileRust(t, testenv.Crate{Source: kernel(gridSync)}), filepath.Join(t.TempDir(), "k.ll")
	wantFailure(t, linker(t, b, out), "function of cooperative groups", "--allow-undefined")
	if text := link(t, b, out, "--allow-undefined"); !regexp.MustCompile(`declare .*@cg_grid_sync`).Match(text) {
		t.Errorf("want the wrapper left undefined:\n%s", text)
	}
}

func TestMisspeltWrapper(t *testing.T) {
	b := compileRust(t, testenv.Crate{Source: kernel(`unsafe extern "C" { fn cg_tile64_sync(); } cg_tile64_sync();`)})
	wantFailure(t, linker(t, b, filepath.Join(t.TempDir(), "k.ptx")), "undefined symbol: cg_tile64_sync", "wrappers --emit header")
}

func TestOnlyGridBarriersNeedACooperativeLaunch(t *testing.T) {
	report := testenv.Output(t, linker(t, compileLoops(t), filepath.Join(t.TempDir(), "k.ptx"), "--report"))
	if !regexp.MustCompile(`no +blend\n.* yes +mix\n.* no +mix_racing\n`).MatchString(report) {
		t.Errorf("only mix synchronises its grid:\n%s", report)
	}
}

func TestCUDACallsThroughTheHeader(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, testenv.Ptxlink(t), "wrappers", "--emit", "header", "-o", filepath.Join(dir, "cg.h"))
	writeFile(t, filepath.Join(dir, "k.cu"), []byte("#include \"cg.h\"\n__global__ void k(float *p) { cg_grid_sync(cg_this_grid()); *p = cg_tile32_reduce_add_f32(*p); }"))
	object, cubin := filepath.Join(dir, "k.o"), filepath.Join(dir, "k.cubin")
	testenv.Run(t, testenv.CUDATool(t, "nvcc"), "-arch=sm_90", "-dc", filepath.Join(dir, "k.cu"), "-o", object)
	testenv.Run(t, testenv.Ptxlink(t), object, "-o", cubin)
	if sass := disassemble(t, cubin); !strings.Contains(sass, "BAR.SYNC") || !strings.Contains(sass, "SHFL.BFLY") {
		t.Errorf("want the wrappers' code:\n%s", sass)
	}
}

func TestDryRunShowsTheCompileAndCachesNothing(t *testing.T) {
	cache := t.TempDir()
	cmd := linker(t, compileRust(t, testenv.Crate{Source: kernel(gridSync)}), filepath.Join(cache, "k.cubin"), "--dry-run")
	cmd.Env = append(cmd.Env, "PTXLINK_CACHE_DIR="+cache)
	printed := testenv.Output(t, cmd)
	if left, _ := filepath.Glob(filepath.Join(cache, "*")); len(left) > 0 || !regexp.MustCompile(`(?s)nvcc .*cg-grid.cu.*llc .*ptxas `).MatchString(printed) {
		t.Errorf("left %v, and printed:\n%s", left, printed)
	}
}

func TestWrappersAreEntriesOfTheOneCache(t *testing.T) {
	b, dir := compileRust(t, testenv.Crate{Source: kernel(gridSync)}), t.TempDir()
	inCache := func(cmd *exec.Cmd) string {
		cmd.Env = append(cmd.Environ(), "PTXLINK_CACHE_DIR="+filepath.Join(dir, "cache"))
		printed, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, printed)
		}
		return string(printed)
	}
	compiles := func(flags ...string) bool {
		return strings.Contains(inCache(linker(t, b, filepath.Join(dir, "k.ptx"), append(flags, "-v")...)), "cg-grid.cu")
	}
	if !compiles("--cache-limit", "100") || !compiles() {
		t.Error("a cache of 100 bytes kept the wrappers")
	}
	if compiles() {
		t.Error("the cache did not keep the wrappers")
	}
	if inCache(testenv.Command(t, testenv.Ptxlink(t), "cache", "clean")); !compiles() {
		t.Error("cleaning left the wrappers")
	}
}

func TestArchitectureLacksFunction(t *testing.T) {
	out := filepath.Join(t.TempDir(), "k.ptx")
	clusters := compileRust(t, testenv.Crate{Source: kernel("this_cluster().sync();"), Arch: "sm_80"})
	wantFailure(t, linker(t, clusters, out), "cg_cluster_sync", "needs sm_90", "sm_80", "called by", "help:")
}

func TestDefaultArchitectureRisesToTheToolkits(t *testing.T) {
	text := linkKernel(t, testenv.Crate{Source: kernel(gridSync), Arch: "default"})
	if !strings.Contains(text, ".target sm_7") {
		t.Errorf("want the oldest target that works:\n%s", text)
	}
}

// withoutToolkit returns flags that leave a link no compiler.
func withoutToolkit(t *testing.T) []string {
	t.Helper()
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "bin"), 0o777))
	writeFile(t, filepath.Join(root, "bin", "ptxas"), nil)
	return []string{"--cuda-path", root}
}

func TestNoCompilerIsExplained(t *testing.T) {
	b := compileRust(t, testenv.Crate{Source: kernel(gridSync)})
	wantFailure(t, linker(t, b, filepath.Join(t.TempDir(), "k.ptx"), withoutToolkit(t)...), "cooperative groups", "has no nvcc", "help:")
}

func TestShippedPTXNeedsNoToolkit(t *testing.T) {
	shipped := testenv.Run(t, testenv.Ptxlink(t), "wrappers", "--emit", "ptx", "--group", "grid")
	var archive bytes.Buffer
	testenv.Check(t, ar.Write(&archive, []ar.File{{Name: "cg.ptx", Data: []byte(shipped)}}))
	bindings := testenv.Run(t, testenv.Ptxlink(t), "wrappers", "--emit", "rust")
	library := testenv.CompileRust(t, testenv.Crate{Name: "groups", Type: "rlib", Flags: []string{"-Lnative=.", "-lstatic=cg"},
		Source: "#![no_std]\n" + bindings, Files: map[string]string{"libcg.a": archive.String()}})

	user := strings.Replace(kernel(gridSync), "mod cg;", "use groups as cg;", 1)
	text := linkKernel(t, testenv.Crate{Source: user, Arch: "default", Deps: []*testenv.Build{library}}, withoutToolkit(t)...)
	if !strings.Contains(text, "%envreg1") || strings.Contains(text, "cg_") && strings.Contains(text, ".func") {
		t.Errorf("want the grid's barrier inlined, and no function:\n%s", text)
	}
}

func TestColdCacheWithNVRTCAlone(t *testing.T) {
	b, dir := compileRust(t, testenv.Crate{Source: kernel(gridSync + "*out = this_thread_block().tiled_partition::<1>().reduce_add(*out);")}), t.TempDir()
	var outputs [2][]byte
	for i := range outputs {
		cmd := linker(t, b, filepath.Join(dir, "k.ptx"))
		cmd.Env = append(cmd.Env, "PTXLINK_CACHE_DIR="+filepath.Join(dir, "cache"), "NVCC_PREPEND_FLAGS=-ccbin=/no/such/compiler")
		testenv.Output(t, cmd)
		outputs[i] = testenv.ReadFile(t, dir, "k.ptx")
	}
	if !bytes.Equal(outputs[0], outputs[1]) || !bytes.Contains(outputs[0], []byte("%envreg1")) {
		t.Errorf("cold:\n%s\nwarm:\n%s", outputs[0], outputs[1])
	}
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", filepath.Join(dir, "k.ptx"), "-o", filepath.Join(dir, "k.cubin"))
}

// BenchmarkWarmWrapper reports what the wrapper adds to a link: the same kernel
// is linked with it, and with its functions left undefined.
func BenchmarkWarmWrapper(b *testing.B) {
	for _, c := range []struct{ name, body string }{
		{"grid", gridSync},
		{"grid+block+tile", gridSync + "let block = this_thread_block(); block.sync(); *out = block.tiled_partition::<32>().reduce_add(*out);"},
		{"coalesced", "*out = coalesced_threads().reduce_add(*out);"},
	} {
		b.Run(c.name, func(b *testing.B) {
			bindings := testenv.Run(b, testenv.Ptxlink(b), "wrappers", "--emit", "rust")
			with := compileRust(b, testenv.Crate{Source: kernel(c.body)})
			without := testenv.CompileRust(b, testenv.Crate{Source: kernel(c.body), Files: map[string]string{"cg.rs": strings.ReplaceAll(bindings, "cg_", "no_")}})
			out := filepath.Join(b.TempDir(), "k.ptx")
			link(b, with, out)
			var times, cpu [2][]time.Duration
			for b.Loop() {
				for side, build := range []*testenv.Build{with, without} {
					cmd := linker(b, build, out, "--allow-undefined")
					start := time.Now()
					testenv.Output(b, cmd)
					times[side] = append(times[side], time.Since(start))
					cpu[side] = append(cpu[side], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
				}
			}
			b.ReportMetric(median(times[0])*1e3, "ms-link")
			b.ReportMetric((median(times[0])-median(times[1]))*1e3, "ms-added")
			b.ReportMetric((median(cpu[0])-median(cpu[1]))*1e3, "cpu-ms-added")
		})
	}
}
