package cg

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/wrappers"
)

// checks names the kernels of conformance.cu. Each has a twin in conformance.rs.
var checks = []string{"grid", "cluster", "block", "tile1", "tile2", "tile4", "tile8", "tile16", "tile32", "coalesced", "gathering"}

// checkMacro returns the line after conformance.rs that defines a check.
func checkMacro(name string) string {
	if size, ok := strings.CutPrefix(name, "tile"); ok {
		return "tile!(" + size + ");"
	}
	return name + "!();"
}

func compileCheck(t *testing.T, name string) *testenv.Build {
	t.Helper()
	crate := testenv.Crate{Name: name, Source: source(t, "conformance.rs") + checkMacro(name)}
	if name == "gathering" {
		crate.Flags = []string{"-Zmir-enable-passes=-JumpThreading"} // as the manual says
	}
	return compileRust(t, crate)
}

// TestChecksReachEveryWrapper keeps TestGPUWrappersMatchCUDA honest.
func TestChecksReachEveryWrapper(t *testing.T) {
	call := regexp.MustCompile(`call [^@\n]*@(\w+)\(`)
	copies := map[string]int{} // the most calls that any one check has
	for _, name := range checks {
		calls := map[string]int{}
		ir := testenv.Run(t, testenv.LLVM(t, "llvm-dis"), compileCheck(t, name).Objects[0], "-o", "-")
		for _, match := range call.FindAllStringSubmatch(ir, -1) {
			calls[match[1]]++
			copies[match[1]] = max(copies[match[1]], calls[match[1]])
		}
		if name == "gathering" && calls["cg_coalesced_threads"] != 1 {
			t.Errorf("with the manual's flag, rustc makes %d calls of cg_coalesced_threads", calls["cg_coalesced_threads"])
		}
	}
	copied := 0
	for _, f := range wrappers.Functions() {
		if copies[f.Name] == 0 {
			t.Errorf("no check calls %s", f.Name)
		} else if copies[f.Name] > 1 {
			copied++
		}
	}
	t.Logf("rustc copied the calls of %d of %d functions", copied, len(wrappers.Functions()))
	if copied < len(wrappers.Functions())*9/10 {
		t.Error("the checks no longer provoke rustc to copy calls")
	}
}

// Three dimensions, none alike, so that no two queries agree by chance.
var checkLaunch = driver.Launch{Grid: driver.Dim{X: 4, Y: 6, Z: 3}, Block: driver.Dim{X: 8, Y: 4, Z: 5}}

const checkResults = 160 // more than any thread records

func TestGPUWrappersMatchCUDA(t *testing.T) {
	dir := testenv.Stored(t, "checks", func(dir string) {
		writeFile(t, filepath.Join(dir, "cuda.cubin"), testenv.ReadFile(t, compileCUDA(t, "conformance.cu", "-cubin")))
		for _, name := range checks {
			path := filepath.Join(dir, name+".ptx")
			text := link(t, compileCheck(t, name), path)
			// The barrier that all callers share has one copy, so it may be aligned.
			copied := regexp.MustCompile(`(?s)\.func __ptxlink_barrier\(\)\n\{.*?\n\}`).ReplaceAll(text, nil)
			if found := regexp.MustCompile(`\.func[^{;]*\bcg_\w+\(|\.aligned|\bbar\.sync`).Find(copied); found != nil {
				t.Errorf("%s: the PTX has %q", name, found)
			}
			if name == "cluster" {
				// Rust cannot say what __cluster_dims__ does.
				writeFile(t, path, regexp.MustCompile(`\.entry [^{]*`).ReplaceAll(text, []byte("$0.explicitcluster .reqnctapercluster 2, 2, 1\n")))
			}
		}
	})
	gpu := hopper(t)
	for _, name := range checks {
		t.Run(name, func(t *testing.T) {
			load := func(file string) machine.Module { return machine.Load(t, gpu, testenv.ReadFile(t, dir, file)) }
			compareWithCUDA(t, name, checkLaunch, load(name+".ptx"), load("cuda.cubin"))
		})
	}
}

func TestWrappersMatchCUDAOnTheSimulator(t *testing.T) {
	cuda := machine.Simulate(t, testenv.ReadFile(t, compileCUDA(t, "conformance.cu", "-ptx")))
	launch := driver.Launch{Grid: driver.Dim{X: 1, Y: 2, Z: 3}, Block: checkLaunch.Block}
	for _, name := range checks {
		if name == "cluster" { // the simulator has none
			continue
		}
		t.Run(name, func(t *testing.T) {
			rust := link(t, compileCheck(t, name), filepath.Join(t.TempDir(), "out.ptx"))
			compareWithCUDA(t, name, launch, machine.Simulate(t, rust), cuda)
		})
	}
}

func compareWithCUDA(t *testing.T, name string, launch driver.Launch, rust, cuda machine.Module) {
	t.Helper()
	launch.Cooperative = name == "grid"
	want := runCheck(t, cuda, name, launch, 0)
	for _, divergence := range []uint64{0, 1 << 5} {
		compareResults(t, divergence, runCheck(t, rust, "check", launch, divergence), want)
	}
}

// checkSeeds returns a random word for each thread.
func checkSeeds(l driver.Launch) []uint64 {
	random, seeds := rand.New(rand.NewPCG(1, 2)), make([]uint64, l.Grid.X*l.Grid.Y*l.Grid.Z*l.Block.X*l.Block.Y*l.Block.Z)
	for i := range seeds {
		seeds[i] = random.Uint64()
	}
	return seeds
}

func runCheck(t *testing.T, m machine.Module, kernel string, l driver.Launch, divergence uint64) []uint64 {
	t.Helper()
	seeds := checkSeeds(l)
	checkThreads := len(seeds)
	out := machine.Put(t, m, make([]uint64, checkThreads*checkResults))
	mail := machine.Put(t, m, make([]uint64, checkThreads*2))
	testenv.Check(t, m.Run(kernel, l, out.Addr, mail.Addr, machine.Put(t, m, seeds).Addr, divergence))
	return machine.Get[uint64](t, out)
}

func compareResults(t *testing.T, divergence uint64, got, want []uint64) {
	t.Helper()
	recorded, checkThreads := 0, len(want)/checkResults
	for result := range checkResults {
		for i := result * checkThreads; i < (result+1)*checkThreads; i++ {
			if want[i] != 0 {
				recorded = result + 1
			}
			if got[i] != want[i] {
				t.Errorf("divergence %#x, result %d, thread %d: Rust has %#x, C++ %#x", divergence, result, i%checkThreads, got[i], want[i])
				break
			}
		}
	}
	if recorded == 0 || recorded == checkResults {
		t.Errorf("the C++ kernel recorded %d results a thread", recorded)
	}
}
