package cuda

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// StandInMark is a line of every script that ptxlink setup writes.
const StandInMark = "# Written by ptxlink setup."

// ViewLink is the link, in a view of a toolkit, to the toolkit itself.
const ViewLink = ".ptxlink-toolkit"

// IsStandIn reports whether the program at path is ptxlink under another name.
func IsStandIn(path string) bool {
	if self, err := os.Executable(); err == nil {
		own, ownErr := os.Stat(self)
		if other, err := os.Stat(path); err == nil && ownErr == nil && os.SameFile(own, other) {
			return true
		}
	}
	return bytes.Contains(readHead(path), []byte("\n"+StandInMark))
}

// IsGenuine reports whether path is one of a toolkit's own programs, and no wrapper of one.
func IsGenuine(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && filepath.Base(resolved) == filepath.Base(path) &&
		isFile(filepath.Join(filepath.Dir(resolved), "nvcc.profile")) && bytes.HasPrefix(readHead(resolved), []byte("\x7fELF"))
}

// FindReal returns NVIDIA's program of that name, or a wrapper of it, for a stand-in: the one that PATH would
// otherwise have given, else a toolkit's. lastResort comes before those that nobody named. It returns "" if
// there is none, or only those that were tried.
func FindReal(name, lastResort string, tried []string) string {
	if path := FindOnPath(name, tried); path != "" {
		return path
	}
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), lastResort}
	for root := range candidates() {
		roots = append(roots, root)
	}
	for _, root := range slices.DeleteFunc(roots, func(root string) bool { return root == "" }) {
		if t := open(root, ""); t != nil {
			if path, err := t.Tool(name); err == nil && isUsable(path, tried) {
				return path
			}
		}
	}
	return ""
}

// FindOnPath returns the first program of that name on PATH that is no stand-in and has not been tried, or "".
func FindOnPath(name string, tried []string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(dir, executable(name)); filepath.IsAbs(dir) && isUsable(path, tried) {
			return path
		}
	}
	return ""
}

func isUsable(path string, tried []string) bool {
	return canRun(path) && !slices.Contains(tried, path) && !IsStandIn(path)
}

// IsClang reports whether name is that of clang's driver, such as clang++ or clang-22.
func IsClang(name string) bool {
	name, version, _ := strings.Cut(name, "-")
	return (name == "clang" || name == "clang++") && strings.Trim(version, "0123456789.") == ""
}

// canRun is a shell's test of a file on PATH.
func canRun(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// RootOf returns the folder of the toolkit that a program is a part of, or "" if it is of none.
func RootOf(program string) string {
	path, err := filepath.EvalSymlinks(program)
	if err == nil { // a wrapper may lie among links to the toolkit's programs
		path, err = filepath.EvalSymlinks(filepath.Join(filepath.Dir(path), executable("ptxas")))
	}
	if err != nil {
		return ""
	} else if t := open(filepath.Dir(filepath.Dir(path)), ""); t != nil {
		return t.Root
	}
	return ""
}
