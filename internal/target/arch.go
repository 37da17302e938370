// Package target describes what a link is for: GPU architectures, the versions of
// PTX and CUDA, LLVM's data layout, and the kinds of output.
package target

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
)

// An Arch is a GPU architecture, such as sm_90, sm_90a, sm_100f or compute_90.
// The zero Arch means that none was chosen.
type Arch struct {
	// SM is ten times the major compute capability, plus the minor.
	SM int
	// Suffix is 'a' for the features of this GPU alone, 'f' for those of its
	// family, and 0 for those that every later GPU keeps.
	Suffix byte
	// Virtual marks compute_NN, which stands for PTX rather than machine code.
	Virtual bool
}

// architectures lists the targets of PTX, each with the ISA version that
// introduced it.
var architectures = [...]struct {
	sm     int
	suffix byte
	ptx    PTX
}{
	{20, 0, PTX{2, 0}}, {21, 0, PTX{2, 0}},
	{30, 0, PTX{3, 0}}, {32, 0, PTX{4, 0}}, {35, 0, PTX{3, 1}}, {37, 0, PTX{4, 1}},
	{50, 0, PTX{4, 0}}, {52, 0, PTX{4, 1}}, {53, 0, PTX{4, 2}},
	{60, 0, PTX{5, 0}}, {61, 0, PTX{5, 0}}, {62, 0, PTX{5, 0}},
	{70, 0, PTX{6, 0}}, {72, 0, PTX{6, 1}}, {75, 0, PTX{6, 3}},
	{80, 0, PTX{7, 0}}, {86, 0, PTX{7, 1}}, {87, 0, PTX{7, 4}},
	{88, 0, PTX{9, 0}}, {89, 0, PTX{7, 8}},
	{90, 0, PTX{7, 8}}, {90, 'a', PTX{8, 0}},
	{100, 0, PTX{8, 6}}, {100, 'f', PTX{8, 8}}, {100, 'a', PTX{8, 6}},
	{101, 0, PTX{8, 6}}, {101, 'f', PTX{8, 8}}, {101, 'a', PTX{8, 6}},
	{103, 0, PTX{8, 8}}, {103, 'f', PTX{8, 8}}, {103, 'a', PTX{8, 8}},
	{107, 0, PTX{9, 4}}, {107, 'f', PTX{9, 4}}, {107, 'a', PTX{9, 4}},
	{110, 0, PTX{9, 0}}, {110, 'f', PTX{9, 0}}, {110, 'a', PTX{9, 0}},
	{120, 0, PTX{8, 7}}, {120, 'f', PTX{8, 8}}, {120, 'a', PTX{8, 7}},
	{121, 0, PTX{8, 8}}, {121, 'f', PTX{8, 8}}, {121, 'a', PTX{8, 8}},
}

// Baseline is the first architecture whose atomics have orderings.
var Baseline = Arch{SM: 70}

// Archs returns every known architecture, oldest first.
func Archs() []Arch {
	archs := make([]Arch, len(architectures))
	for i, row := range architectures {
		archs[i] = Arch{SM: row.sm, Suffix: row.suffix}
	}
	return archs
}

// ParseArch parses a user's name for an architecture. One that is not Known is
// for the tools to judge: see cuda.JudgeArch.
func ParseArch(name string) (Arch, error) {
	if arch, ok := ScanArch(name); ok && arch.SM >= architectures[0].sm {
		return arch, nil
	}
	// "90", "9.0", "sm90" and "SM_90" are common slips.
	digits := strings.ReplaceAll(strings.TrimLeft(strings.ToLower(name), "smcopute_- "), ".", "")
	if arch, ok := ScanArch("sm_" + digits); ok && arch.Known() {
		return Arch{}, diag.Usage(fmt.Sprintf("unknown architecture %q", name), "write it as "+arch.String())
	}
	return Arch{}, diag.Usage(fmt.Sprintf("unknown architecture %q", name), "choose one of "+JoinArchs(Archs()))
}

