//go:build unix

package device

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/wrappers"
)

const (
	blockThreads = 8 * 4 * 3
	threads      = 5 * 3 * 2 * blockThreads
	inputWords   = 8
)

// Three dimensions, none alike, so that no two indices agree by chance.
var twinLaunch = driver.Launch{Grid: driver.Dim{X: 5, Y: 3, Z: 2}, Block: driver.Dim{X: 8, Y: 4, Z: 3}, SharedBytes: 4 * blockThreads}

func rustPrelude(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("const BLOCK: usize = %d;\n%s", blockThreads, source(t, "twins.rs"))
}

func cudaPrelude(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("constexpr unsigned BLOCK = %d;\n%s", blockThreads, source(t, "twins.cu"))
}

// rust returns a crate whose kernel records each twin's result for each thread.
// A twin is a function, which keeps the frames of a debug build small.
func (s subject) rust(t *testing.T) string {
	t.Helper()
	var functions, calls strings.Builder
	for i, twin := range s.twins {
		fmt.Fprintf(&functions, "unsafe fn twin%d(input: *mut Input) -> u64 { unsafe { let Input { a, b, x, y, z, .. } = *input; Bits::bits({ %s }) } }\n", i, twin.rust)
		fmt.Fprintf(&calls, "*out.add(%d + id()) = twin%d(inputs.add(id()));\n", i*threads, i)
	}
	return fmt.Sprintf("%s%s#[kernel] pub unsafe fn check_%s(out: *mut u64, inputs: *mut Input) { unsafe {\n%s} }\n",
		rustPrelude(t), &functions, s.name, &calls)
}

// cudaTwins returns the path of a cubin, or of PTX, that has the same kernel for every subject.
func cudaTwins(t *testing.T, kind string) string {
	t.Helper()
	var b strings.Builder
	b.WriteString(cudaPrelude(t))
	for _, s := range subjects {
		fmt.Fprintf(&b, "extern \"C\" __global__ void check_%s(u64 *out, Input *inputs) {\n", s.name)
		b.WriteString("Input *input = inputs + id(); u64 a = input->a, b = input->b; f64 x = input->x, y = input->y, z = input->z;\n")
		for i, twin := range s.twins {
			fmt.Fprintf(&b, "out[%d + id()] = bits([&] { %s }());\n", i*threads, statements(twin.cuda))
		}
		b.WriteString("}\n")
	}
	// Rust never fuses a product with a sum unless it is asked to.
	path, err := cudacc.Nvcc("twins."+kind, b.String(), "-"+kind, "-arch=sm_90", "-fmad=false", "-w")
	testenv.Check(t, err)
	return path
}

func TestGPUCrateMatchesCUDA(t *testing.T) {
	dir := testenv.Stored(t, "twins", func(dir string) {
		writeFile(t, dir, "cuda.cubin", testenv.ReadFile(t, cudaTwins(t, "cubin")))
		for _, s := range subjects {
			for _, p := range profiles {
				text := link(t, p.compile(t, s.rust(t)))
				for _, found := range regexp.MustCompile(`\.func[^{;]*__ptxlink_(\w+)`).FindAllSubmatch(text, -1) {
					// The way from a panic to the trap is cold, and some barriers must have one copy.
					if name := string(found[1]); !regexp.MustCompile(`^(trap$|barrier$|panic|report_panic|sync_threads_(count|all|any))`).MatchString(name) && !p.debug {
						t.Errorf("%s: %s is not inlined", s.name, name)
					}
				}
				writeFile(t, dir, s.name+"-"+p.name+".cubin", testenv.ReadFile(t, assemble(t, text)))
			}
		}
	})
	gpu := hopper(t)
	cuda := machine.Load(t, gpu, testenv.ReadFile(t, dir, "cuda.cubin"))
	compareTwins(t, cuda, func(t *testing.T, s subject, p profile) machine.Module {
		return machine.Load(t, gpu, testenv.ReadFile(t, dir, s.name+"-"+p.name+".cubin"))
	})
}

func TestCrateMatchesCUDAOnTheSimulator(t *testing.T) {
	cuda := machine.Simulate(t, testenv.ReadFile(t, cudaTwins(t, "ptx")))
	compareTwins(t, cuda, func(t *testing.T, s subject, p profile) machine.Module {
		return machine.Simulate(t, link(t, p.compile(t, s.rust(t))))
	})
}

func compareTwins(t *testing.T, cuda machine.Module, rust func(*testing.T, subject, profile) machine.Module) {
	inputs := twinInputs()
	for _, s := range subjects {
		for _, p := range profiles {
			t.Run(s.name+"/"+p.name, func(t *testing.T) {
				compare(t, s.twins, inputs, s.results(t, rust(t, s, p), inputs), s.results(t, cuda, inputs))
			})
		}
	}
}

func (s subject) results(t *testing.T, m machine.Module, inputs []uint64) []uint64 {
	t.Helper()
	out := machine.Put(t, m, make([]uint64, threads*len(s.twins)))
	testenv.Check(t, m.Run("check_"+s.name, twinLaunch, out.Addr, machine.Put(t, m, inputs).Addr))
	return machine.Get[uint64](t, out)
}

