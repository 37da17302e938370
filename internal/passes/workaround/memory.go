package workaround

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// LargeCopy is needed since LLVM copies it where it is stored, even if its source has been overwritten since.
var LargeCopy = &pass.Pass{
	Name: "large-copy", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "copies a large value where it is loaded",
	Example: pass.Example{Before: "store (load p)", After: "store hide(load p)"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Store), Instruction: separateLargeCopy}},
}

// CoherentLoad is needed since a load through a kernel's read-only parameter goes to a cache that is
// not coherent, even a volatile one. On an atomic one LLVM crashes.
var CoherentLoad = &pass.Pass{
	Name: "coherent-load", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "keeps volatile and atomic loads out of the read-only cache",
	Example: pass.Example{Before: "ld.global.nc", After: "ld.volatile.global"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.VolatileLoad, llvmir.AtomicLoad), Instruction: keepLoadCoherent}},
}

// DroppedMemmove is needed since LLVM's loop compares the two addresses, and it finds no way to compare those
// of two address spaces. LLVM 22 then deletes the copy, and LLVM 23 refuses it.
var DroppedMemmove = &pass.Pass{
	Name: "dropped-memmove", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "gives generic addresses to a memmove between two address spaces",
	Example: pass.Example{Before: "llvm.memmove.p3.p1", After: "llvm.memmove.p0.p0"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: moveInGenericSpace}},
}

// MaskedLoad is needed since LLVM loads all of a vector if the mask is a constant, and keeps the lanes that are masked off.
var MaskedLoad = &pass.Pass{
	Name: "masked-load", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM, First: 22},
	Summary: "sets the lanes that a masked load leaves out",
	Example: pass.Example{Before: "{a, b, c, d}", After: "{a, 7, c, 7}"},
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: selectMaskedLanes}},
}

// largeCopy is the size in bytes from which NVPTXLowerAggrCopies makes a loop.
const largeCopy = 128

func separateLargeCopy(s *pass.Site, in llvmir.Inst) {
	value := in.Arg(1)
	if len(value.Type.Elems) == 0 && value.Type.Bits < 8*largeCopy || s.Layout.Size(value.Type) < largeCopy {
		return
	}
	if op, load := s.Source(value); op == llvmir.Load || op == llvmir.VolatileLoad {
		load.DropMetadata() // with !noundef, the copy would be seen through
		in.SetArg(1, in.Before().Copy(value))
	}
}

func keepLoadCoherent(s *pass.Site, _ llvmir.Inst) {
	if s.Kernel {
		s.DropAttributes(llvmir.Set(llvmir.NoAlias))
	}
}

func moveInGenericSpace(s *pass.Site, in llvmir.Inst) {
	if !strings.HasPrefix(in.CalleeName(), "llvm.memmove.p") || in.Replaced() {
		return
	}
	args := in.Args()
	// Before LLVM 19, the loop is made after spaces are inferred, so generic addresses must be hidden from that.
	infersFirst := s.Target.LLVM < 19
	if len(args) != 4 || args[0].Type.Space == args[1].Type.Space && (!infersFirst || args[0].Type.Space != llvmir.Generic) {
		return
	}
	if size, constant := s.Integer(args[2]); constant && uint64(size) < largeCopy {
		return // it is all loaded and then stored, with no loop
	}
	b, generic := in.Replace(), llvmir.Pointer(llvmir.Generic)
	for i, address := range args[:2] {
		if address.Type.Space != llvmir.Generic {
			args[i] = b.Cast(llvmir.ChangeSpace, address, generic)
		}
		if infersFirst {
			args[i] = b.Copy(args[i])
		}
	}
	b.Call(b.Need("llvm.memmove.p0.p0."+args[2].Type.String()), llvmir.Func(llvmir.Void, generic, generic, args[2].Type, args[3].Type), args...)
}

func selectMaskedLanes(_ *pass.Site, in llvmir.Inst) {
	if !strings.HasPrefix(in.CalleeName(), "llvm.masked.load.") {
		return
	}
	// Older bitcode has the alignment before these two.
	if args := in.Args(); len(args) >= 3 {
		b, loaded := in.Extend()
		b.Select(args[len(args)-2], loaded, args[len(args)-1])
	}
}
