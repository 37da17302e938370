package prune

import (
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/target"
)

// choose returns the entries of one source that the GPUs need. Each GPU gets the
// machine code that a driver would pick, and the same of the kinds that only a
// link reads. It gets PTX if it has no machine code, or if it is named as compute_NN.
func choose(entries []*fatbin.Entry, gpus []target.Arch) (kept []*fatbin.Entry) {
	for _, gpu := range gpus {
		var cubins []*fatbin.Entry
		if !gpu.Virtual {
			cubins = best(entries, fatbin.Cubin, gpu, target.Arch.CubinRunsOn)
		}
		if cubins == nil {
			kept = append(kept, best(entries, fatbin.PTX, gpu, target.Arch.PTXRunsOn)...)
		}
		kept = slices.Concat(kept, cubins, best(entries, fatbin.LTO, gpu, target.Arch.PTXRunsOn), best(entries, fatbin.Bitcode, gpu, target.Arch.PTXRunsOn))
	}
	return kept
}

// best returns the entries of a kind for the latest architecture that runs on gpu, such as sm_90 and sm_90a.
func best(entries []*fatbin.Entry, kind fatbin.Kind, gpu target.Arch, runsOn func(code, gpu target.Arch) bool) (found []*fatbin.Entry) {
	latest := 0
	for _, e := range entries {
		arch, ok := target.ScanArch(e.Arch)
		if !ok || e.Kind != kind || !runsOn(arch, gpu) || arch.SM < latest {
			continue
		}
		if arch.SM > latest {
			latest, found = arch.SM, nil
		}
		found = append(found, e)
	}
	return found
}

// sources groups a section's containers by the file that they were compiled from.
// clang's new driver makes one for each architecture, and a repeat starts the next file.
func sources(containers []fatbin.Fatbin) (groups [][]fatbin.Fatbin) {
	var seen []string
	for _, f := range containers {
		if f.Section != fatbin.OffloadSection || groups == nil || slices.Contains(seen, f.Entries[0].Arch) {
			groups, seen = append(groups, nil), nil
		}
		if groups[len(groups)-1] = append(groups[len(groups)-1], f); len(f.Entries) > 0 {
			seen = append(seen, f.Entries[0].Arch)
		}
	}
	return groups
}
