package link

import (
	"strconv"
	"strings"
)

// Versions of PTX, as LLVM's features number them.
const (
	ptxForDebugInfo = 70
	// Rust's packed statics can hold pointers, which PTX 7.1 was the first to initialise.
	ptxByDefault = 71
)

// features returns LLVM's target features: the user's, with one version of PTX
// that suits the architecture and the modules.
func (p *program) features() string {
	features, version := splitFeatures(strings.Join(p.Features, ","))
	if version == 0 {
		version = ptxByDefault
		for _, m := range p.linked {
			if m.bitcode != nil {
				_, own := m.bitcode.Target()
				_, needed := splitFeatures(own)
				version = max(version, needed)
			}
		}
	}
	if p.debug {
		version = max(version, ptxForDebugInfo)
	}
	least := p.arch.MinPTX()
	return strings.Join(append(features, "+ptx"+strconv.Itoa(max(version, 10*least.Major+least.Minor))), ",")
}

// splitFeatures takes the versions of PTX out of a list of features, and the
// architectures too, since they would override the one being linked for.
func splitFeatures(list string) (others []string, ptxVersion int) {
	for feature := range strings.SplitSeq(list, ",") {
		if n, err := strconv.Atoi(strings.TrimPrefix(feature, "+ptx")); err == nil {
			ptxVersion = max(ptxVersion, n)
		} else if feature != "" && !strings.HasPrefix(feature[1:], "sm_") && !strings.HasPrefix(feature, "-ptx") {
			others = append(others, feature)
		}
	}
	return others, ptxVersion
}
