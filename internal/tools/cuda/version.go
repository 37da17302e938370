package cuda

import (
	"cmp"
	"strconv"
	"strings"
)

// A Version numbers a CUDA release or a PTX ISA. Zero means unknown.
type Version struct {
	Major, Minor int
}

// ParseVersion reads the first two numbers of a text such as "13.0.88".
func ParseVersion(s string) (Version, bool) {
	first, rest, _ := strings.Cut(s, ".")
	second := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	major, err1 := strconv.ParseUint(first, 10, 16)
	minor, err2 := strconv.ParseUint(second, 10, 16)
	if err1 != nil || err2 != nil {
		return Version{}, false
	}
	return Version{int(major), int(minor)}, true
}

// DecodeVersion reads a release in the form of CUDA_VERSION and
// cuDriverGetVersion: 12080 is 12.8.
func DecodeVersion(n int) Version { return Version{n / 1000, n % 1000 / 10} }

func (v Version) String() string { return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) }

// IsZero reports whether v is unknown.
func (v Version) IsZero() bool { return v == Version{} }

// Compare returns -1, 0 or 1 as v is older than w, the same, or newer.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor))
}

// MaxPTX returns the newest PTX ISA that the tools and the driver of a CUDA
// release read.
func MaxPTX(release Version) Version {
	switch {
	case release.Major < 9:
		return Version{5, 0}
	case release.Major == 9:
		return Version{6, release.Minor}
	case release.Major == 10:
		return Version{6, release.Minor + 3}
	case release.Major == 12 && release.Minor >= 6: // 12.6 brought no new ISA
		return Version{8, release.Minor - 1}
	}
	return Version{release.Major - 4, release.Minor}
}

// ReleaseFor returns the first CUDA release that reads a PTX ISA.
func ReleaseFor(ptx Version) Version {
	switch {
	case ptx.Major < 6:
		return Version{8, 0}
	case ptx.Major == 6 && ptx.Minor < 3:
		return Version{9, ptx.Minor}
	case ptx.Major == 6:
		return Version{10, ptx.Minor - 3}
	case ptx.Major == 8 && ptx.Minor >= 6:
		return Version{12, ptx.Minor + 1}
	}
	return Version{ptx.Major + 4, ptx.Minor}
}
