package doctor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// branches lists the driver branch that came with each CUDA release.
var branches = [...]struct{ branch, major, minor int }{
	{384, 9, 0}, {390, 9, 1}, {396, 9, 2},
	{410, 10, 0}, {418, 10, 1}, {440, 10, 2},
	{450, 11, 0}, {455, 11, 1}, {460, 11, 2}, {465, 11, 3}, {470, 11, 4},
	{495, 11, 5}, {510, 11, 6}, {515, 11, 7}, {520, 11, 8},
	{525, 12, 0}, {530, 12, 1}, {535, 12, 2}, {545, 12, 3}, {550, 12, 4},
	{555, 12, 5}, {560, 12, 6}, {565, 12, 7}, {570, 12, 8}, {575, 12, 9},
	{580, 13, 0}, {590, 13, 1},
}

// ParseDriver returns the CUDA release that a driver supports. It takes either
// of the numbers that nvidia-smi shows: the driver's, as "535" or "535.104.05",
// or CUDA's, as "12.2".
func ParseDriver(s string) (target.CUDA, error) {
	first, _, _ := strings.Cut(strings.TrimLeft(s, "rR"), ".")
	number, _ := strconv.Atoi(first)
	if release, ok := target.ParseCUDA(s); ok && branches[0].major <= number && number < 100 {
		return release, nil
	}
	var release target.CUDA
	for _, b := range branches {
		if b.branch <= number && number < 1000 {
			release = target.CUDA{Major: b.major, Minor: b.minor}
		}
	}
	if release.IsZero() {
		return release, fmt.Errorf("%q is neither a driver version from %d on, such as 535, nor a CUDA version, such as 12.2", s, branches[0].branch)
	}
	return release, nil
}

// driverFor names the oldest driver that supports a CUDA release.
func driverFor(release target.CUDA) string {
	for _, b := range branches {
		if (target.CUDA{Major: b.major, Minor: b.minor}).Compare(release) >= 0 {
			return fmt.Sprintf("driver %d (CUDA %d.%d)", b.branch, b.major, b.minor)
		}
	}
	return "a driver for CUDA " + release.String()
}
