package link

import (
	"context"
	"os"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/assemble"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/codegen"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/support/stream"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A session is one Run: its options, and what its steps share. No step sees it.
// Each gets a request that holds the options it needs.
type session struct {
	Options
	passes  passes.Set
	log     *diag.Log
	files   input.Files
	runner  *tool.Runner
	engines *codegen.Engines
	toolkit cuda.Finder
	permits chan struct{} // one for each job of LLVM's or ptxas's that may run
	cache   *cache.Store  // nil with NoCache

	// These are nil until their steps have run. A reproducer wants them even if the link fails.
	libraries *provide.Libraries
	targets   []choose.Target
}

func newSession(ctx context.Context, options Options) (_ *session, err error) {
	s := &session{Options: options, toolkit: cuda.NewFinder(options.CUDAPath), permits: make(chan struct{}, options.Threads)}
	s.log = &diag.Log{Out: stream.Cancellable(ctx, s.Log), Verbose: s.Verbose}
	if s.passes, err = passes.NewSet(passes.Options{Disabled: s.DisablePasses, DumpAfter: s.DumpAfter, Dumps: s.log, VerifyEach: selfCheck()}); err != nil {
		return nil, err
	}
	s.runner = &tool.Runner{DryRun: s.DryRun, KeepDir: s.SaveTemps, Reserved: s.isSpokenFor}
	s.runner.Lock = func(dir string) (func(), error) { return outfile.Lock(ctx, dir) }
	if !s.NoCache && s.SaveTemps == "" && !s.DryRun { // the last two are to show the tools at work
		s.cache = cache.Open(cache.Dir(), s.CacheLimit)
	}
	if s.Progress != nil && !s.Verbose {
		s.log.ShowProgress(stream.Cancellable(ctx, s.Progress), diag.Patience)
	}
	if s.Verbose || s.DryRun {
		s.runner.Echo = s.log
	}
	engines := codegen.EngineRequest{Search: llvm.Search{Override: s.LLVM}, Optimize: s.level(), Passes: s.passes, Permits: s.permits, Runner: s.runner}
	engines.Kind = map[Engine]llvm.Kind{LibraryEngine: llvm.Library, ToolsEngine: llvm.Tools}[s.Engine]
	for _, in := range s.Inputs {
		if in.memory == nil { // its name is no path, and so leads to no toolchain
			engines.Search.Inputs = append(engines.Search.Inputs, in.Path)
		}
	}
	s.engines = codegen.NewEngines(engines, s.log)
	return s, nil
}

// selfCheck reports whether the link is to look for faults of its own, as it does in tests.
func selfCheck() bool { return os.Getenv("PTXLINK_SELF_CHECK") != "" }

// passTarget is what the passes over PTX need to know of the options.
func (s *session) passTarget() pass.Target {
	t := pass.Target{Level: s.level()}
	// PTX in the output may meet any ptxas, in a driver.
	if s.Emit == Cubin {
		if toolkit, err := s.toolkit(); err == nil {
			t.Ptxas = 100*toolkit.Version.Major + toolkit.Version.Minor
		}
	}
	return t
}

func (s *session) close() {
	s.log.EndProgress()
	s.engines.Close()
	s.cache.Close()
	// The result stands whether or not these succeed.
	_ = s.runner.Close()
	_ = s.files.Close()
}

// emit is what the steps are to make. C++ source is made from a relocatable object afterwards.
func (s *session) emit() target.Format {
	if s.Emit == CPP {
		return target.ToObject
	}
	return target.Format(s.Emit)
}

func (s *session) level() target.Level { return target.Level(s.Optimize) }

func (s *session) stackLimits() stack.Limits {
	return stack.Limits{Depth: s.RecursionDepth, Size: s.StackSize}
}

func (in Input) request() input.Input {
	return input.Input{Path: in.Path, Library: in.Library, WholeArchive: in.WholeArchive, Memory: in.memory}
}

func (s *session) inputRequest() input.Request {
	request := input.Request{
		LibraryPaths: s.LibraryPaths, Emit: s.emit(), MaxUnpacked: s.MaxUnpacked, MaxNesting: s.MaxNesting, Relocatable: s.Relocatable,
		Assemble: s.engines.Assemble, Expect: s.engines.Expect,
	}
	for _, in := range s.Inputs {
		request.Inputs = append(request.Inputs, in.request())
	}
	return request
}

func (s *session) provideRequest() provide.Request {
	return provide.Request{
		Toolkit: s.toolkit, ToolkitNamed: s.CUDAPath != "", NoLibdevice: s.NoLibdevice,
		Emit: s.emit(), AllowUndefined: s.AllowUndefined, Threads: s.Threads, Runner: s.runner, Cache: s.cache,
	}
}

func (s *session) chooseRequest() choose.Request {
	return choose.Request{
		Archs: s.Archs, DefaultArch: choose.RustcChoice(s.DefaultArch, s.Features), Emit: s.emit(), AllowMissingArch: s.AllowMissingArch,
		Report: s.Report, DryRun: s.DryRun, Toolkit: s.toolkit,
	}
}

func (s *session) toolkitRequest() choose.ToolkitRequest {
	return choose.ToolkitRequest{Request: s.chooseRequest(), Named: s.CUDAPath != "", Threads: s.Threads, Guard: s.files.Guard}
}

func (s *session) resolveRequest(t choose.Target) resolve.Request {
	return resolve.Request{
		Target: t, Emit: s.emit(), Optimize: s.level(), Debug: s.Debug, Floats: s.Floats.request(),
		Exports: s.Exports, Require: s.Require, OnlyExports: s.Emit == CPP, AllowUndefined: s.AllowUndefined, Relocatable: s.Relocatable, DryRun: s.DryRun,
		WholeProgram: s.WholeProgram, Passes: s.passes.ForResolve(s.level()), Threads: s.Threads, Guard: s.files.Guard,
		Providers: resolve.Providers{Libdevice: s.libraries.Libdevice, Runtime: s.libraries.Runtime, Wrappers: s.libraries.Wrappers},
		Toolkit:   s.toolkit, NoLibdevice: s.NoLibdevice, AllowMissingArch: s.AllowMissingArch, NvlinkArgs: s.NvlinkArgs,
	}
}

func (s *session) planRequest() plan.Request {
	isIR := s.emit().IsIR()
	return plan.Request{Optimize: s.level(), OneUnit: s.Split == NoSplit || isIR, SmallestUnits: s.Split == MaxSplit, ForPtxas: s.emit().IsMachineCode(), KeepLists: isIR}
}

func (s *session) codegenRequest() codegen.Request {
	return codegen.Request{
		Emit: s.emit(), Optimize: s.level(), Features: s.Features, Passes: s.passes, Ptxas: s.passTarget().Ptxas,
		Threads: s.Threads, Engines: s.engines, Cache: s.cache, Guard: s.files.Guard,
	}
}

func (s *session) joinRequest(t choose.Target) join.Request {
	return join.Request{
		Target: t, Emit: s.emit(), AllowUndefined: s.AllowUndefined, Relocatable: s.Relocatable, Stack: s.stackLimits(), CarriesStack: s.Emit == CPP,
		Passes: s.passes, PassTarget: s.passTarget(), DryRun: s.DryRun, Threads: s.Threads,
	}
}

func (s *session) assembleRequest(t choose.Target) assemble.Request {
	return assemble.Request{
		Target: t, Emit: s.emit(), Report: s.Report && (!s.emit().IsHost() || !t.Arch.Virtual), Relocatable: s.Relocatable, AllowUndefined: s.AllowUndefined,
		PtxasArgs: s.PtxasArgs, NvlinkArgs: s.NvlinkArgs, Stack: s.stackLimits(), Toolkit: s.toolkit, Runner: s.runner,
		OneUnit: s.Split == NoSplit, SmallestUnits: s.Split == MaxSplit, Cache: s.cache, Permits: s.permits,
		Passes: s.passes, PassTarget: s.passTarget(), SelfCheck: selfCheck(),
	}
}

func (s *session) packRequest() pack.Request {
	return pack.Request{
		Emit: s.emit(), Relocatable: s.Relocatable, CUDARuntime: string(s.CUDARuntime), FatbinArgs: s.FatbinArgs,
		Toolkit: s.toolkit, Runner: s.runner, Runtime: s.libraries.Runtime,
	}
}