// ScanArch parses a well-formed name, known or not, such as one that a file
// from a later toolkit holds.
func ScanArch(name string) (arch Arch, ok bool) {
	digits, ok := strings.CutPrefix(name, "sm_")
	if !ok {
		digits, arch.Virtual = strings.CutPrefix(name, "compute_")
	}
	if n := len(digits) - 1; n > 0 && (digits[n] == 'a' || digits[n] == 'f') {
		digits, arch.Suffix = digits[:n], digits[n]
	}
	sm, err := strconv.ParseUint(digits, 10, 16)
	arch.SM = int(sm)
	if err != nil || arch.String() != name {
		return Arch{}, false
	}
	return arch, true
}

// JoinArchs lists archs for a message.
func JoinArchs(archs []Arch) string {
	names := make([]string, len(archs))
	for i, arch := range archs {
		names[i] = arch.String()
	}
	return strings.Join(names, ", ")
}

func (a Arch) String() string {
	if a.Virtual {
		return "compute_" + a.Number()
	}
	return "sm_" + a.Number()
}

// Number returns the name without its prefix: "90a" for sm_90a.
func (a Arch) Number() string {
	if a.Suffix == 0 {
		return strconv.Itoa(a.SM)
	}
	return strconv.Itoa(a.SM) + string(rune(a.Suffix))
}

// IsZero reports whether no architecture was chosen.
func (a Arch) IsZero() bool { return a.SM == 0 }

// Known reports whether a is among Archs, as sm_NN or compute_NN.
func (a Arch) Known() bool { return a.MinPTX() != PTX{} }

// Real returns sm_NN for compute_NN.
func (a Arch) Real() Arch { return Arch{SM: a.SM, Suffix: a.Suffix} }

// Compute returns compute_NN for sm_NN.
func (a Arch) Compute() Arch { return Arch{SM: a.SM, Suffix: a.Suffix, Virtual: true} }

// MinPTX returns the first version of the PTX ISA that has a as a target, or
// zero if a is unknown.
func (a Arch) MinPTX() PTX {
	for _, row := range architectures {
		if row.sm == a.SM && row.suffix == a.Suffix {
			return row.ptx
		}
	}
	return PTX{}
}

// Compare orders architectures by age, then from the most portable to the
// least, and machine code before PTX.
func (a Arch) Compare(b Arch) int {
	return cmp.Or(cmp.Compare(a.SM, b.SM), cmp.Compare(a.rank(), b.rank()))
}

func (a Arch) rank() int {
	rank := 2 * strings.IndexByte("\x00fa", a.Suffix)
	if a.Virtual {
		rank++
	}
	return rank
}

// CubinRunsOn reports whether machine code for a runs on gpu, whose suffix
// does not matter. It runs on later GPUs of the same major version only.
func (a Arch) CubinRunsOn(gpu Arch) bool {
	if a.Suffix == 'a' || a.isTegra() || gpu.isTegra() {
		return a.SM == gpu.SM
	}
	return a.SM/10 == gpu.SM/10 && a.SM <= gpu.SM
}

// isTegra reports an embedded GPU, for which NVIDIA promises no binary
// compatibility with its neighbours.
func (a Arch) isTegra() bool {
	switch a.SM {
	case 32, 53, 62, 72, 87, 101:
		return true
	}
	return false
}

// PTXRunsOn reports whether the driver can compile PTX whose target is a for
// gpu, whose suffix does not matter.
func (a Arch) PTXRunsOn(gpu Arch) bool {
	from, to := a.Renamed().SM, gpu.Renamed().SM
	switch {
	case a.SM > gpu.SM:
		return false
	case a.Suffix == 'a':
		return from == to
	case a.Suffix == 'f':
		return from/10 == to/10
	}
	return true
}

// Renamed returns a as CUDA 13 calls it. There sm_101 became sm_110, and it
// never was of sm_100's family.
func (a Arch) Renamed() Arch {
	if a.SM == 101 {
		a.SM = 110
	}
	return a
}

// AssemblesFor reports whether ptxas compiles PTX whose target is a when it is
// asked for machine code for target.
func (a Arch) AssemblesFor(target Arch) bool {
	return a.PTXRunsOn(target) && (a.Suffix != 'a' || target.Suffix == 'a')
}

// Residency returns how many blocks and warps a multiprocessor can hold at once.
// For an architecture that it does not know, it returns the most of any.
func (a Arch) Residency() (blocks, warps int) {
	switch a.SM {
	case 75, 107:
		return 16, 32
	case 86, 87, 88:
		return 16, 48
	case 89, 101, 110, 120, 121:
		return 24, 48
	}
	return 32, 64
}
