package compute_test

import (
	"math"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A rig is the memory that all problems share, and the cubins to run on it.
type rig struct {
	gpu       *driver.Context
	dir       string
	variants  []string
	inputs    [len(inputWords)]uint64
	got, want *driver.Buffer
	verdict   *driver.Buffer
	compare   *driver.Kernel
}

func newRig(tb testing.TB) *rig {
	r := &rig{}
	r.dir, r.variants = stored(tb)
	r.gpu = testenv.GPU(tb)
	support, err := r.gpu.Load(testenv.ReadFile(tb, r.dir, "support.cubin"))
	testenv.Check(tb, err)
	fill, err := support.Kernel("fill")
	testenv.Check(tb, err)
	r.compare, err = support.Kernel("compare")
	testenv.Check(tb, err)

	alloc := func(words int) *driver.Buffer {
		b, err := r.gpu.Alloc(4 * words)
		testenv.Check(tb, err)
		tb.Cleanup(func() { _ = b.Free() })
		return b
	}
	for k, n := range inputWords {
		r.inputs[k] = alloc(n).Addr
		testenv.Check(tb, fill.Run(driver.Launch{Grid: dim(n/256, 1), Block: dim(256, 1)}, r.inputs[k], uint64(n), uint64(k)))
	}
	r.got, r.want, r.verdict = alloc(m64), alloc(m64), alloc(3)
	return r
}

// An entrant is one build of a problem, loaded.
type entrant struct {
	problem problem
	lang    language
	kernel  *driver.Kernel
	best    time.Duration
}

func (r *rig) load(tb testing.TB, p problem, m mode, column string) *entrant {
	e := &entrant{problem: p, best: math.MaxInt64}
	_, e.lang = p.source(tb, column)
	module, err := r.gpu.Load(testenv.ReadFile(tb, p.file(r.dir, m, column, "cubin")))
	testenv.Check(tb, err)
	e.kernel, err = module.Kernel("run")
	testenv.Check(tb, err)
	if p.weights != nil {
		weights, err := module.Global("WEIGHTS")
		testenv.Check(tb, err)
		testenv.Check(tb, driver.Write(weights, p.weights))
	}
	return e
}

// run launches e count times, and returns the mean time of a launch.
func (r *rig) run(tb testing.TB, e *entrant, count int, output *driver.Buffer) time.Duration {
	p := e.problem
	args, paramWords := p.arguments(e.lang, addresses{r.inputs, output.Addr})
	took, err := e.kernel.Time(driver.Launch{Grid: p.grid, Block: p.block, ParamWords: paramWords, Cooperative: p.cooperative}, count, args...)
	if err != nil {
		tb.Fatalf("%s: %v", p.name, err)
	}
	return took
}

// enter loads the twin and then each variant, and checks each variant's results against the twin's.
func (r *rig) enter(tb testing.TB, p problem, m mode) []*entrant {
	compute := func(column string, output *driver.Buffer) *entrant {
		e := r.load(tb, p, m, column)
		testenv.Check(tb, output.Zero())
		r.run(tb, e, 2, output) // a kernel that adds to its output must have something to add to
		return e
	}
	row := []*entrant{compute(twin, r.want)}
	for _, name := range r.variants {
		row = append(row, compute(name, r.got))
		r.check(tb, p, m.name+" "+name)
	}
	return row
}

func (r *rig) check(tb testing.TB, p problem, build string) {
	testenv.Check(tb, r.verdict.Zero())
	testenv.Check(tb, r.compare.Run(driver.Launch{Grid: dim(1024, 1), Block: dim(256, 1)},
		r.got.Addr, r.want.Addr, uint64(p.outputs), uint64(p.kind), uint64(math.Float32bits(p.tolerance)), r.verdict.Addr))
	verdict, err := driver.Download[uint32](r.verdict)
	testenv.Check(tb, err)
	wrong, last, nonzero := int(verdict[0]), verdict[1], int(verdict[2])
	if nonzero < p.outputs/2 {
		tb.Errorf("%s: the twin wrote only %d of %d outputs", p.name, nonzero, p.outputs)
	}
	if float64(wrong) > p.strays*float64(p.outputs) {
		got, want := wordAt(tb, *r.got, last), wordAt(tb, *r.want, last)
		tb.Errorf("%s, %s: %d of %d outputs differ from the twin's; output %d is %#x (%g), want %#x (%g)",
			p.name, build, wrong, p.outputs, last, got, math.Float32frombits(got), want, math.Float32frombits(want))
	}
}

func wordAt(tb testing.TB, b driver.Buffer, index uint32) uint32 {
	b.Addr, b.Size = b.Addr+4*uint64(index), 4
	word, err := driver.Download[uint32](&b)
	testenv.Check(tb, err)
	return word[0]
}
