// Package llvm finds an LLVM and has it merge, optimise and compile modules.
//
// There are two engines. One loads libLLVM into a worker process; the other
// runs llvm-link, opt and llc. Both take the same Job and decide nothing.
// Either way LLVM runs outside this process, because it answers bad input
// with an abort or a fault, and Go can recover from neither.
package llvm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// MergeTriple is the triple for modules that are to be merged. LLVM's linker sets a declaration
// aside by adding a number to its name, and for NVPTX alone it puts no dot between. There
// v1 can become v14, and a later definition of v14 is then linked to it.
const MergeTriple = "unknown-nvidia-cuda"

// A Job is one run of LLVM: merge, internalize, optimise, emit.
type Job struct {
	// Name is the stem of the job's temporary files.
	Name string
	// Modules are bitcode or text. No two define one name, and all their
	// definitions are merged, available_externally ones too.
	Modules [][]byte
	// Verified is set if the one module is as LLVM wrote it, and is only to be compiled.
	Verified bool
	// SharesTypes lets the modules share the descriptions of types that have one identifier.
	SharesTypes bool
	// Keep lists the definitions that stay external, unless KeepAll is set.
	Keep    []string
	KeepAll bool
	// Passes is a pipeline as opt's -passes takes it. It may be empty.
	Passes string
	// GenericPasses run before them, with no knowledge of the target.
	GenericPasses string
	Output        Output

	// CPU, if set, also gives the merged module the GPU's triple.
	CPU, Features string
	CodeGenLevel  int // 0 to 3
}

// An Output is what a Job produces. Its value is a file extension.
type Output string

// The outputs.
const (
	PTX     Output = "ptx"
	Bitcode Output = "bc"
	Text    Output = "ll"
)

// A Result is the output of a Job, and how long its steps took.
type Result struct {
	Data  []byte
	Steps []Step
}

// A Step is a timed part of a Job.
type Step = diag.Span

// Kind is a choice of engine.
type Kind int

// The kinds of engine.
const (
	Either Kind = iota // the library if it loads, else the tools
	Library
	Tools
)

// Config says which engine to start.
type Config struct {
	Search Search
	Kind   Kind
	// Version is the oldest LLVM that can read the inputs.
	Version int
	// Options returns LLVM's own command-line options, for a version of LLVM.
	Options func(version int) []string
	Runner  *tool.Runner
	// Threads is how many jobs the library runs at once. Others wait.
	Threads int
}

// An Engine runs jobs. It is safe for concurrent use.
type Engine struct {
	Installation
	config Config

	mu       sync.Mutex
	worker   *worker // nil for the tools
	warnings strings.Builder
}

// A NotFoundError means that no LLVM suits a Config.
type NotFoundError struct {
	Override string // the path that the user gave, if any
	Found    []Installation
}

func (e *NotFoundError) Error() string { return "no suitable LLVM found" }

// Start picks an LLVM and, for the library, starts loading it in the background.
func Start(config Config) (*Engine, error) {
	missing := &NotFoundError{Override: config.Search.override()}
	for in := range config.Search.All() {
		library := in.Library != "" && config.Kind != Tools && canLoadLibraries
		if in.Version < max(config.Version, OldestVersion) || !library && (config.Kind == Library || !in.HasTools()) {
			missing.Found = append(missing.Found, in)
			continue
		}
		e := &Engine{Installation: in, config: config}
		if library {
			e.worker = startWorker(setup{Library: in.Library, Options: config.Options(in.Version), Threads: max(config.Threads, 1)})
		}
		return e, nil
	}
	return nil, missing
}

// UsesLibrary reports whether jobs go to libLLVM.
func (e *Engine) UsesLibrary() bool { return e.library() != nil }

func (e *Engine) library() *worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.worker
}

// Run runs a job. If LLVM refuses it or crashes, the error is a *Failure.
func (e *Engine) Run(ctx context.Context, job *Job) (*Result, error) {
	w := e.library()
	if w == nil {
		return e.runTools(ctx, job)
	}
	result, err := w.run(ctx, job)
	var unloadable *LoadError
	if errors.As(err, &unloadable) && e.config.Kind == Either && e.fallBack(w) {
		return e.runTools(ctx, job)
	}
	return result, err
}

// fallBack changes from a library that does not load to the first tools that suit.
func (e *Engine) fallBack(failed *worker) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.worker != failed {
		return true
	}
	config := e.config
	config.Kind = Tools
	tools, err := Start(config)
	if err != nil {
		return false
	}
	failed.close()
	e.worker, e.toolDir, e.toolSuffix = nil, tools.toolDir, tools.toolSuffix
	return true
}

// Warnings returns what LLVM printed during the jobs that have succeeded.
func (e *Engine) Warnings() string {
	if w := e.library(); w != nil {
		return w.stderr.String()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.warnings.String()
}

// Close stops the engine. It does not wait for the worker to unmap LLVM.
func (e *Engine) Close() {
	if w := e.library(); w != nil {
		w.close()
	}
}

// A LoadError means that a libLLVM cannot be used.
type LoadError struct{ Library, Reason string }

func (e *LoadError) Error() string { return fmt.Sprintf("cannot use %s: %s", e.Library, e.Reason) }
