package codegen

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// An EngineRequest says where to find LLVM, and how to run it.
type EngineRequest struct {
	Search   llvm.Search
	Kind     llvm.Kind
	Optimize target.Level
	Passes   passes.Set
	// Permits has room for the jobs that may run at once.
	Permits chan struct{}
	Runner  *tool.Runner
}

// Engines holds the LLVMs that a link has started. There is nearly always one.
// It is safe for concurrent use.
type Engines struct {
	request EngineRequest
	log     *diag.Log

	mu      sync.Mutex
	started []*llvm.Engine
	expect  sync.Once
	reader  *llvm.Engine // of text, in a dry run
	scratch tool.Runner  // the reader's
}

// NewEngines starts none yet.
func NewEngines(request EngineRequest, log *diag.Log) *Engines {
	return &Engines{request: request, log: log}
}

// Expect starts, in the background, an engine for the first module that it is given.
func (e *Engines) Expect(m *input.Module) {
	e.expect.Do(func() { _, _ = e.get(m) }) // if it is needed, the error will come again
}

// get returns an engine that can read m, which may be nil.
func (e *Engines) get(m *input.Module) (*llvm.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	config := e.config(m)
	for _, engine := range e.started {
		if engine.Version >= config.Version {
			return engine, nil
		}
	}
	engine, err := llvm.Start(config)
	if err != nil {
		return nil, e.noLLVM(err, m)
	}
	e.log.Say(fmt.Sprintf("using LLVM %d from %s: %s", engine.Version, engine.Source, engine.Path()))
	e.started = append(e.started, engine)
	return engine, nil
}

// forText returns an engine to read LLVM's assembly language with. It runs
// even in a dry run, which cannot resolve symbols without it.
func (e *Engines) forText() (_ *llvm.Engine, err error) {
	if !e.request.Runner.DryRun {
		return e.get(nil)
	}
	if e.reader == nil {
		config := e.config(nil)
		config.Runner = &e.scratch
		if e.reader, err = llvm.Start(config); err != nil {
			return nil, e.noLLVM(err, nil)
		}
	}
	return e.reader, nil
}

// Assemble has LLVM turn its assembly language into bitcode.
func (e *Engines) Assemble(ctx context.Context, where input.Origin, source []byte) ([]byte, error) {
	engine, err := e.forText()
	if err != nil {
		return nil, err
	}
	// Loads and stores that name no alignment get theirs from the layout as they
	// are parsed. A layout of the file's own overrides this one.
	module := fmt.Appendf(nil, "target datalayout = %q\n%s", target.DataLayout(engine.Version), e.request.Passes.Source(text.UnixLines(text.Decode(source))))
	result, err := engine.Run(ctx, &llvm.Job{Name: "text", Modules: [][]byte{module}, KeepAll: true, Output: llvm.Bitcode})
	if failure, ok := errors.AsType[*llvm.Failure](err); ok && !failure.MachineFault {
		var line int
		if n, _ := fmt.Sscanf(failure.Message, "line %d,", &line); n == 1 {
			failure.Message = strings.Replace(failure.Message, strconv.Itoa(line), strconv.Itoa(line-1), 1)
		}
		return nil, &diag.Error{
			Message: fmt.Sprintf("%s: %s", where, failure.Message), Notes: failure.Detail,
			Help: fmt.Sprintf("correct it; if it is for an LLVM other than %d, name that one with --llvm", engine.Version),
		}
	} else if err != nil {
		return nil, engineError(err)
	}
	return result.Data, nil
}

// Close gives LLVM's memory back. It may be called more than once.
func (e *Engines) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, engine := range e.started {
		engine.Close()
	}
	_ = e.scratch.Close() // the link's result stands either way
}

func (e *Engines) config(m *input.Module) llvm.Config {
	config := llvm.Config{Search: e.request.Search, Kind: e.request.Kind, Options: e.llvmOptions, Runner: e.request.Runner, Threads: cap(e.request.Permits)}
	if m != nil {
		config.Version = m.Bitcode.LLVMVersion()
	}
	return config
}

// noLLVM explains why none of the LLVMs found can read m.
func (e *Engines) noLLVM(err error, m *input.Module) error {
	var missing *llvm.NotFoundError
	if !errors.As(err, &missing) {
		return err
	}
	need, newest := max(e.config(m).Version, llvm.OldestVersion), 0
	problem := &diag.Error{Help: fmt.Sprintf("install LLVM %d or later (with rustup, the toolchain that built the code; with apt, llvm-%[1]d), or name it with --llvm", need)}
	for _, in := range missing.Found {
		newest = max(newest, in.Version)
		problem.Notes = append(problem.Notes, fmt.Sprintf("found LLVM %d: %s", in.Version, in.Path()))
	}
	switch {
	case newest == 0 && missing.Override != "":
		problem.Message, problem.Help = "there is no LLVM at "+missing.Override, "name a libLLVM, a folder that has llvm-link, opt and llc, or a prefix that has either"
	case newest == 0:
		problem.Message = "no LLVM found, and linking bitcode needs one"
	case newest >= need && e.request.Kind == llvm.Library:
		problem.Message, problem.Help = fmt.Sprintf("no libLLVM of version %d or later can be loaded", need), "drop --engine library, or name a libLLVM with --llvm"
	case newest >= need:
		problem.Message = fmt.Sprintf("no llvm-link, opt and llc of LLVM %d or later found", need)
		problem.Help = fmt.Sprintf("run rustup component add llvm-tools, install llvm-%d, or name their folder with --llvm", need)
	case m != nil && m.Bitcode.LLVMVersion() == need:
		problem.Message = fmt.Sprintf("%s: this bitcode is from LLVM %d, and the newest LLVM found is %d", m.Origin, need, newest)
	default:
		problem.Message = fmt.Sprintf("linking bitcode needs LLVM %d or later, and the newest found is %d", need, newest)
	}
	return problem
}

// engineError explains an error that is no fault of the inputs.
func engineError(err error) error {
	if incomplete, ok := errors.AsType[*tool.IncompleteError](err); ok {
		return &diag.Error{Message: err.Error(), Help: incomplete.Help()}
	} else if failure, ok := errors.AsType[*llvm.Failure](err); ok && failure.MachineFault || tool.IsMachineFault(err) {
		return &diag.Error{Message: err.Error(), Help: "check that TMPDIR has room and that memory is free; -j 1 needs the least"}
	}
	var unloadable *llvm.LoadError
	var unstartable *tool.Error
	if errors.As(err, &unloadable) || errors.As(err, &unstartable) {
		return &diag.Error{Message: err.Error(), Help: "choose another LLVM with --llvm, or the other engine with --engine"}
	}
	return err
}

func (e *Engines) llvmOptions(version int) []string {
	return e.request.Passes.LLVMOptions(pass.Target{LLVM: version, Level: e.request.Optimize})
}
