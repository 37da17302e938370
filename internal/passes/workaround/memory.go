package workaround

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// LargeCopy is needed since LLVM copies it where it is stored, even if its source has been overwritten since.
var LargeCopy = &pass.Pass{
	Name: "large-copy", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "copies a large value where it is loaded",
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Store), Instruction: separateLargeCopy}},
}

// CoherentLoad is needed since a load through a kernel's read-only parameter goes to a cache that is
// not coherent, even a volatile one. On an atomic one LLVM crashes.
var CoherentLoad = &pass.Pass{
	Name: "coherent-load", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.LLVM},
	Summary: "keeps volatile and atomic loads out of the read-only cache",
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.VolatileLoad, llvmir.AtomicLoad), Instruction: keepLoadCoherent}},
}

func separateLargeCopy(s *pass.Site, in llvmir.Inst) {
	const large = 128 // bytes, from which NVPTXLowerAggrCopies acts
	value := in.Arg(1)
	if len(value.Type.Elems) == 0 && value.Type.Bits < 8*large || s.Layout.Size(value.Type) < large {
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
