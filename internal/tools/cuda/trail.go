package cuda

import (
	"os"
	"path/filepath"
	"slices"
)

// A Trail is the way that Find went. Its result changes only if one of these does.
type Trail struct {
	// Variables are those that the search read.
	Variables []string
	// Found is the folder or program that led to the toolkit, with its links unresolved.
	Found string
	// Passed are the folders that hold no toolkit, but where one might be preferred.
	Passed []string
}

// FindTrail repeats the search of Find, for a build system that must know when to link again.
func FindTrail(cudaPath string) Trail {
	if cudaPath != "" {
		return Trail{Found: cudaPath}
	}
	var trail Trail
	from := ""
	for root, source := range candidates() {
		if open(root, source) != nil {
			trail.Found, from = root, source
			break
		}
		trail.Passed = append(trail.Passed, root)
	}
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH", "PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"} {
		if trail.Variables = append(trail.Variables, name); name == from {
			break
		}
	}
	if slices.Contains(trail.Variables, "PATH") {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if filepath.IsAbs(dir) && filepath.Base(dir) == "bin" && !isFile(filepath.Join(dir, executable("ptxas"))) {
				trail.Passed = append(trail.Passed, filepath.Dir(dir))
			}
		}
	}
	if from == "PATH" {
		trail.Found = programOnPath(trail.Found)
	}
	return trail
}

// programOnPath returns the ptxas or nvcc on PATH that is, or links to, that of a toolkit.
func programOnPath(root string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range []string{"ptxas", "nvcc"} {
			path := filepath.Join(dir, executable(name))
			if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Dir(filepath.Dir(target)) == root {
				return path
			}
		}
	}
	return root
}
