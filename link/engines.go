package link

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// engines holds the LLVMs that a link has started. There is nearly always one.
type engines struct {
	slots chan struct{} // one for each job that may run

	mu       sync.Mutex
	prepared bool
	finished int // programs that need LLVM no more
	started  []*llvm.Engine
	reader   *llvm.Engine // of text, in a dry run
	scratch  *tool.Runner // the reader's
}

// prepare starts an engine that is likely to be the one needed.
func (e *engines) prepare(l *linker, first *module) {
	if !e.prepared {
		e.prepared = true
		_, _ = e.get(l, first) // if it is needed, the error will come again
	}
}

// get returns an engine that can read m, which may be nil.
func (e *engines) get(l *linker, m *module) (*llvm.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	config := l.engineConfig(m)
	for _, engine := range e.started {
		if engine.Version >= config.Version {
			return engine, nil
		}
	}
	engine, err := llvm.Start(config)
	if err != nil {
		return nil, l.noLLVM(err, m)
	}
	l.say(fmt.Sprintf("using LLVM %d from %s: %s", engine.Version, engine.Source, engine.Path()))
	e.started = append(e.started, engine)
	return engine, nil
}

// forText returns an engine to read LLVM's assembly language with. It runs
// even in a dry run, which cannot resolve symbols without it.
func (e *engines) forText(l *linker) (*llvm.Engine, error) {
	if !l.DryRun {
		return e.get(l, nil)
	}
	if e.reader == nil {
		config := l.engineConfig(nil)
		e.scratch = &tool.Runner{}
		config.Runner = e.scratch
		var err error
		if e.reader, err = llvm.Start(config); err != nil {
			return nil, l.noLLVM(err, nil)
		}
	}
	return e.reader, nil
}

// release gives LLVM's memory back once all of a link's programs have called it.
func (e *engines) release(programs int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.finished++; e.finished == programs {
		e.stop()
	}
}

func (e *engines) stop() {
	for _, engine := range e.started {
		engine.Close()
	}
}

func (e *engines) close() {
	e.stop()
	if e.scratch != nil {
		_ = e.scratch.Close() // the link's result stands either way
	}
}

func (l *linker) engineConfig(m *module) llvm.Config {
	config := llvm.Config{Search: llvm.Search{Override: l.LLVM}, Options: llvmOptions, Runner: l.runner}
	for _, input := range l.Inputs {
		config.Search.Inputs = append(config.Search.Inputs, input.Path)
	}
	if m != nil {
		config.Version = m.bitcode.LLVMVersion()
	}
	switch l.Engine {
	case LibraryEngine:
		config.Kind = llvm.Library
	case ToolsEngine:
		config.Kind = llvm.Tools
	}
	return config
}

// noLLVM explains why none of the LLVMs found can read m.
func (l *linker) noLLVM(err error, m *module) error {
	var missing *llvm.NotFoundError
	if !errors.As(err, &missing) {
		return err
	}
	need, newest := max(l.engineConfig(m).Version, llvm.OldestVersion), 0
	e := &Error{Help: fmt.Sprintf("install LLVM %d or later (with rustup, the toolchain that built the code; with apt, llvm-%[1]d), or name it with --llvm", need)}
	for _, in := range missing.Found {
		newest = max(newest, in.Version)
		e.Notes = append(e.Notes, fmt.Sprintf("found LLVM %d: %s", in.Version, in.Path()))
	}
	switch {
	case newest == 0 && missing.Override != "":
		e.Message, e.Help = "there is no LLVM at "+missing.Override, "name a libLLVM, a folder that has llvm-link, opt and llc, or a prefix that has either"
	case newest == 0:
		e.Message = "no LLVM found, and linking bitcode needs one"
	case newest >= need && l.Engine == LibraryEngine:
		e.Message, e.Help = fmt.Sprintf("no libLLVM of version %d or later can be loaded", need), "drop --engine library, or name a libLLVM with --llvm"
	case newest >= need:
		e.Message = fmt.Sprintf("no llvm-link, opt and llc of LLVM %d or later found", need)
		e.Help = fmt.Sprintf("run rustup component add llvm-tools, install llvm-%d, or name their folder with --llvm", need)
	case m != nil && m.bitcode.LLVMVersion() == need:
		e.Message = fmt.Sprintf("%s: this bitcode is from LLVM %d, and the newest LLVM found is %d", m.origin, need, newest)
	default:
		e.Message = fmt.Sprintf("linking bitcode needs LLVM %d or later, and the newest found is %d", need, newest)
	}
	return e
}

// engineError explains an error that is no fault of the inputs.
func engineError(err error) error {
	var unloadable *llvm.LoadError
	var unstartable *tool.Error
	if errors.As(err, &unloadable) || errors.As(err, &unstartable) {
		return &Error{Message: err.Error(), Help: "choose another LLVM with --llvm, or the other engine with --engine"}
	}
	return err
}
