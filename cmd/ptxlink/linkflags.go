package main

import (
	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/link"
)

// linkFlags is the link command's command line.
type linkFlags struct {
	link.Options
	target         string
	printLinkFlags bool
	printIdentity  bool
	nvcc           *nvccLine
	isQuiet        func(warning string) bool // nil if all are wanted

	set   *pflag.FlagSet
	taken int  // how many of the set's plain arguments are in Inputs
	whole bool // after --whole-archive
}

// besideOutput is the value of a bare --save-temps.
const besideOutput = "OUT.temps"

func (f *linkFlags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVarP(&f.Output, "output", "o", "", "write to `FILE`, or to standard output for -")
	set.StringVar((*string)(&f.Emit), "emit", "", "output `FORMAT`: ptx, cubin, fatbin, object, staticlib, cpp, bc or ll (default: from the output's extension, else ptx)")
	set.StringSliceVar(&f.Archs, "arch", nil, "link for `ARCH`, such as sm_90, or native; a fatbin takes several (default: rustc's, else the highest among the inputs)")
	set.StringVarP((*string)(&f.Optimize), "optimize", "O", "", "optimisation `LEVEL`: 0, 1, 2, 3, s or z (default 3)")
	set.BoolVarP(&f.Debug, "debug", "g", false, "keep debug information, if the kernels have any")

	set.StringVar((*string)(&f.Floats.FMAD), "fmad", "", "`BOOL`: fuse multiplications with additions in bitcode (default: as compiled, which in Rust is false)")
	set.StringVar((*string)(&f.Floats.FTZ), "ftz", "", "`BOOL`: flush f32 denormals to zero in bitcode")
	set.StringVar((*string)(&f.Floats.PrecDiv), "prec-div", "", "`BOOL`: false approximates f32 division in bitcode")
	set.StringVar((*string)(&f.Floats.PrecSqrt), "prec-sqrt", "", "`BOOL`: false approximates f32 square roots in bitcode")
	set.BoolVar(&f.Floats.FastMath, "use_fast_math", false, "all four for speed, and approximate sin, exp and their kin in f32")

	set.FuncP("library", "l", "link lib`NAME`.a, .rlib or .bc from a -L folder", f.addInput(true))
	set.StringArrayVarP(&f.LibraryPaths, "library-path", "L", nil, "look for -l libraries in `DIR`")
	set.StringArrayVar(&f.Exports, "export-symbol", nil, "keep and export `NAME`, as well as the kernels")
	set.StringArrayVarP(&f.Require, "undefined", "u", nil, "keep `NAME` too, whatever else is kept")
	set.BoolFunc("whole-archive", "keep every external definition in the inputs that follow", f.setWhole(true))
	set.BoolFunc("no-whole-archive", "end --whole-archive", f.setWhole(false))
	set.BoolVar(&f.AllowUndefined, "allow-undefined", false, "leave undefined symbols for a later link")
	set.BoolVar(&f.AllowMissingArch, "allow-missing-arch", false, "leave out an input that has no code for an architecture, with a warning, as nvcc does")

	set.BoolVar(&f.Relocatable, "relocatable", false, "make output for a later link, keeping every external definition")
	set.BoolVar(&f.WholeProgram, "whole-program", false, "link -dc objects from their PTX, and inline calls between files")
	set.IntVar(&f.RecursionDepth, "recursion-depth", 0, "give a kernel that may recurse the stack for `N` such calls (default 32)")
	set.IntVar(&f.StackSize, "stack-size", 0, "give each thread of such a kernel `BYTES` of stack instead")
	set.Func("Xptxas", "pass ptxas `ARGS`, split at commas and spaces (one dash works too)", addToolArgs(&f.PtxasArgs))
	set.Func("Xnvlink", "pass nvlink `ARGS`, likewise", addToolArgs(&f.NvlinkArgs))
	set.Func("Xfatbin", "pass fatbinary `ARGS`, likewise, such as -compress-all", addToolArgs(&f.FatbinArgs))
	set.BoolVar(&f.Report, "report", false, "print each kernel's registers, spills, stack, shared memory and kind of launch")

	set.StringVar((*string)(&f.Engine), "engine", "", "run LLVM as a `KIND`: library or tools (default: library if it loads)")
	set.StringVar(&f.LLVM, "llvm", "", "use the libLLVM, tools folder or prefix at `PATH`")
	set.StringVar(&f.CUDAPath, "cuda-path", "", "use the CUDA toolkit in `DIR`")
	set.BoolVar(&f.printLinkFlags, "print-link-flags", false, "print what the host linker needs after an object or a staticlib")
	set.StringVar((*string)(&f.CUDARuntime), "cudart", "", "the `KIND` of CUDA runtime in those flags: static, shared or none (default static)")
	set.BoolVar(&f.NoLibdevice, "no-libdevice", false, "take maths from the inputs, even if CUDA is installed")
	set.IntVarP(&f.Threads, "threads", "j", 0, "do at most `N` things at once (default: one for each CPU)")
	set.StringVar((*string)(&f.Split), "split", "", "`HOW` to divide the program for LLVM and ptxas: auto, none for one unit, or max for the smallest units (default auto)")
	set.BoolVar(&f.NoCache, "no-cache", false, "neither read nor write the cache")
	set.Var(newSize(&f.CacheLimit, link.DefaultCacheLimit, true), "cache-limit", "keep the cache of compiled units under `SIZE`, such as 500M; 0 is --no-cache")
	set.Var(newSize(&f.MaxUnpacked, link.DefaultMaxUnpacked, false), "max-unpacked", "refuse inputs that unpack to more than `SIZE`")
	set.Var(newDepth(&f.MaxNesting, link.DefaultMaxNesting), "max-nesting", "refuse archives nested more than `N` deep")

	set.BoolVarP(&f.Verbose, "verbose", "v", false, "print what is found and run, and each step's time")
	set.BoolVar(&f.DryRun, "dry-run", false, "print the programs that would run, and write no output")
	set.StringVar(&f.SaveTemps, "save-temps", "", "keep intermediate files in `DIR`")
	set.Lookup("save-temps").NoOptDefVal = besideOutput
	set.StringSliceVar(&f.DisablePasses, "disable-pass", nil, "turn off the pass `NAME`, to find a fault; ptxlink passes lists them")
	set.StringSliceVar(&f.DumpAfter, "dump-after", nil, "print the code after the pass `NAME`")
	set.StringArrayVar(&f.Why, "why", nil, "print the chain from a kernel to `SYMBOL`")
	set.StringVar(&f.Map, "map", "", "write the PTX's size by crate and by function to `FILE`")
	set.StringVar(&f.Manifest, "manifest", "", "write the kernels and the constants to `FILE`, as JSON")
	set.StringVar(&f.Header, "header", "", "write the C++ declarations that go with --emit cpp to `FILE`")
	set.StringVar(&f.DependencyFile, "dependency-file", "", "write a make rule for the output to `FILE`")
	set.BoolVar(&f.printIdentity, "print-identity", false, "print what identifies ptxlink and the link's tools, as JSON, and do not link")
	set.StringVar(&f.Reproduce, "reproduce", "", "write a tar `FILE` that repeats this link elsewhere")
	set.StringVar(&f.TimeTrace, "time-trace", "", "write the steps' times to `FILE`, in Chrome's trace format")

	f.registerRustc(set)
}

