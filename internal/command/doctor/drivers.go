package doctor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// ParseDriver returns a platform with only a driver. It takes either of the numbers
// that nvidia-smi shows: the driver's, as "535" or "535.104.05", or CUDA's, as "12.2".
func ParseDriver(s string) (p Platform, err error) {
	first, _, _ := strings.Cut(strings.TrimLeft(s, "rR"), ".")
	number, _ := strconv.Atoi(first)
	oldest, _ := target.ReleaseOfDriver(target.OldestDriver)
	if release, ok := target.ParseCUDA(s); ok && oldest.Major <= number && number < 100 {
		return Platform{Driver: release}, nil
	}
	if p.Driver, p.OrLater = target.ReleaseOfDriver(number); p.Driver.IsZero() || number >= 1000 {
		return Platform{}, fmt.Errorf("%q is neither a driver version from %d on, such as 535, nor a CUDA version, such as 12.2", s, target.OldestDriver)
	}
	return p, nil
}

// tooOld reports what needs a later driver. One that is past our table is at
// least as able as the last in it, so then there is only a doubt.
func (p Platform) tooOld(what, fix string) Finding {
	if p.OrLater {
		return Finding{Note, what + ", or more: it is later than any that ptxlink knows", "give --driver the CUDA version that nvidia-smi shows"}
	}
	return Finding{Problem, what, fix}
}
