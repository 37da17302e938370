package codegen

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// Floors under the version of PTX.
var (
	ptxForDebugInfo = target.PTX{Major: 7}
	// Rust's packed statics can hold pointers, which PTX 7.1 was the first to initialise.
	ptxByDefault = target.PTX{Major: 7, Minor: 1}
)

// leastPTX returns the version of PTX to try first. The user's is a floor. A
// module's own is no guide, since clang writes the newest that it knows.
func (c *compiler) leastPTX() target.PTX {
	_, version := splitFeatures(c.Features)
	if version = cmp.Or(version, ptxByDefault); c.DebugInfo != llvmir.NoDebug {
		version = target.Newer(version, ptxForDebugInfo)
	}
	return target.Newer(version, c.archPTX())
}

// archPTX returns the first version that has the architecture. If our table
// lacks that, LLVM's newest is the best guess.
func (c *compiler) archPTX() target.PTX {
	return cmp.Or(target.CPUFor(c.engine.Version, c.Arch).MinPTX(), c.versions[len(c.versions)-1])
}

// features returns LLVM's target features: the user's, with one version of PTX.
func (c *compiler) features(version target.PTX) string {
	features, _ := splitFeatures(c.Features)
	return strings.Join(append(features, target.Feature(version)), ",")
}

// splitFeatures takes the versions of PTX out of lists of features, and the
// architectures too, since they would override the one being linked for.
func splitFeatures(lists []string) (others []string, version target.PTX) {
	for feature := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if n, err := strconv.Atoi(strings.TrimPrefix(feature, "+ptx")); err == nil {
			version = target.Newer(version, target.DecodePTX(n))
		} else if feature != "" && !strings.HasPrefix(feature[1:], "sm_") && !strings.HasPrefix(feature, "-ptx") {
			others = append(others, feature)
		}
	}
	return others, version
}

// findVersion looks for the oldest version of PTX for which LLVM compiles the
// program, which it has failed to do for one. Only LLVM knows what each of its
// intrinsics needs, and all that it says is that it cannot select one.
func (c *compiler) findVersion(ctx context.Context, units []*plan.Unit, failed target.PTX, failure error) (best []Unit, err error) {
	attempt := func(version target.PTX) ([]Unit, error) {
		c.log.Say(fmt.Sprintf("%s: trying PTX %s", c.Arch, version))
		again := *c
		engine, err := llvm.Start(c.Engines.config(c.newestBitcode())) // a failure may have ended the last
		if err != nil {
			return nil, err
		}
		defer engine.Close()
		again.engine = engine
		return again.compileAll(ctx, units, version)
	}
	// It may have failed for another architecture's sake, so it is among them.
	later := slices.DeleteFunc(slices.Clone(c.versions), func(v target.PTX) bool { return v.Compare(failed) < 0 })
	if len(later) == 0 {
		return nil, failure
	}
	if best, err = attempt(later[len(later)-1]); isFailure(err) {
		// PTX 6.4 took away the forms of shfl and vote that have no .sync.
		if _, floor := splitFeatures(c.Features); floor == (target.PTX{}) && c.archPTX().Compare(target.PTX{Major: 6, Minor: 4}) < 0 && c.DebugInfo == llvmir.NoDebug {
			if best, oldErr := attempt(target.Newer(c.archPTX(), c.versions[0])); oldErr == nil {
				return best, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	sort.Search(len(later)-1, func(i int) bool {
		if err != nil {
			return true
		}
		results, refusal := attempt(later[i])
		if refusal == nil {
			best = results
		} else if !isFailure(refusal) {
			err = refusal // to go on would ask the driver for a later version than the program needs
		}
		return refusal == nil
	})
	return best, cmp.Or(ctx.Err(), err)
}