func compare(t *testing.T, twins []twin, inputs, got, want []uint64) {
	t.Helper()
	for i, twin := range twins {
		var wrong []string
		for thread := range threads {
			if rust, cuda := got[i*threads+thread], want[i*threads+thread]; max(rust, cuda)-min(rust, cuda) > twin.ulps {
				in := inputs[thread*inputWords:]
				wrong = append(wrong, fmt.Sprintf("thread %d has %#x, and in C++ %#x, for a=%#x b=%#x x=%g y=%g z=%g", thread, rust, cuda,
					in[0], in[1], math.Float64frombits(in[2]), math.Float64frombits(in[3]), math.Float64frombits(in[4])))
			}
		}
		if len(wrong) > 0 {
			t.Errorf("%s\n\t%d threads differ\n\tfirst, %s\n\tlast, %s", twin.rust, len(wrong), wrong[0], wrong[len(wrong)-1])
		}
	}
}

// twinInputs returns each thread's Input. The floats start with every pair of
// special values, and go on with random ones of several scales.
func twinInputs() []uint64 {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 3, 0.49999997, 8388609, 65520, 1e-7, 1e-40, -1e-310, 3e38, 1e300, math.Inf(1), math.Inf(-1), math.NaN()}
	scales := []float64{1, 1, 4, 100, 1e-3, 1e9}
	random := rand.New(rand.NewPCG(1, 2))
	var words []uint64
	for thread := range threads {
		float := func() float64 { return (2*random.Float64() - 1) * scales[random.IntN(len(scales))] }
		x, y := float(), float()
		if n := len(special); thread < n*n {
			x, y = special[thread/n], special[thread%n]
		}
		words = append(words, random.Uint64(), random.Uint64(), math.Float64bits(x), math.Float64bits(y), math.Float64bits(float()), 0, 0, 0)
	}
	return words
}

// TestTwinsReachEveryFunction keeps TestGPUCrateMatchesCUDA honest, and checks
// that the crate declares each function as the linker defines it.
func TestTwinsReachEveryFunction(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^declare (.*@__ptxlink_.*\))[^)]*$`)
	attribute := regexp.MustCompile(`\b(noundef|zeroext|nonnull|noalias|readonly|align \d+|\w+\([a-z0-9_, :]*\)) ?`)
	declared := map[string]bool{}
	for _, s := range subjects {
		for _, object := range release.compile(t, s.rust(t)).Objects {
			for line := range strings.Lines(testenv.Run(t, testenv.LLVM(t, "llvm-dis"), object, "-o", "-")) {
				if match := declaration.FindStringSubmatch(line); match != nil {
					name, params, _ := strings.Cut(match[1], "(")
					signature := attribute.ReplaceAllString(name, "") + "(" + attribute.ReplaceAllString(params, "")
					declared[strings.NewReplacer(" ,", ",", " )", ")").Replace(signature)] = true
				}
			}
		}
	}
	for line := range strings.Lines(string(testenv.ReadFile(t, testenv.Root(t), "internal/runtime/device/testdata/abi.txt"))) {
		// The linker itself calls the quick ones, for TestGPUControlsMatchNvcc. The panic handler and Out call their own. Package hopper has twins for the rest.
		if line = strings.TrimSpace(line); !declared[line] && !regexp.MustCompile(`_quick_|_report_panic|_not_null|_shared_address|_shared_1024|_param_in_place`).MatchString(line) {
			t.Errorf("no twin calls %s", line)
		}
		delete(declared, line)
	}
	for signature := range declared {
		t.Errorf("the linker lacks %s", signature)
	}
}

// TestGroupsAreTheWrappers makes package cg's tests of the bindings hold for the crate.
func TestGroupsAreTheWrappers(t *testing.T) {
	for name, want := range map[string][]byte{"cg.rs": wrappers.Rust(), "emulate/cg.rs": wrappers.EmulatedRust()} {
		if string(testenv.ReadFile(t, testenv.Root(t), "crates/ptxlink-device/src", name)) != string(want) {
			t.Errorf("%s is stale: run go generate ./internal/runtime/device", name)
		}
	}
}

// TestOldestGPUWithoutToolkit links every function with no libdevice, on this LLVM and the next.
func TestOldestGPUWithoutToolkit(t *testing.T) {
	for _, s := range subjects {
		if s.name == "groups" {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			b := release.compile(t, s.rust(t))
			ptxtest.Assemble(t, link(t, b, "--no-libdevice", "--arch="+s.arch), "-O0")
			ptxtest.Assemble(t, link(t, b, "--no-libdevice", "--arch="+s.arch, "--llvm="+testenv.LibLLVM(t, toolchain.NextLLVM)), "-O0")
		})
	}
}

func TestTooOldGPU(t *testing.T) {
	for call, want := range map[string]string{
		"*out = fast::tanh(*out)": "sm_75",
		"async_copy::wait_all()":  "sm_80",
		"*out.cast() = mma::m16n8k16_f16(*out.cast(), *out.cast(), *out.cast())": "sm_80",
	} {
		cmd, _ := linker(t, release.compile(t, "#[kernel] unsafe fn k(out: *mut f32) { unsafe { "+call+" } }"), "--arch=sm_70")
		if message, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(message), want) {
			t.Errorf("%s: want a failure that names %s; got %v:\n%s", call, want, err, message)
		}
	}
}
