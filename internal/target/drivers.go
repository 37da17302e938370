package target

import "fmt"

// branches lists the driver branch that came with each CUDA release.
var branches = [...]struct{ branch, major, minor int }{
	{384, 9, 0}, {390, 9, 1}, {396, 9, 2},
	{410, 10, 0}, {418, 10, 1}, {440, 10, 2},
	{450, 11, 0}, {455, 11, 1}, {460, 11, 2}, {465, 11, 3}, {470, 11, 4},
	{495, 11, 5}, {510, 11, 6}, {515, 11, 7}, {520, 11, 8},
	{525, 12, 0}, {530, 12, 1}, {535, 12, 2}, {545, 12, 3}, {550, 12, 4},
	{555, 12, 5}, {560, 12, 6}, {565, 12, 7}, {570, 12, 8}, {575, 12, 9},
	{580, 13, 0}, {590, 13, 1}, {595, 13, 2}, {610, 13, 3}, {615, 13, 4}, {620, 13, 5},
}

// OldestDriver is the first branch that ReleaseOfDriver knows.
const OldestDriver = 384

// ReleaseOfDriver returns the CUDA release that a branch of the driver supports.
// If the branch is later than any known, it may support later releases too.
func ReleaseOfDriver(branch int) (release CUDA, orLater bool) {
	for _, b := range branches {
		if b.branch <= branch {
			release = CUDA{b.major, b.minor}
		}
	}
	return release, branch > branches[len(branches)-1].branch
}

// DriverFor names the oldest driver that supports a CUDA release.
func DriverFor(release CUDA) string {
	for _, b := range branches {
		if (CUDA{Major: b.major, Minor: b.minor}).Compare(release) >= 0 {
			return fmt.Sprintf("driver %d (CUDA %d.%d)", b.branch, b.major, b.minor)
		}
	}
	return "a driver for CUDA " + release.String()
}
