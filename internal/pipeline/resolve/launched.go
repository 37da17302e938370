package resolve

import (
	"index/suffixarray"
	"slices"
	"sort"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

// nvcc lists in each object the kernels that its host code names, as patterns such as _Z4wave*. If every input has
// such a list, nvlink keeps only those kernels and what they reach. It is given cubins by us, which have no
// list, so it gets the patterns through --kernels-used, and both it and we match them as that flag does.

// Unlaunched says which kernels the link drops.
type Unlaunched struct {
	// Kernels are their names.
	Kernels map[string]bool
	// Others are patterns that match those that host code names, and none of these.
	Others []string
}

// withoutUnlaunched returns the roots that stand for the kernels.
func (r *resolver) withoutUnlaunched(kernels []Place) []Place {
	patterns := r.launchPatterns(kernels)
	if len(patterns) == 0 {
		return kernels
	}
	names := make([]string, len(kernels))
	for i, at := range kernels {
		names[i] = at.Symbol().Name
	}
	matched, useful := matchKernels(names, patterns)
	if len(useful) == 0 {
		return kernels // as nvlink keeps all if none is named
	}
	r.Unlaunched = Unlaunched{Kernels: map[string]bool{}, Others: useful}
	var launched, dropped []Place
	for i, at := range kernels {
		if matched[i] {
			launched = append(launched, at)
		} else {
			r.Unlaunched.Kernels[names[i]], dropped = true, append(dropped, at)
		}
	}
	return append(launched, r.neededByNvlink(dropped)...)
}

// neededByNvlink returns what dropped kernels of machine code reach, in the modules that would otherwise be left out or
// compiled without it. nvlink keeps a function whose address any code takes, even dropped code, and wants all that it calls.
func (r *resolver) neededByNvlink(work []Place) (needed []Place) {
	work = slices.DeleteFunc(work, func(at Place) bool { return at.Module.Machine == nil })
	for seen := map[Place]bool{}; len(work) > 0; work = work[1:] {
		for _, index := range work[0].Symbol().Uses {
			at := r.table.winner(Place{work[0].Module, index})
			if at.Module == nil || seen[at] {
				continue
			}
			if seen[at] = true; at.Module.Machine == nil || at.Module.Lazy {
				needed = append(needed, at)
			} else {
				work = append(work, at)
			}
		}
	}
	return needed
}

// launchPatterns returns none if any kernel may be launched.
func (r *resolver) launchPatterns(kernels []Place) (patterns []string) {
	// A library is for host code that this link does not see.
	if r.Emit != target.ToObject || r.Relocatable || slices.ContainsFunc(r.Modules, r.decidesForItself) {
		return nil
	}
	keepsAll := false
	for i, arg := range r.NvlinkArgs {
		switch flag, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "="); flag {
		case "g", "debug":
			return nil
		case "ignore-host-info":
			keepsAll = true
		case "kernels-used":
			if !joined && i+1 < len(r.NvlinkArgs) {
				value = r.NvlinkArgs[i+1]
			}
			patterns = append(patterns, value)
		}
	}
	if patterns != nil {
		return patterns
	}
	fromHost := map[input.Origin]bool{}
	for _, source := range r.set.Sources {
		fromHost[source.Origin] = source.Host != nil
	}
	if keepsAll || slices.ContainsFunc(kernels, func(at Place) bool { return !fromHost[at.Module.Origin] }) {
		return nil
	}
	for _, h := range r.set.Hosts {
		if !h.ListsLaunches {
			return nil
		}
		patterns = append(patterns, h.Launches...)
	}
	// A name that is kept on request is no pattern of the host's, but nvlink must keep it too.
	patterns = slices.Concat(patterns, r.Exports, r.Require)
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// decidesForItself reports a module with which nvlink would not heed us. It reads
// the lists of objects that have LTO IR, and it keeps everything for a debugger.
func (r *resolver) decidesForItself(m *input.Module) bool {
	return m.Machine != nil && m.Machine.LTO || m.PTX != nil && m.PTX.Debug || m.IsIR() && r.Debug && r.Optimize == target.O0
}

// forgetLaunched takes the kernels that device code has turned out to launch off the list.
func (r *resolver) forgetLaunched() {
	for _, d := range r.Live {
		if d.Kind == input.Kernel {
			delete(r.Unlaunched.Kernels, d.Name)
		}
	}
}

// matchKernels reports which names hold a match for some pattern, in which * is any text, and returns the patterns that have one.
// Programs have thousands of each, so a pattern is tried only on the names that hold its longest piece.
func matchKernels(names, patterns []string) (matched []bool, useful []string) {
	ends := make([]int, len(names))
	var all []byte
	for i, name := range names {
		all = append(append(all, name...), 0)
		ends[i] = len(all)
	}
	index, matched := suffixarray.New(all), make([]bool, len(names))
	for _, pattern := range patterns {
		pieces, isUseful := strings.Split(pattern, "*"), false
		longest := slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) })
		places := index.Lookup([]byte(longest), -1)
		if longest == "" {
			places = append([]int{0}, ends[:max(len(ends)-1, 0)]...)[:len(ends)]
		}
		for _, at := range places {
			if i := sort.SearchInts(ends, at+1); holdsInOrder(names[i], pieces) {
				matched[i], isUseful = true, true
			}
		}
		if isUseful {
			useful = append(useful, pattern)
		}
	}
	return matched, useful
}

func holdsInOrder(name string, pieces []string) (found bool) {
	for _, piece := range pieces {
		if _, name, found = strings.Cut(name, piece); !found {
			return false
		}
	}
	return true
}
