// These tests link random kernels that take the same bits for floats and for integers of every width,
// which is where ptxas goes wrong. The right values are the simulator's, for a link with no workaround.
package punning_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxsim"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

var modules = flag.Int("modules", moduleCount(), "how many modules of 100 kernels to try")

const kernelsEach = 100

func moduleCount() int {
	n, _ := strconv.Atoi(os.Getenv("PTXLINK_TEST_PUNNING"))
	return max(n, 1)
}

var inputs = func() (rows []uint64) {
	words := []uint64{0, 1, 5, 77, 0xff, 0x8000, 0x3c00, 0x3f800000, 0x80000000, 0x3ff0000000000000, 0x20000000000002, 0xc004000040203e81, 1 << 63, ^uint64(0)}
	for _, a := range words {
		for _, b := range []uint64{0, 5, a, 0x4008000040404200} {
			rows = append(append(rows, a, b), make([]uint64, rowWords-inputWords)...)
		}
	}
	return rows
}()

var launch = driver.Launch{Block: driver.Dim{X: len(inputs) / rowWords}}

// ways holds the arguments of each link that is tested.
var ways = map[string][]string{"O0": {"-O0"}, "O3": {"-O3"}}

// link writes a module's PTX in each way, and the reference that gives the right values.
func link(t *testing.T, dir string, seed int) {
	source := filepath.Join(t.TempDir(), "k.ll")
	run := func(name string, args ...string) {
		testenv.Check(t, os.WriteFile(source, []byte(generate(uint64(seed), kernelsEach, name == "reference")), 0o666))
		testenv.Run(t, testenv.Ptxlink(t), append([]string{source, "--arch", "sm_90", "--llvm", testenv.LibLLVM(t, toolchain.RustLLVM), "-o", filepath.Join(dir, name+".ptx")}, args...)...)
	}
	plain := []string{"-O0"}
	for _, p := range passes.All() {
		if p.Fault.Tool == pass.Ptxas {
			plain = append(plain, "--disable-pass", p.Name)
		}
	}
	run("reference", plain...)
	for name, args := range ways {
		run(name, args...)
	}
}

func simulator(t *testing.T, path string) func(kernel string) []uint64 {
	m, err := ptxsim.Load(testenv.ReadFile(t, path))
	testenv.Check(t, err)
	data, err := binary.Append(nil, binary.LittleEndian, inputs)
	testenv.Check(t, err)
	buffer := m.Alloc(len(data))
	return func(kernel string) []uint64 {
		buffer.Write(data)
		testenv.Check(t, m.Run(kernel, launch, buffer.Addr))
		after, err := buffer.Bytes()
		testenv.Check(t, err)
		rows := make([]uint64, len(inputs))
		_, err = binary.Decode(after, binary.LittleEndian, rows)
		testenv.Check(t, err)
		return rows
	}
}

func onGPU(t *testing.T, path string) func(kernel string) []uint64 {
	gpu := testenv.GPU(t)
	// The driver compiles one module at a time, and ptxas can do many.
	m, err := gpu.Load(testenv.ReadFile(t, ptxtest.Assemble(t, testenv.ReadFile(t, path))))
	testenv.Check(t, err)
	buffer, err := driver.Upload(gpu, inputs)
	testenv.Check(t, err)
	return func(name string) []uint64 {
		kernel, err := m.Kernel(name)
		testenv.Check(t, err)
		testenv.Check(t, driver.Write(buffer, inputs))
		testenv.Check(t, kernel.Run(launch, buffer.Addr))
		rows, err := driver.Download[uint64](buffer)
		testenv.Check(t, err)
		return rows
	}
}

func compare(t *testing.T, dir string, load func(*testing.T, string) func(string) []uint64) {
	reference := simulator(t, filepath.Join(dir, "reference.ptx"))
	for way := range ways {
		run := load(t, filepath.Join(dir, way+".ptx"))
		for i := range kernelsEach {
			want, got := reference(fmt.Sprint("k", i)), run(fmt.Sprint("k", i))
			for at := 0; at < len(want); at += rowWords {
				if end := at + rowWords; want[end-1] == 0 && !slices.Equal(got[at:end], want[at:end]) {
					t.Errorf("%s: k%d gives %#x, want %#x", way, i, got[at:end], want[at:end])
					break
				}
			}
		}
	}
}

func eachModule(t *testing.T, test func(t *testing.T, seed int)) {
	for seed := range *modules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

func TestWorkaroundsChangeNoValue(t *testing.T) {
	eachModule(t, func(t *testing.T, seed int) {
		dir := t.TempDir()
		link(t, dir, seed)
		compare(t, dir, simulator)
		ptxtest.Assemble(t, testenv.ReadFile(t, dir, "O0.ptx"))
	})
}

func TestGPUKernelsThatPunAreRight(t *testing.T) {
	eachModule(t, func(t *testing.T, seed int) {
		dir := testenv.Stored(t, "ptx", func(dir string) {
			if !testenv.Recording() {
				testenv.GPU(t) // to skip before the work
			}
			link(t, dir, seed)
		})
		compare(t, dir, onGPU)
	})
}
