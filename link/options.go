package link

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Options says what to link, and how. Only Inputs must be set.
type Options struct {
	Inputs []Input
	// LibraryPaths are the folders in which a Library input is looked for.
	// They need not exist.
	LibraryPaths []string
	// ArgumentFiles are the files that these options were read from, such as
	// response files. Like the inputs, they are safe from being overwritten.
	ArgumentFiles []string
	// Output is the file to write. If it is empty, the output is only returned.
	Output string
	// Emit defaults to the format that Output's extension names, and else to PTX.
	Emit Format

	// Archs are the architectures to link for, such as "sm_90", or "native" for
	// this machine's GPUs. In a fatbin, "compute_90" asks for PTX alone.
	Archs []string
	// DefaultArch applies if Archs is empty. It is what a compiler passes when
	// its user may not have chosen, so it is raised where it is too old to work.
	// With neither, the architecture is the highest among the inputs.
	DefaultArch string
	// Features are LLVM's target features, such as "+ptx80".
	Features []string
	// Optimize defaults to O3.
	Optimize Level
	// Debug keeps debug information, if the kernels were compiled with any.
	Debug bool
	// Floats are nvcc's controls of float arithmetic. They act on bitcode, and a kernel's marker overrides them.
	Floats Floats

	// Exports are symbols to keep besides the kernels. With no export and no
	// kernel, every external definition in the inputs is kept.
	Exports []string
	// Require names more symbols to keep, without changing what else is.
	Require []string
	// AllowUndefined leaves undefined symbols in the output, for a later link.
	AllowUndefined bool
	// AllowMissingArch leaves out an input that has no code for an architecture, with a warning, as nvcc does.
	AllowMissingArch bool

	// Relocatable makes output for a later link: it keeps every external
	// definition, and implies AllowUndefined.
	Relocatable bool
	// WholeProgram links separately compiled CUDA from its PTX, and inlines calls
	// between files, and between those and bitcode.
	WholeProgram bool
	// RecursionDepth is how many calls deep a kernel that may recurse has the stack to go. It defaults to 32.
	// StackSize is the bytes that each thread of such a kernel gets instead. A kernel's marker overrides both.
	RecursionDepth, StackSize int
	// PtxasArgs, NvlinkArgs and FatbinArgs are more arguments for ptxas, nvlink and fatbinary, where they run.
	PtxasArgs, NvlinkArgs, FatbinArgs []string

	// DisablePasses names passes to turn off, to find which is at fault. Without one that
	// lowers or works around something, the program may be wrong.
	DisablePasses []string

	// Engine defaults to the library where it loads, and else to the tools.
	Engine Engine
	// LLVM is a libLLVM, a folder of LLVM's tools or a prefix, to use in place of searching.
	LLVM string
	// CUDAPath is a CUDA toolkit to use in place of searching.
	CUDAPath string
	// CUDARuntime is the one that Result.LinkFlags names. It defaults to StaticRuntime.
	CUDARuntime Runtime
	// NoLibdevice takes maths functions from the inputs even if a toolkit is installed.
	NoLibdevice bool
	// Threads bounds the work done at once. It defaults to the number of CPUs,
	// and never changes the output.
	Threads int
	// Split says how finely to divide the program for LLVM and ptxas. It changes how
	// long the link takes and what is inlined, and never what the program does.
	Split Split
	// NoCache keeps the link from reading or writing the cache, which never changes the output.
	NoCache bool
	// CacheLimit bounds the bytes in the cache. It defaults to DefaultCacheLimit.
	CacheLimit int64

	// MaxUnpacked bounds the bytes that compressed inputs unpack to, all
	// together. It defaults to DefaultMaxUnpacked.
	MaxUnpacked int64
	// MaxNesting bounds the depth of archives within archives. It defaults to DefaultMaxNesting.
	MaxNesting int

	// Log receives what Verbose, DryRun, DumpAfter, Report and Why print.
	Log io.Writer
	// Progress, if set, is a terminal on which to show how far a link has got once it has run for two seconds.
	Progress io.Writer
	// Verbose prints what was found and chosen, each program run, and each step's time.
	Verbose bool
	// DryRun prints the programs that the link would run, and writes no output.
	DryRun bool
	// DumpAfter names passes after which to print the code.
	DumpAfter []string
	// SaveTemps is a folder in which to leave the intermediate files.
	SaveTemps string
	// Report prints each kernel's registers, spills, stack and shared memory, and
	// whether it needs a cooperative launch.
	Report bool
	// Why names symbols for which to print the chain of uses from a kernel.
	Why []string
	// Map is a file to receive the PTX's size by crate and by symbol.
	Map string
	// Manifest is a file to receive JSON that lists the kernels and the constants.
	Manifest string
	// Header is a file to receive the C++ declarations that go with CPP.
	Header string
	// DependencyFile is a file to receive a make rule that lists all files read.
	DependencyFile string
	// Reproduce is a tar file to receive all that is needed to repeat the link elsewhere.
	Reproduce string
	// TimeTrace is a file to receive the steps' times in Chrome's trace format.
	TimeTrace string
}

