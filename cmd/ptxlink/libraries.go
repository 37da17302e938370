package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/link"
)

// nvccLibraryPaths returns the folders that nvcc's device link searches after those of -L:
// those in LIBRARIES, the toolkit's own, and those that nvlink adds.
func nvccLibraryPaths(cudaPath string) (dirs []string) {
	words, _ := splitOptions(os.Getenv("LIBRARIES"))
	line, _ := translateNVCC(words, linkFlagSet(), readArguments) // what is not -L is the host linker's
	for _, item := range line.items {
		if item.name == "library-path" {
			dirs = append(dirs, item.value)
		}
	}
	if runtime := cuda.NewFinder(cudaPath).Library(provide.RuntimeLibrary); runtime != "" {
		dirs = append(dirs, filepath.Join(filepath.Dir(runtime), "stubs"), filepath.Dir(runtime))
	}
	return append(dirs, nvlinkLibraryPaths()...)
}

// searchAsNVCC adds the libraries and the folders that nvcc's device link would have beyond those of -l and -L.
func (f *linkFlags) searchAsNVCC() {
	var rest []string
	for args := f.NvlinkArgs; len(args) > 0; args = args[1:] {
		flag, value := args[0][:min(2, len(args[0]))], args[0][min(2, len(args[0])):]
		if flag != "-l" && flag != "-L" || value != "" && lookUpNvlink(args[0]).role != notNvlink {
			rest = append(rest, args[0])
			continue
		} else if value == "" && len(args) > 1 {
			value, args = args[1], args[1:]
		}
		if flag == "-l" {
			f.Inputs = append(f.Inputs, link.Input{Path: value, Library: true})
		} else {
			f.LibraryPaths = append(f.LibraryPaths, value)
		}
	}
	if f.NvlinkArgs = rest; slices.ContainsFunc(f.Inputs, func(in link.Input) bool { return in.Library }) {
		f.LibraryPaths = append(f.LibraryPaths, nvccLibraryPaths(f.CUDAPath)...)
	}
}

func nvlinkLibraryPaths() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("LIBRARY_PATH")), func(dir string) bool { return dir == "" })
}

// isShared reports whether nvlink would pass over an input, as one that the host linker takes from a shared library.
// nvlink looks in every folder for libNAME.so before it looks for libNAME.a.
func isShared(in link.Input, dirs []string) bool {
	if !in.Library {
		return filepath.Ext(in.Path) == ".so" // which may be a linker script
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "lib"+in.Path+".so"))
		return err == nil
	})
}
