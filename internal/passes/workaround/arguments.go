package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// ChangedArgument is needed since LLVM takes a pointer in a kernel's struct to be the host's, and so to be to
// global memory, even after the kernel has changed the struct. It also misses that an atomic changes it, and crashes.
var ChangedArgument = &pass.Pass{
	Name: "changed-argument", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "treats a struct that a kernel takes by value and changes as a local",
	Example: pass.Example{Before: "load arg", After: "load hide(arg)"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Definition: hideChangedArguments}},
}

// NextArgument is needed since LLVM reads va_arg's generic address as a local one, and reads a byte as two.
var NextArgument = &pass.Pass{
	Name: "next-argument", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 19, Last: 22},
	Summary: "spells out how a variadic function gets its next argument",
	Example: pass.Example{Before: "va_arg i8", After: "load i8; getelementptr"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.NextArgument), Instruction: loadNextArgument}},
}

// PackedArgument is needed since LLVM aligns such a struct as its members are in the function, but not in a call through a pointer.
var PackedArgument = &pass.Pass{
	Name: "packed-argument", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "passes a packed struct as bytes",
	Example: pass.Example{Before: ".param .align 8", After: ".param .align 1"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Extract: func(e *llvmir.Extract) { e.PackedAsBytes = true }}},
}

// hideChangedArguments takes the addresses of such a struct's accesses by way of an integer.
// LLVM then copies the struct to the stack, and does not follow an address back to it.
func hideChangedArguments(s *pass.Site) {
	if !s.Kernel || s.Type().Kind != llvmir.FunctionType {
		return
	}
	for param := range s.Type().Params() {
		if !s.Module().MayWriteCopy(s.Index(), param) {
			continue
		}
		if accesses, changed := followArgument(s, s.ParamValue(param)); changed {
			for _, a := range accesses {
				b := a.in.Before()
				a.in.SetArg(0, b.Cast(llvmir.IntToPointer, b.Cast(llvmir.PointerToInt, a.address, llvmir.Integer(64)), a.address.Type))
			}
		}
	}
}

type access struct {
	in      llvmir.Inst
	address llvmir.Value
}

// followArgument returns the atomics on what an address points to, and the loads from it that could give a pointer.
func followArgument(s *pass.Site, start llvmir.Value) (accesses []access, changed bool) {
	seen := map[uint32]bool{}
	for work := []llvmir.Value{start}; len(work) > 0; work = work[1:] {
		address := work[0]
		if seen[address.Number()] {
			continue
		}
		seen[address.Number()] = true
		for _, in := range s.Users(address) {
			result := in.Result()
			switch in.Opcode() {
			case llvmir.Load, llvmir.VolatileLoad, llvmir.AtomicLoad:
				if t := result.Type; t.Kind == llvmir.PointerType || t.Kind == llvmir.IntegerType && t.Bits == 64 {
					accesses = append(accesses, access{in, address})
				}
			case llvmir.AtomicUpdate, llvmir.CompareExchange:
				if changed = true; in.Arg(0).Number() == address.Number() {
					accesses = append(accesses, access{in, address})
				}
			case llvmir.Step, llvmir.Reinterpret, llvmir.Phi, llvmir.Select:
				result.Type = address.Type
				work = append(work, result)
			case llvmir.SpaceCast, llvmir.Call:
				if result.Type.Kind == llvmir.PointerType {
					work = append(work, result)
				}
				changed = changed || in.Opcode() == llvmir.Call && !in.OnlyReadsThrough(address)
			case llvmir.Compare:
			default:
				changed = true
			}
		}
	}
	return accesses, changed
}

// loadNextArgument follows the callers, which lay arguments out as a struct's members are. The list is the address of the next.
func loadNextArgument(s *pass.Site, in llvmir.Inst) {
	const addressAlign = 8
	t, list, generic, integer := in.Type(), in.Arg(0), llvmir.Pointer(llvmir.Generic), llvmir.Integer(64)
	list.Type = generic
	b, align := in.Replace(), s.Layout.Align(t)
	next := b.Cast(llvmir.PointerToInt, b.Load(list, generic, addressAlign), integer)
	next = b.And(b.Add(next, llvmir.Int(integer, int64(align-1))), llvmir.Int(integer, -int64(align)))
	address := b.Cast(llvmir.IntToPointer, next, generic)
	b.Store(list, b.Step(address, int64(s.Layout.Size(t))), addressAlign)
	b.Load(address, t, align)
}
