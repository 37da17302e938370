package ptx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Version is a release of the PTX language.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor))
}

func newer(v, w Version) Version {
	if v.Compare(w) < 0 {
		return w
	}
	return v
}

func parseVersion(s string) (Version, bool) {
	before, after, _ := strings.Cut(s, ".")
	major, errMajor := strconv.ParseUint(before, 10, 16)
	minor, errMinor := strconv.ParseUint(after, 10, 16)
	return Version{int(major), int(minor)}, errMajor == nil && errMinor == nil
}

// An arch is a target such as sm_90a. The suffix "a" ties code to that very
// architecture, and "f" to its family.
type arch struct {
	number int
	suffix string
}

func parseArch(target string) (arch, bool) {
	rest, ok := strings.CutPrefix(target, "sm_")
	if !ok {
		rest, ok = strings.CutPrefix(target, "compute_")
	}
	digits := strings.TrimRight(rest, "af")
	number, err := strconv.ParseUint(digits, 10, 16)
	if !ok || err != nil || len(rest) > len(digits)+1 {
		return arch{}, false
	}
	return arch{int(number), rest[len(digits):]}, true
}

// fits reports whether ptxas compiles code for a when it is asked for b.
func (a arch) fits(b arch) bool {
	switch {
	case a.number > b.number:
		return false
	case a.suffix == "a":
		return b.suffix == "a" && a.gpu() == b.gpu()
	case a.suffix == "f":
		return a.gpu()/10 == b.gpu()/10
	}
	return true
}

// gpu returns the number as PTX 9.0 has it. There sm_101 became sm_110, and it
// never was of sm_100's family.
func (a arch) gpu() int {
	if a.number == 101 {
		return 110
	}
	return a.number
}

// MinVersion returns the first version of PTX that has the given target, and
// whether the target is a known one.
func MinVersion(target string) (Version, bool) {
	for _, row := range [...]struct {
		version Version
		targets string
	}{
		{Version{2, 0}, "20 21"},
		{Version{3, 0}, "30"},
		{Version{3, 1}, "35"},
		{Version{4, 0}, "32 50"},
		{Version{4, 1}, "37 52"},
		{Version{4, 2}, "53"},
		{Version{5, 0}, "60 61 62"},
		{Version{6, 0}, "70"},
		{Version{6, 1}, "72"},
		{Version{6, 3}, "75"},
		{Version{7, 0}, "80"},
		{Version{7, 1}, "86"},
		{Version{7, 4}, "87"},
		{Version{7, 8}, "89 90"},
		{Version{8, 0}, "90a"},
		{Version{8, 6}, "100 100a 101 101a"},
		{Version{8, 7}, "120 120a"},
		{Version{8, 8}, "100f 101f 103 103a 103f 120f 121 121a 121f"},
		{Version{9, 0}, "88 110 110a 110f"},
	} {
		for name := range strings.FieldsSeq(row.targets) {
			if target == "sm_"+name || target == "compute_"+name {
				return row.version, true
			}
		}
	}
	return Version{}, false
}

// DriverSupplies reports whether the driver defines name when it loads a module,
// so that a linked module may leave it undefined.
func DriverSupplies(name string) bool {
	switch name {
	case "vprintf", "malloc", "free", "__assertfail":
		return true
	}
	// The device runtime's system calls, such as cnpLaunchDevice.
	call, ok := strings.CutPrefix(name, "cnp")
	return ok && call != "" && 'A' <= call[0] && call[0] <= 'Z' || strings.HasPrefix(name, "__cuda_syscall")
}