// registerRustc adds what rustc sends, in its llbc and ptx flavours.
func (f *linkFlags) registerRustc(set *pflag.FlagSet) {
	set.StringVar(&f.target, "target", "", "from rustc: the `TRIPLE`, which must be nvptx64-nvidia-cuda")
	set.StringVar(&f.DefaultArch, "target-cpu", "", "from rustc: the `ARCH` to use if there is no --arch")
	set.StringVar(&f.DefaultArch, "fallback-arch", "", "from rustc: the `ARCH` to use if there is no --arch")
	set.StringArrayVar(&f.Features, "target-feature", nil, "from rustc: a `LIST` such as +ptx80")
	set.Func("bitcode", "from rustc: an input `FILE`", f.addInput(false))
	set.Func("rlib", "from rustc: an input `FILE`", f.addInput(false))
	set.Bool("lto", false, "from rustc: ignored, since every link optimises the whole program")
}

// takeInputs moves the plain arguments seen so far to Inputs, so that they keep
// their place among the flags that add inputs or change how they are read.
func (f *linkFlags) takeInputs() {
	for _, path := range f.set.Args()[f.taken:] {
		f.Inputs = append(f.Inputs, link.Input{Path: path, WholeArchive: f.whole})
	}
	f.taken = f.set.NArg()
}

func (f *linkFlags) addInput(library bool) func(string) error {
	return func(path string) error {
		f.takeInputs()
		f.Inputs = append(f.Inputs, link.Input{Path: path, Library: library, WholeArchive: f.whole})
		return nil
	}
}

func (f *linkFlags) setWhole(whole bool) func(string) error {
	return func(string) error {
		f.takeInputs()
		f.whole = whole
		return nil
	}
}
