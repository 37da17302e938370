package frontends_test

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

const (
	blockSize = 64
	threads   = 2 * blockSize
)

// A kernel takes an array of zeros, one for each thread, and then args.
type kernel struct {
	name  string
	args  []uint64
	want  func(i uint32) uint32
	float bool // the values are the bits of floats, and need only be near
}

func odd(i uint32) uint32 { return 2*i + 1 }

// neighbour is the thread of i's block that has the given place in it.
func neighbour(i, place uint32) uint32 { return i - i%blockSize + place%blockSize }

var lookUp = kernel{name: "look_up", want: func(i uint32) uint32 { return 3 * []uint32{2, 3, 5, 7, 11, 13, 17, 19}[i%8] }}

var kernels = []kernel{
	{name: "odd", want: odd},
	{name: "odd_again", want: odd},
	{name: "reverse", want: func(i uint32) uint32 { return neighbour(i, ^i) * neighbour(i, ^i) }},
	{name: "rotate_tile", want: func(i uint32) uint32 { return neighbour(i, i+33) }},
	lookUp,
	{name: "count", want: func(i uint32) uint32 { return map[uint32]uint32{0: threads - 1, 1: 3 * threads}[i] }},
	{name: "maths", float: true, want: func(i uint32) uint32 {
		x := float64(i)/8 + 1
		return math.Float32bits(float32(math.Sin(x) + math.Exp(x/16) + math.Sqrt(x) + math.Log(x) + math.Mod(x, 0.75)))
	}},
	// The struct is {factor: 300, shift: 2, offset: 70000}, with its padding set.
	{name: "by_value", args: []uint64{300 | 2<<16 | 0xff<<24 | 70000<<32}, want: func(i uint32) uint32 { return i*300<<2 + 70000 }},
	{name: "two_files", want: func(i uint32) uint32 { return 2*5*(i+10) + 1000 }},
	{name: "sort_digits", want: func(i uint32) (sorted uint32) {
		for _, digit := range slices.Sorted(slices.Values([]byte(strconv.Itoa(int(i) * 7919)))) {
			sorted = sorted*10 + uint32(digit-'0')
		}
		return sorted
	}},
}

func TestGPUKernelsGiveKnownResults(t *testing.T) {
	if !testenv.Recording() {
		testenv.GPU(t) // skip before building what nothing will use
	}
	eachLink(t, func(t *testing.T, l language, _ variant, link func(string)) {
		dir := testenv.Stored(t, "ptx", func(dir string) { link(filepath.Join(dir, "out.ptx")) })
		gpu := testenv.GPU(t)
		l.check(t, machine.Load(t, gpu, testenv.ReadFile(t, dir, "out.ptx")))
	})
}

// check runs each kernel that the language has.
func (l language) check(t *testing.T, module machine.Module) {
	t.Helper()
	for _, k := range kernels {
		if l.has(k.name) {
			k.check(t, module)
		}
	}
	if l.variables != nil {
		checkVariables(t, module)
	}
}

func (k kernel) check(t *testing.T, module machine.Module) {
	t.Helper()
	out := machine.Put(t, module, make([]uint32, threads))
	launch := driver.Launch{Grid: driver.Dim{X: threads / blockSize}, Block: driver.Dim{X: blockSize}}
	testenv.Check(t, module.Run(k.name, launch, append([]uint64{out.Addr}, k.args...)...))

	var tolerance uint32
	if k.float {
		tolerance = 8 // units in the last place, for a sum of five terms
	}
	for i, got := range machine.Get[uint32](t, out) {
		if want := k.want(uint32(i)); max(got, want)-min(got, want) > tolerance {
			t.Errorf("%s: element %d is %#x, want %#x", k.name, i, got, want)
			return
		}
	}
}

// checkVariables checks that the host reads what kernel count wrote, and that
// kernel look_up reads what the host writes.
func checkVariables(t *testing.T, module machine.Module) {
	t.Helper()
	total, err := module.Global("total")
	testenv.Check(t, err)
	got := machine.Get[uint32](t, total)
	if want := []uint32{threads * (threads - 1) / 2}; !slices.Equal(got, want) {
		t.Errorf("total is %d, want %d", got, want)
	}

	scale, err := module.Global("scale")
	testenv.Check(t, err)
	testenv.Check(t, scale.Zero())
	kernel{name: lookUp.name, want: func(uint32) uint32 { return 0 }}.check(t, module)
}
