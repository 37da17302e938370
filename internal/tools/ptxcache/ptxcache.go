// Package ptxcache compiles CUDA C++ to PTX, and keeps the result in a
// folder. A compile takes seconds, and a link milliseconds.
package ptxcache

import (
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Job is a source, and what to compile it with.
type Job struct {
	Name    string // a plain word, for files and messages
	Source  []byte
	Arch    target.Arch
	Toolkit *cuda.Toolkit
	// Dir is the cache's folder, or "" for none.
	Dir string
}

// Compile returns the source's external functions. A dry run returns nil,
// unless the cache has the answer.
func Compile(ctx context.Context, r *tool.Runner, job Job) (Library, error) {
	build := func() ([]byte, error) {
		text, err := job.Toolkit.Compile(ctx, r, job.Arch, job.Name+".cu", job.Source)
		if err != nil || r.DryRun {
			return nil, err
		}
		return newLibrary(text)
	}
	if job.Dir == "" {
		return build()
	}
	e := entry(filepath.Join(job.Dir, job.fileName()))
	if !r.DryRun {
		return e.get(ctx, build)
	}
	if text, ok := e.load(); ok {
		return text, nil
	}
	return build()
}

// fileName holds everything that the PTX depends on.
func (job Job) fileName() string {
	h := fnv.New64a()
	h.Write([]byte(marker)) // stands for the layout of a Library
	h.Write(job.Source)
	fmt.Fprintf(h, "\x00%s\x00%s", os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS"))
	if job.Toolkit.Version.IsZero() {
		fmt.Fprintf(h, "\x00%s", job.Toolkit.Root)
	}
	return fmt.Sprintf("%s-cuda%s-%s-%016x.ptx", job.Name, job.Toolkit.Version, job.Arch, h.Sum64())
}

// Files returns those that Compile has left in a folder.
func Files(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read shows none
	for _, entry := range entries {
		if ours, _ := filepath.Match("*-cuda*-sm_*-"+strings.Repeat("[0-9a-f]", 16)+".ptx*", entry.Name()); ours {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
