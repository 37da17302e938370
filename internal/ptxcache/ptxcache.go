// Package ptxcache compiles CUDA C++ to PTX, and keeps the result in the user's
// cache folder. A compile takes seconds, and a link milliseconds.
package ptxcache

import (
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"

	"github.com/ptxlink/ptxlink/internal/cuda"
	"github.com/ptxlink/ptxlink/internal/tool"
	"github.com/ptxlink/ptxlink/ptx"
)

// A Job is a source, and what to compile it with.
type Job struct {
	Name    string // a plain word, for files and messages
	Source  []byte
	Arch    cuda.Arch
	Toolkit *cuda.Toolkit
}

// Compile returns PTX that holds the source's external functions and what they
// reach. A dry run returns nil, unless the cache has the answer.
func Compile(ctx context.Context, r *tool.Runner, job Job) ([]byte, error) {
	build := func() ([]byte, error) {
		text, err := job.Toolkit.Compile(ctx, r, job.Arch, job.Name+".cu", job.Source)
		if err != nil || r.DryRun {
			return nil, err
		}
		return prune(job.Name, text)
	}
	dir := Dir()
	if dir == "" {
		return build()
	}
	e := entry(filepath.Join(dir, job.fileName()))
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
	h.Write(job.Source)
	fmt.Fprintf(h, "\x00%s\x00%s", os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS"))
	if job.Toolkit.Version.IsZero() {
		fmt.Fprintf(h, "\x00%s", job.Toolkit.Root)
	}
	return fmt.Sprintf("%s-cuda%s-%s-%016x.ptx", job.Name, job.Toolkit.Version, job.Arch, h.Sum64())
}

// prune drops the variables that the C++ library's headers leave behind. Their
// names hold a process ID, and would make each compile's output differ.
func prune(name string, text []byte) ([]byte, error) {
	module, err := ptx.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the compiler's PTX for %s: %w", name, err)
	}
	var roots []string
	for _, symbol := range module.Symbols {
		if symbol.Kind == ptx.Function && symbol.Defined && symbol.Linkage != ptx.Private {
			roots = append(roots, symbol.Name)
		}
	}
	pruned, err := ptx.Link([]ptx.Input{{Name: name, Module: module}}, ptx.LinkOptions{Roots: roots})
	if err != nil {
		return nil, err
	}
	return pruned.Bytes(), nil
}