// The default limits on inputs.
const (
	DefaultMaxUnpacked = 1 << 30
	DefaultMaxNesting  = 16
)

// DefaultCacheLimit is in bytes.
const DefaultCacheLimit = 1 << 30

// An Input is a file to link. Its kind is told from its content.
type Input struct {
	Path string
	// Library makes Path a name to look for in Options.LibraryPaths, as -l does.
	Library bool
	// WholeArchive keeps every external definition in the file.
	WholeArchive bool

	memory *[]byte
}

// Bytes returns an input whose content is data, which must not change until Run
// returns. Its name is only what messages call it.
func Bytes(name string, data []byte) Input { return Input{Path: name, memory: &data} }

// A Format is a kind of output.
type Format string

// The formats.
const (
	PTX      Format = "ptx"
	Bitcode  Format = "bc"
	LLVMText Format = "ll"
	Cubin    Format = "cubin"
	Fatbin   Format = "fatbin"
	// Object is the device-link object for the host objects among the inputs.
	Object Format = "object"
	// StaticLib is an archive of those objects and that one.
	StaticLib Format = "staticlib"
	// CPP is C++ source that holds Rust's code for a later device link, and a host stub for each kernel.
	// It implies Relocatable, but keeps only the kernels and the exports.
	CPP Format = "cpp"
)

// A Runtime is a way for a program to link the CUDA runtime.
type Runtime string

// The ways, as nvcc's -cudart names them.
const (
	StaticRuntime Runtime = "static"
	SharedRuntime Runtime = "shared"
	NoRuntime     Runtime = "none"
)

var formats = []Format{PTX, Bitcode, LLVMText, Cubin, Fatbin, Object, StaticLib, CPP}

func formatOf(output string) Format {
	switch filepath.Ext(output) {
	case ".o":
		return Object
	case ".a":
		return StaticLib
	}
	if f := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(output), "."))); slices.Contains(formats, f) {
		return f
	}
	return PTX
}

// A Level is a level of optimisation.
type Level string

// The levels, as compilers know them.
const (
	O0 Level = "0"
	O1 Level = "1"
	O2 Level = "2"
	O3 Level = "3"
	Os Level = "s"
	Oz Level = "z"
)

// A Split is a way of dividing a program into the units that LLVM and ptxas compile side by side.
type Split string

// The ways. The default is AutoSplit.
const (
	AutoSplit Split = "auto" // the units that link fastest
	NoSplit   Split = "none" // one unit
	MaxSplit  Split = "max"  // a unit for each function that needs a body of its own
)

// An Engine is a way of running LLVM.
type Engine string

// The engines.
const (
	LibraryEngine Engine = "library" // libLLVM, in a worker process
	ToolsEngine   Engine = "tools"   // llvm-link, opt and llc
)

