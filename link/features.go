package link

import (
	"slices"
	"strconv"
	"strings"
)

// Versions of PTX, as LLVM's features number them.
const (
	ptxForDebugInfo = 70
	// Rust's packed statics can hold pointers, which PTX 7.1 was the first to initialise.
	ptxByDefault = 71
)

// leastPTX returns the version of PTX to try first. The user's is a floor. A
// module's own is no guide, since clang writes the newest that it knows.
func (c *compiler) leastPTX() int {
	_, version := splitFeatures(c.Features)
	if version == 0 {
		version = ptxByDefault
	}
	if c.debug {
		version = max(version, ptxForDebugInfo)
	}
	return max(version, c.archPTX())
}

// archPTX returns the first version that has the architecture. If our table
// lacks that, LLVM's newest is the best guess.
func (c *compiler) archPTX() int {
	if least := c.arch.MinPTX(); c.arch.Known() {
		return 10*least.Major + least.Minor
	}
	return slices.Max(c.versions)
}

// features returns LLVM's target features: the user's, with one version of PTX.
func (c *compiler) features(version int) string {
	features, _ := splitFeatures(c.Features)
	return strings.Join(append(features, "+ptx"+strconv.Itoa(version)), ",")
}

// splitFeatures takes the versions of PTX out of lists of features, and the
// architectures too, since they would override the one being linked for.
func splitFeatures(lists []string) (others []string, ptxVersion int) {
	for feature := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if n, err := strconv.Atoi(strings.TrimPrefix(feature, "+ptx")); err == nil {
			ptxVersion = max(ptxVersion, n)
		} else if feature != "" && !strings.HasPrefix(feature[1:], "sm_") && !strings.HasPrefix(feature, "-ptx") {
			others = append(others, feature)
		}
	}
	return others, ptxVersion
}
