package setup

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// hooksName is the folder of the programs that clang is pointed at. clang wants them in a bin, as a toolkit has them.
const hooksName = "clang-hooks"

var hooks = [...]string{"nvlink", "ptxas"}

// findClangs returns the names under which clang is on PATH, and that are free in dir.
// A stand-in for one that is not installed would make builds choose it.
func findClangs(dir string) (names []string) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(folder) // PATH may name folders that are not there
		for _, entry := range entries {
			if name := entry.Name(); cuda.IsClang(name) && cuda.FindOnPath(name, nil) != "" && othersFiles(dir, name) == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// writeClangs writes a stand-in for each, and their hooks. It removes the stand-in for a clang that has gone.
func (w *writer) writeClangs(dir string) (written []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); cuda.IsClang(entry.Name()) && !slices.Contains(w.clangs, entry.Name()) && cuda.IsStandIn(path) {
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	if len(w.clangs) == 0 {
		return nil, nil
	}
	hooksDir, err := filepath.Abs(filepath.Join(dir, hooksName))
	if err == nil {
		err = os.MkdirAll(filepath.Join(hooksDir, "bin"), 0o777)
	}
	for _, name := range hooks {
		if err == nil {
			err = w.writeStandIn(filepath.Join(hooksDir, "bin"), name, w.CUDAPath != "", "--hook")
		}
	}
	for _, name := range w.clangs {
		if err == nil {
			err = w.writeStandIn(dir, name, w.CUDAPath != "", "--hooks="+hooksDir)
			written = append(written, filepath.Join(dir, name))
		}
	}
	return written, err
}
