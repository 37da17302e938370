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
