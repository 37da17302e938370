package kernels

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// The grid, as the harness has it.
const (
	blockSize = 64
	threads   = 16 * blockSize
	// sharedBytes is the dynamic shared memory, which generated programs use.
	sharedBytes = 4096
)

// Results are what a program computed on the CPU.
type Results struct {
	cases   []byte
	kernels []*kernelResults // in the order they run
}

type kernelResults struct {
	name string
	rows [threads][]value
}

// A value is one result, and how closely the GPU must match it.
type value struct {
	bits uint64
	kind string // "Int", "F32" or "F64"
	ulps uint64
	line string // of the source, where it was written
}

// RunOnCPU runs a program that was built with the CPU profile.
func RunOnCPU(ctx context.Context, program string) (*Results, error) {
	out, err := toolchain.Output(exec.CommandContext(ctx, program))
	if err != nil {
		return nil, err
	}
	r := &Results{}
	for line := range strings.Lines(out) {
		if err := r.parseLine(strings.Fields(line)); err != nil {
			return nil, fmt.Errorf("%s printed %.80q: %w", program, line, err)
		}
	}
	if r.Count() == 0 {
		return nil, fmt.Errorf("%s computes nothing", program)
	}
	return r, nil
}

func (r *Results) parseLine(fields []string) (err error) {
	switch {
	case len(fields) == 2 && fields[0] == "cases":
		r.cases, err = hex.DecodeString(fields[1])
	case len(fields) == 2 && fields[0] == "kernel":
		r.kernels = append(r.kernels, &kernelResults{name: fields[1]})
	case len(fields) == 5 && len(r.kernels) > 0:
		number := func(field int) uint64 {
			n, parseErr := strconv.ParseUint(fields[field], 10, 64)
			err = errors.Join(err, parseErr)
			return n
		}
		row := &r.kernels[len(r.kernels)-1].rows[number(0)%threads]
		*row = append(*row, value{bits: number(1), kind: fields[2], ulps: number(3), line: fields[4]})
	default:
		err = errors.New("not a line of results")
	}
	return err
}

// Count returns how many values the program computed.
func (r *Results) Count() int {
	count := 0
	for _, k := range r.kernels {
		for _, row := range &k.rows {
			count += len(row)
		}
	}
	return count
}

// Check reports where another run of the same program on the CPU differs from r.
func (r *Results) Check(other *Results) error {
	if len(other.kernels) != len(r.kernels) {
		return fmt.Errorf("%d kernels ran, want %d", len(other.kernels), len(r.kernels))
	}
	width := max(r.width(), other.width())
	var differences []error
	for i, k := range r.kernels {
		got := make([]uint64, width*threads)
		for thread, row := range &other.kernels[i].rows {
			for column, v := range row {
				got[thread*width+column] = v.bits
			}
		}
		differences = append(differences, k.compare(got)...)
	}
	return errors.Join(differences...)
}

// width returns the room for one thread's results. A spare column shows up a
// thread that writes more than it should.
func (r *Results) width() int {
	width := 0
	for _, k := range r.kernels {
		for _, row := range &k.rows {
			width = max(width, len(row)+1)
		}
	}
	return width
}

// run returns what each of the same program's kernels writes. After an error, it has that of those before.
func (r *Results) run(module machine.Module) (outputs [][]uint64, err error) {
	cases, err := machine.Upload(module, r.cases)
	if err != nil {
		return nil, err
	}
	width := r.width()
	results, err := module.Alloc(8 * width * threads)
	if err != nil {
		return nil, err
	}
	launch := driver.Launch{Grid: driver.Dim{X: threads / blockSize}, Block: driver.Dim{X: blockSize}, SharedBytes: sharedBytes}
	for _, k := range r.kernels {
		if err := results.Zero(); err != nil {
			return outputs, err
		}
		if err := module.Run(k.name, launch, cases.Addr, results.Addr, uint64(width)); err != nil {
			return outputs, err
		}
		got, err := machine.Download[uint64](results)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, got)
	}
	return outputs, module.Free()
}

// differences reports where the outputs of a run differ from r, and the error that ended it.
func (r *Results) differences(outputs [][]uint64, ended error) error {
	const most = 12
	var all []error
	for i, got := range outputs {
		all = append(all, r.kernels[i].compare(got)...)
	}
	return errors.Join(errors.Join(all[:min(most, len(all))]...), ended)
}

// with returns r with the values of a whole run, which another must match as closely as it would r's.
func (r *Results) with(outputs [][]uint64) *Results {
	other := &Results{cases: r.cases}
	for i, got := range outputs {
		k := &kernelResults{name: r.kernels[i].name}
		for thread, row := range &r.kernels[i].rows {
			for column, v := range row {
				v.bits = got[thread*len(got)/threads+column]
				k.rows[thread] = append(k.rows[thread], v)
			}
		}
		other.kernels = append(other.kernels, k)
	}
	return other
}

func (r *Results) simulate(ptx []byte) ([][]uint64, error) {
	module, err := machine.Simulated(ptx)
	if err != nil {
		return nil, err
	}
	return r.run(module)
}

// CheckOnSimulator runs the same program's PTX on the simulator, and reports where its results differ from r.
func (r *Results) CheckOnSimulator(ptx []byte) error { return r.differences(r.simulate(ptx)) }

// compare returns the first difference in each column of results.
func (k *kernelResults) compare(got []uint64) []error {
	var differences []error
	width := len(got) / threads
	for column := range width {
		first, count := "", 0
		for thread, row := range &k.rows {
			want := value{kind: "Int", line: "none"}
			if column < len(row) {
				want = row[column]
			}
			if bits := got[thread*width+column]; !want.matches(bits) {
				if count++; count == 1 {
					first = fmt.Sprintf("line %s, thread %d: got %s, want %s", want.line, thread, want.format(bits), want.format(want.bits))
				}
			}
		}
		if count > 0 {
			differences = append(differences, fmt.Errorf("kernel %s, result %d, %s (wrong in %d threads)", k.name, column, first, count))
		}
	}
	return differences
}

func (v value) float(bits uint64) float64 {
	if v.kind == "F32" {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func (v value) format(bits uint64) string {
	if v.kind == "Int" {
		return fmt.Sprintf("%#x", bits)
	}
	return fmt.Sprintf("%g (%#x)", v.float(bits), bits)
}

func (v value) matches(bits uint64) bool {
	if v.kind == "Int" {
		return bits == v.bits
	}
	if got, want := math.IsNaN(v.float(bits)), math.IsNaN(v.float(v.bits)); got || want {
		return got == want
	}
	// Floats of one sign are ordered as their bits are; those of opposite signs are far apart.
	return max(bits, v.bits)-min(bits, v.bits) <= v.ulps
}
