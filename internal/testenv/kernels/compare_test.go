package kernels

import (
	"math"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestMatches(t *testing.T) {
	bits := math.Float64bits
	for _, c := range []struct {
		name  string
		value value
		got   uint64
		want  bool
	}{
		{"within tolerance", value{bits: bits(1), kind: "F64", ulps: 2}, bits(1) - 2, true},
		{"beyond tolerance", value{bits: bits(1), kind: "F64", ulps: 2}, bits(1) + 3, false},
		{"the other zero", value{kind: "F64", ulps: 4}, 1 << 63, false},
		{"another NaN", value{bits: 0x7fc00000, kind: "F32"}, 0xffffffff, true},
		{"NaN for infinity", value{bits: 0x7f800000, kind: "F32", ulps: 4}, 0x7f800001, false},
		{"integers that look like NaNs", value{bits: math.MaxUint64, kind: "Int"}, math.MaxUint64 - 1, false},
	} {
		if got := c.value.matches(c.got); got != c.want {
			t.Errorf("%s: matches = %t", c.name, got)
		}
	}
}

func TestCompareFindsWrongAndExtraResults(t *testing.T) {
	k := &kernelResults{name: "k"}
	k.rows[1] = []value{{bits: 7, kind: "Int", line: "12"}}
	got := make([]uint64, 2*threads)
	got[2] = 7
	if differences := k.compare(got); len(differences) > 0 {
		t.Fatal(differences)
	}
	got[2], got[3] = 8, 1
	differences := k.compare(got)
	if len(differences) != 2 || !strings.Contains(differences[0].Error(), "line 12, thread 1: got 0x8, want 0x7") {
		t.Errorf("differences: %v", differences)
	}
}

// With no GPU to compare with, this keeps the programs' CPU side working.
func TestProgramsRunOnTheCPU(t *testing.T) {
	testenv.Slow(t)
	programs, err := All()
	testenv.Check(t, err)
	for _, p := range programs {
		if p.Generated > 200 {
			continue
		}
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			b, err := p.Build(CPU)
			testenv.Check(t, err)
			results, err := RunOnCPU(t.Context(), b.Path)
			testenv.Check(t, err)
			if results.Count() < threads {
				t.Errorf("only %d results from %d threads", results.Count(), threads)
			}
		})
	}
}

func TestTwoRunsMayAgreeOnAWrongValue(t *testing.T) {
	k := &kernelResults{name: "k"}
	k.rows[1] = []value{{bits: 7, kind: "Int", line: "12"}}
	cpu := &Results{kernels: []*kernelResults{k}}
	run := func(result uint64) [][]uint64 {
		got := make([]uint64, cpu.width()*threads)
		got[cpu.width()] = result
		return [][]uint64{got}
	}
	testenv.Check(t, cpu.with(run(8)).differences(run(8), nil))
	if cpu.differences(run(8), nil) == nil || cpu.with(run(8)).differences(run(7), nil) == nil {
		t.Error("8 passes for 7")
	}
}
