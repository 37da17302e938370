package repair

import (
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/overlap"
	"github.com/ptxlink/ptxlink/internal/target"
)

func before(llvm int) func(Target) bool { return func(t Target) bool { return t.LLVM < llvm } }
func since(llvm int) func(Target) bool  { return func(t Target) bool { return t.LLVM >= llvm } }
func only(llvm int) func(Target) bool   { return func(t Target) bool { return t.LLVM == llvm } }

func optimises(t Target) bool { return t.Level != target.O0 && t.Debug != llvmir.FullDebug }

func optimisesForSpeed(t Target) bool {
	return optimises(t) && (t.Level == target.O2 || t.Level == target.O3)
}

func hasParamAddresses(t Target) bool { return optimises(t) && t.LLVM >= 22 && t.SM >= 70 }

func optimisesExactly(t Target) bool { return optimises(t) && !t.Flushes }

func makesPTX(t Target) bool { return !t.IR }

func on(opcodes ...llvmir.Opcode) []llvmir.Opcode { return opcodes }

var all = sync.OnceValue(table)

var intrinsicRepairs = sync.OnceValue(func() []repair {
	return slices.DeleteFunc(slices.Clone(all()), func(r repair) bool { return r.intrinsic == nil })
})

// table returns every repair, each under the fault that it mends.
func table() []repair {
	return []repair{
		// LLVM aborts on sin, pow and their kin, approximates exp2, and has no
		// routine for powi, lround or a saturating cast to 128 bits.
		{name: "maths", intrinsic: mathsIntrinsic},
		// LLVM computes frem as x - trunc(x/y)*y, which is wrong once the quotient
		// has more bits than the significand.
		{name: "remainder", stage: Reading, on: on(llvmir.Remainder), instruction: callRemainder},
		// Most panic handlers ignore their argument. Each bounds check still builds
		// a message for them, and through it reaches much of core::fmt.
		{name: "panic", stage: Reading, on: on(llvmir.Call), instruction: divertPanic},
		{name: "panic", intrinsic: panicHelper},
		// LLVM aborts on a fence that binds only the compiler.
		{name: "compiler-fence", stage: Reading, on: on(llvmir.Fence), instruction: replaceCompilerFence},
		// Rust gets shared memory from assembly that ends in cvta.shared. LLVM
		// cannot see into that, so every access is a generic one, in ptxas too.
		{name: "shared-address", stage: Reading, when: func(t Target) bool { return t.Level != target.O0 }, on: on(llvmir.Call), instruction: exposeSharedAddress},
		// For C-variadic functions, rustc masks a pointer with 32 bits. LLVM refuses that.
		{name: "pointer-mask", stage: Reading, on: on(llvmir.Call), instruction: widenPointerMask},

		// rustc marks nothing convergent, which leaves the optimiser free to copy a
		// barrier onto divergent paths. LLVM removes the mark where it can see no need.
		{name: "convergent", cut: func(c *llvmir.Cut) { c.Add |= llvmir.Set(llvmir.Convergent) }},
		// A GPU has no guard for its stack, and LLVM aborts for want of one.
		{name: "stack-protector", cut: func(c *llvmir.Cut) {
			c.Drop |= llvmir.Set(llvmir.StackProtect, llvmir.StackProtectAlways, llvmir.StackProtectStrong, llvmir.SafeStack)
		}},
		// LDC marks a call as its intrinsic is marked, which is invalid once a function replaces that.
		{name: "speculatable", cut: func(c *llvmir.Cut) { c.Drop |= llvmir.Set(llvmir.Speculatable) }},
		// LLVM 22 writes .debug_pubnames once for each compile unit, and ptxas refuses a second.
		{name: "name-tables", cut: func(c *llvmir.Cut) { c.NoNameTables = true }},
		// compute-sanitizer has no name for a frame without one, such as a kernel's.
		{name: "sanitizer", cut: func(c *llvmir.Cut) { c.LinkageNames = true }},
		// It crashes on a basic type of no size, when it comes to report a fault.
		{name: "sanitizer", cut: func(c *llvmir.Cut) { c.UnitsAsStructs = true }},

		// PTX cannot call a kernel. Zig makes one of two identical kernels call the other.
		{name: "kernel-call", stage: Binding, on: on(llvmir.Call), instruction: callKernelBody},
		{name: "kernel-call", source: dropKernelConvention},
		// A call's unused result must still be declared as the definition has it.
		{name: "unused-result", stage: Binding, on: on(llvmir.Call), instruction: matchResult},
		// An initialiser cannot hold an address in shared memory, and rustc makes such a table of a match.
		{name: "table-in-shared", stage: Binding, definition: fillTables},
		// LLVM aborts on variables whose initialisers lead back to themselves.
		{name: "cycle", stage: Binding, when: makesPTX, definition: breakCycle},
		{name: "cycle", stage: Printing, statement: restoreForwardNames},

		// An atomicrmw becomes a bare atom, whatever its ordering. Older LLVMs and
		// GPUs lose or refuse the ordering of the other atomics, and of fences too.
		{name: "atomic-ordering", stage: Optimising, on: on(llvmir.AtomicUpdate, llvmir.CompareExchange, llvmir.AtomicLoad, llvmir.AtomicStore, llvmir.Fence), instruction: fenceAtomic},
		// Below PTX 8.3, LLVM calls a library for 128-bit atomics that does not
		// exist. The system's scope needs 8.4.
		{name: "atomic-128", stage: Optimising, on: on(llvmir.AtomicUpdate, llvmir.CompareExchange, llvmir.AtomicLoad, llvmir.AtomicStore), instruction: askForWideAtomics},
		// atom.add.f32 flushes denormals in global memory, as atomicAdd does, so LLVM 23 makes a loop in its place.
		{name: "float-atomic", when: only(23), option: "-nvptx-allow-ftz-atomics"},
		// libdevice approximates square roots unless it is told what nvcc tells it.
		{name: "square-root", when: since(21), option: "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"},
		{name: "square-root", stage: Optimising, when: before(21), on: on(llvmir.Call), instruction: answerPreciseRoot},
		// LLVM declares a kernel's i24 as .u24, and reads a vector of bits as one of bytes.
		{name: "kernel-params", stage: Optimising, when: makesPTX, definition: widenKernelParams},
		// Stable Rust can ask for a kernel and its bounds only through the name of a section.
		{name: "kernel-marker", stage: Optimising, definition: applyMarker},
		// rustc has no float controls. They are a compiler's flags, which the link stands in for.
		{name: "fmad", stage: Optimising, on: on(llvmir.Add, llvmir.Subtract, llvmir.Multiply), instruction: controlFusion},
		{name: "fmad", stage: Optimising, on: on(llvmir.Call), instruction: splitMultiplyAdd},
		{name: "ftz", stage: Optimising, definition: controlDenormals},
		{name: "ftz", stage: Optimising, on: on(llvmir.Call), instruction: answerFlushing},
		{name: "prec-div", stage: Optimising, on: on(llvmir.Divide), instruction: controlDivision},
		{name: "prec-sqrt", stage: Optimising, on: on(llvmir.Call), instruction: controlRoot},
		// LLVM takes no notice of OpenCL's reqd_work_group_size.
		{name: "work-group-size", stage: Optimising, definition: requireBlockSize},
		// From LLVM 23 there is no pipeline for size: attributes alone ask for it.
		{name: "size", stage: Optimising, when: func(t Target) bool { return t.Level == target.Os || t.Level == target.Oz }, definition: optimiseForSize},
		// ptxas takes the operands of DWARF operations that it does not know for
		// operations, and then refuses the module: "Checked Data was Invalid".
		{name: "dwarf", stage: Optimising, when: func(t Target) bool { return t.Debug == llvmir.FullDebug && !t.IR }, on: on(llvmir.DebugRecord), instruction: dropComplexLocation},
		// The optimiser makes a switch into a table, which cannot hold addresses in shared memory.
		{name: "shared-table", stage: Optimising, on: on(llvmir.Switch), instruction: keepSwitch},

		// An integer with few significant bits is taken to fit an f16 exactly, however large it is.
		{name: "half-overflow", stage: Optimising, when: optimises, on: on(llvmir.UnsignedToFloat, llvmir.SignedToFloat), instruction: fenceHalf},
		// Straight-line strength reduction takes one address for another. slice::sort has that shape.
		{name: "wrong-address", when: only(22), option: "-opt-disable=slsr"},
		// It is also what spares a product of 64 bits for each row of a matrix.
		{name: "row-products", stage: Compiling, when: func(t Target) bool { return t.LLVM == 22 && optimises(t) }, definition: shareProducts},
		// NVPTX has no run-time library to convert between floats and i128.
		{name: "wide-casts", when: since(16), option: "-expand-fp-convert-bits=64"},
		// The vectoriser finds the distance between two elements in the type of their
		// indexes, where it wraps: with u8 indexes, words 64 apart are one word.
		{name: "narrow-index", stage: Compiling, definition: hideNarrowIndexes},
		// A constant is moved out of an index although the addition may wrap.
		{name: "wrapping-index", stage: Compiling, on: on(llvmir.Step), instruction: hideWrappingIndexes},
		// "n < 64 ? x << n : 0" loses its test, although PTX sees only 32 bits of n.
		{name: "guarded-shift", stage: Compiling, when: before(23), on: on(llvmir.Select), instruction: maskGuardedShift},
		// A large value that is loaded and then stored is copied where it is
		// stored, even if its source has been overwritten since.
		{name: "large-copy", stage: Compiling, on: on(llvmir.Store), instruction: separateLargeCopy},
		// A load through a kernel's read-only parameter goes to a cache that is
		// not coherent, even a volatile one. On an atomic one LLVM crashes.
		{name: "coherent-load", stage: Compiling, on: on(llvmir.VolatileLoad, llvmir.AtomicLoad), instruction: keepLoadCoherent},
		// A fault in an inlined ptr::write is reported at a line of core, with no word of who called
		// it, or in a debug build with a line of one file and the name of another.
		{name: "users-lines", stage: Compiling, when: func(t Target) bool { return t.Debug != llvmir.NoDebug }, definition: locateAtUsersLines},
		// That hides the variables of such code, which LLVM would still read and store.
		{name: "users-lines", stage: Compiling, when: func(t Target) bool { return t.Debug == llvmir.FullDebug }, definition: (*site).DropHiddenVariables},
		// LLVM prints initialisers rightly only if they are made of the usual
		// integers, floats and pointers. It drops or shifts other members.
		{name: "initialiser", stage: Compiling, definition: flattenInitialiser},

		// rustc passes the pointer of a slice or a struct as an integer, which LLVM
		// does not know to be in global memory, apart from shared memory and the stack.
		{name: "global-arguments", stage: Optimising, when: optimises, on: on(llvmir.MakePointer), instruction: placeInGlobalMemory},
		// rustc copies an argument to each thread's stack to index it or to lend it.
		{name: "arguments-in-place", stage: Optimising, when: hasParamAddresses, on: on(llvmir.Store), instruction: askForParamAddresses},
		{name: "arguments-in-place", stage: Compiling, when: hasParamAddresses, definition: readArgumentsInPlace},
		// LLVM copies at most 8 bytes at a time, and from 128 bytes on only one.
		{name: "wide-copy", stage: Compiling, when: optimises, on: on(llvmir.Call), instruction: widenCopy},
		// The optimiser takes these for cheap, and runs them ahead of their guards. But
		// what the guard keeps out sends the whole warp down a slow path.
		{name: "slow-path", stage: Compiling, when: optimisesExactly, on: on(llvmir.Call), instruction: guardRoot},
		{name: "slow-path", stage: Compiling, when: optimisesExactly, on: on(llvmir.Divide), instruction: guardDivision},
		// LLVM leaves a loop of known length rolled from 300 instructions, where nvcc unrolls it, and its indexes fold.
		{name: "unroll", when: func(t Target) bool { return t.LLVM >= 22 && optimisesForSpeed(t) }, option: "-unroll-threshold=1000"},
		// ptxas moves no load above a branch, so each bounds check makes a thread wait for memory.
		{name: "overlap", stage: Printing, when: optimisesForSpeed, module: inBodies(overlap.Rewrite)},

		// A thread that calls a .noreturn function, as a panic does, overwrites uniform registers that its warp still needs.
		{name: "no-return", stage: Printing, module: dropNoReturn},
		// So does one that calls an ordinary function, unless it might be made to wait there.
		{name: "divergent-call", stage: Printing, when: func(t Target) bool { return t.SM >= 70 && t.Debug != llvmir.FullDebug }, module: inBodies(addYield)},
		// ptxas takes the results of two calls for one, if the function returns a load of what it may have stored.
		{name: "loaded-result", stage: Printing, when: func(t Target) bool { return t.Debug != llvmir.FullDebug }, module: inBodies(hideResult)},
		{name: "pinned-result", stage: Printing, when: func(t Target) bool { return t.Debug != llvmir.FullDebug && t.Level == target.O0 }, module: inBodies(pinResults)},
		// LLVM prints an address before a variable as x-4, and ptxas reads only x+-4.
		{name: "negative-offset", stage: Printing, statement: signOffsets},
		// Storing the low bits of a register that holds a float, ptxas converts the float to an integer.
		{name: "narrow-store", stage: Printing, statement: narrowBeforeStore},
		// It does the same as it widens the bits of a float that was made from a bool.
		{name: "widen-float", stage: Printing, statement: widenByProduct},
		// And it takes a float that has the bits of a bool to be 1.0, as it converts it.
		{name: "bool-bits", stage: Printing, statement: hideBoolBits},
		// It takes a signed byte of a function's argument or result to have 16 zeros above it, once it is in 16 bits.
		{name: "signed-byte", stage: Printing, statement: extendAfterLoad},
		// ptxas takes the negation or the magnitude of i16::MIN to be positive.
		{name: "negate-16", stage: Printing, statement: wrapSigned16},
		// ptxas loses a negation as it fuses two of min or max.
		{name: "negate-32", stage: Printing, statement: spellOutNegation},
		// Before LLVM 23 an atom has the GPU's scope, while the loads, stores and
		// fences beside it have the system's.
		{name: "atomic-scope", stage: Printing, when: func(t Target) bool { return t.LLVM < 23 && t.SM >= 60 }, statement: widenAtomicScope},
		// PTX has no atomics on a thread's own stack, where safe Rust may well put one.
		{name: "stack-atomic", stage: Printing, statement: guardAtomic},
		// PTX 6.4 took away vote without .sync, and LLVM goes on printing it.
		{name: "vote", stage: Printing, when: func(t Target) bool { return t.SM >= 70 }, statement: synchroniseVote},
		// All threads of a warp must reach the same bar.sync, but rustc copies calls
		// onto both sides of a branch. From sm_70, barrier.sync lets them meet from
		// different copies, and where ptxas sees no divergence it is the same machine code.
		{name: "barrier", stage: Printing, when: func(t Target) bool { return t.SM >= 70 }, statement: unalignBarrier},
		// But across calls ptxas loses track of a divided warp, and barrier.sync lets another warp
		// through early. There, all threads go to one bar.sync in a function of its own.
		{name: "one-barrier", stage: Printing, when: func(t Target) bool { return t.SM >= 70 }, module: shareBarrier},
	}
}
