package target

import (
	"cmp"
	"strconv"
	"strings"
)

// A PTX is a version of the PTX language. Package ptx exports it, so each of its
// methods is public API.
type PTX struct{ Major, Minor int }

// ParsePTX reads the operand of a .version directive.
func ParsePTX(s string) (PTX, bool) {
	before, after, _ := strings.Cut(s, ".")
	major, errMajor := strconv.ParseUint(before, 10, 16)
	minor, errMinor := strconv.ParseUint(after, 10, 16)
	if errMajor != nil || errMinor != nil {
		return PTX{}, false
	}
	return PTX{int(major), int(minor)}, true
}

// DecodePTX reads a version as LLVM numbers it: 78 is 7.8.
func DecodePTX(n int) PTX { return PTX{n / 10, n % 10} }

func (v PTX) String() string { return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v PTX) Compare(w PTX) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor))
}

// Newer returns the later of two versions.
func Newer(v, w PTX) PTX {
	if v.Compare(w) < 0 {
		return w
	}
	return v
}

// A CUDA is a release of the toolkit, or the newest that a driver supports. Zero means unknown.
type CUDA struct{ Major, Minor int }

// ParseCUDA reads the first two numbers of a text such as "13.0.88".
func ParseCUDA(s string) (CUDA, bool) {
	major, rest, _ := strings.Cut(s, ".")
	minor := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	v, ok := ParsePTX(major + "." + minor)
	return CUDA(v), ok
}

// DecodeCUDA reads a release as CUDA_VERSION and cuDriverGetVersion number it: 12080 is 12.8.
func DecodeCUDA(n int) CUDA { return CUDA{n / 1000, n % 1000 / 10} }

func (v CUDA) String() string { return PTX(v).String() }

// IsZero reports whether v is unknown.
func (v CUDA) IsZero() bool { return v == CUDA{} }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v CUDA) Compare(w CUDA) int { return PTX(v).Compare(PTX(w)) }

// MaxPTX returns the newest PTX that the tools and the driver of a CUDA release read.
func MaxPTX(release CUDA) PTX {
	switch {
	case release.Major < 9:
		return PTX{5, 0}
	case release.Major == 9:
		return PTX{6, release.Minor}
	case release.Major == 10:
		return PTX{6, release.Minor + 3}
	case release.Major == 12 && release.Minor >= 6: // 12.6 brought no new PTX
		return PTX{8, release.Minor - 1}
	}
	return PTX{release.Major - 4, release.Minor}
}

// ReleaseFor returns the first CUDA release that reads a version of PTX.
func ReleaseFor(ptx PTX) CUDA {
	switch {
	case ptx.Major < 6:
		return CUDA{8, 0}
	case ptx.Major == 6 && ptx.Minor < 3:
		return CUDA{9, ptx.Minor}
	case ptx.Major == 6:
		return CUDA{10, ptx.Minor - 3}
	case ptx.Major == 8 && ptx.Minor >= 6:
		return CUDA{12, ptx.Minor + 1}
	}
	return CUDA{ptx.Major + 4, ptx.Minor}
}