// complete fills in the defaults, and checks what needs no input to check.
func (o *Options) complete() error {
	o.Emit = cmp.Or(o.Emit, formatOf(o.Output))
	o.CUDARuntime = cmp.Or(o.CUDARuntime, StaticRuntime)
	o.Optimize = cmp.Or(o.Optimize, O3)
	o.Split = cmp.Or(o.Split, AutoSplit)
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	o.MaxUnpacked = cmp.Or(o.MaxUnpacked, DefaultMaxUnpacked)
	o.CacheLimit = cmp.Or(o.CacheLimit, DefaultCacheLimit)
	o.MaxNesting = cmp.Or(o.MaxNesting, DefaultMaxNesting)
	o.Relocatable = o.Relocatable || o.Emit == CPP
	o.AllowUndefined = o.AllowUndefined || o.Relocatable
	if o.Log == nil {
		o.Log = io.Discard
	}
	if o.DryRun {
		o.Engine = ToolsEngine // only programs can be shown
	}
	switch emit := target.Format(o.Emit); {
	case len(o.Inputs) == 0:
		return diag.Usage("no input files", "name the rlibs, bitcode, PTX or objects to link")
	case !slices.Contains(formats, o.Emit):
		return diag.Usage("unknown output format: "+string(o.Emit), "--emit takes "+diag.OrList(formats))
	case !slices.Contains([]Level{O0, O1, O2, O3, Os, Oz}, o.Optimize):
		return diag.Usage("unknown optimisation level: -O"+string(o.Optimize), "use -O0, -O1, -O2, -O3, -Os or -Oz")
	case o.Engine != "" && o.Engine != LibraryEngine && o.Engine != ToolsEngine:
		return diag.Usage("unknown engine: "+string(o.Engine), "--engine takes library or tools")
	case !slices.Contains([]Split{AutoSplit, NoSplit, MaxSplit}, o.Split):
		return diag.Usage("unknown way to split: "+string(o.Split), "--split takes auto, none or max")
	case !slices.Contains([]Runtime{StaticRuntime, SharedRuntime, NoRuntime}, o.CUDARuntime):
		return diag.Usage("unknown CUDA runtime: "+string(o.CUDARuntime), "--cudart takes static, shared or none")
	case !o.Floats.valid():
		return diag.Usage("a float control is neither true nor false", "--fmad, --ftz, --prec-div and --prec-sqrt take true or false")
	case emit.IsHost() && o.AllowUndefined && (!o.Relocatable || o.Emit == StaticLib):
		return diag.Usage("a device link is final, so nothing can be left for a later one", "drop --relocatable and --allow-undefined, or use --relocatable with --emit object or cubin")
	case o.Threads < 0 || o.MaxUnpacked < 0 || o.MaxNesting < 0 || o.CacheLimit < 0:
		return diag.Usage("a count or a limit is negative", "give --threads, --cache-limit, --max-unpacked and --max-nesting a positive number")
	case o.RecursionDepth != 0 && o.StackSize != 0:
		return diag.Usage("both a depth of recursion and a size of stack are given", "keep one of --recursion-depth and --stack-size")
	case o.RecursionDepth < 0 || o.RecursionDepth > target.MostRecursionDepth:
		return diag.Usage("no thread can recurse so deep", fmt.Sprint("give --recursion-depth a number from 1 to ", target.MostRecursionDepth))
	case o.StackSize < 0 || o.StackSize > target.MostStack:
		return diag.Usage("no thread can have a stack of that size", fmt.Sprint("give --stack-size a number of bytes from 1 to ", target.MostStack))
	case o.AllowUndefined && !o.Relocatable && emit.IsMachineCode():
		return diag.Usage("machine code that is ready to load cannot have undefined symbols", "use --relocatable in place of --allow-undefined, and link the output again")
	case o.Report && emit.IsIR():
		return diag.Usage("--report measures machine code, and this link makes LLVM IR", "drop --report, or use --emit ptx")
	case o.Manifest != "" && emit.IsIR():
		return diag.Usage("--manifest describes what a host can load, and this link makes LLVM IR", "drop --manifest, or use --emit ptx")
	case o.Emit == CPP && len(o.PtxasArgs)+len(o.NvlinkArgs) > 0:
		return diag.Usage("the device link assembles this code, so flags for ptxas and nvlink would do nothing here", "give them to the device link")
	case o.Header != "" && o.Emit != CPP:
		return diag.Usage("--header declares host stubs, and this link makes none", "drop --header, or use --emit cpp")
	case o.Map != "" && emit.IsIR():
		return diag.Usage("--map measures PTX, and this link makes LLVM IR", "drop --map, or use --emit ptx")
	}
	return nil
}
