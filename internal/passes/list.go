// Package passes lists every change that a link makes to a program's code, and runs them.
// To add one, put it in the list, give it a case of the same name in testdata, and run go generate.
//
// A pass has steps in one or more of the stages that [pass.Stage] describes. Those over LLVM IR are in
// Go, so that both engines get the same input. Those of one stage make their edits together, so a dump
// shows a codegen unit after all of them. With PTXLINK_SELF_CHECK=1, as in all tests, PTX is verified after every pass.
package passes

//go:generate go test -run TestThePageIsCurrent -update

import (
	"github.com/ptxlink/ptxlink/internal/passes/debuginfo"
	"github.com/ptxlink/ptxlink/internal/passes/lower"
	"github.com/ptxlink/ptxlink/internal/passes/optimize"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/workaround"
)

// All returns the passes. Within a stage they run in this order.
func All() []*pass.Pass { return all }

var all = []*pass.Pass{
	// As functions are read and resolved.
	lower.Maths,
	lower.Remainder,
	lower.InlinePTX,
	lower.ArchQuery,
	lower.UnrollHint,
	optimize.Panic,
	lower.CompilerFence,
	lower.SharedInstance,
	optimize.SharedAddress,
	workaround.PointerMask,
	lower.FloatControls,
	optimize.StubFormatters,
	optimize.DeepCalls,

	// Once it is known what each symbol is.
	lower.KernelCall,
	lower.UnusedResult,
	lower.TableInShared,
	lower.Cycle,

	// Before LLVM's optimiser.
	lower.Convergent,
	lower.StackProtector,
	workaround.Speculatable,
	workaround.PackedArgument,
	debuginfo.Sanitizer,
	lower.AtomicOrdering,
	lower.WideAtomics,
	lower.SquareRoot,
	lower.KernelParams,
	lower.KernelMarker,
	lower.ParamInPlace,
	lower.FMAD,
	lower.FTZ,
	lower.PrecDiv,
	lower.PrecSqrt,
	lower.WorkGroupSize,
	optimize.BlockSize,
	optimize.InclusiveRange,
	optimize.Clamp,
	optimize.Size,
	debuginfo.ComplexLocations,
	lower.SharedTable,
	workaround.HalfOverflow,
	optimize.GlobalArguments,

	// In it, and after it.
	optimize.Unroll,
	optimize.SkipReassociation,
	lower.WideCasts,
	workaround.FloatAtomic,
	workaround.WrongAddress,
	optimize.RowProducts,
	workaround.NarrowIndex,
	workaround.WrappingIndex,
	workaround.GuardedShift,
	workaround.TopBitShift,
	workaround.WideShift,
	workaround.LeadingZeros,
	workaround.FloatToBit,
	workaround.BitToBfloat,
	workaround.Magnitude,
	workaround.MaskedLoad,
	workaround.NextArgument,
	workaround.ChangedArgument,
	workaround.LargeCopy,
	workaround.CoherentLoad,
	debuginfo.UsersLines,
	workaround.Initialiser,
	optimize.ArgumentsInPlace,
	optimize.WideCopy,
	workaround.DroppedMemmove,
	optimize.SlowPath,

	// On the PTX that LLVM makes.
	workaround.AssemblyLines,
	lower.EmptyParams,
	debuginfo.OwnLabels,
	workaround.NegativeOffset,
	optimize.LoopChecks,
	optimize.LoopVersioning,
	optimize.UnrollOnce,
	optimize.NarrowIntegers,
	lower.AtomicScope,
	lower.StackAtomic,
	lower.Vote,
	workaround.Barrier,
	debuginfo.UniqueLabels,

	// On the linked PTX.
	lower.MismatchedCall,
	lower.ZeroShared,
	optimize.StableNames,
	optimize.InlineWrappers,
	optimize.Devirtualize,
	optimize.RerollCalls,
	optimize.InlineAcrossFiles,
	optimize.PromoteFrames,
	optimize.InferSpaces,
	optimize.GlobalPointers,
	optimize.ShareFrames,
	optimize.ThreadReturns,
	optimize.PromoteAccumulators,
	optimize.NarrowInlined,
	debuginfo.PanicKernel,
	optimize.WgmmaPanics,
	optimize.IsolateKernels,

	// ptxas's workarounds come last, so that they see the code that it will.
	workaround.MisalignedParam,
	workaround.OneBarrier,
	workaround.NoReturn,
	workaround.DivergentCall,
	workaround.LoadedResult,
	workaround.PinnedResult,
	workaround.Negate16,
	workaround.Negate32,
	workaround.BoolBits,
	workaround.WidenFloat,
	workaround.RegisterTypes,
	workaround.WidenByte,
	workaround.FrameAddress,
	workaround.RecursionTwin,
	workaround.WeakKernel,

	// On the PTX in the output.
	lower.ReserveStack,
}
