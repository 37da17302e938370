package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// UnrollOnce is needed since ptxas unrolls a loop again after LLVM has, which can double its time.
var UnrollOnce = &pass.Pass{
	Name: "unroll-once", Kind: pass.Optimize,
	Summary: "keeps ptxas from unrolling a function's loops where no more loads could be in flight",
	Example: pass.Example{Before: "loop:", After: `loop: .pragma "nounroll"`},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: keepRolled}},
}

// Accesses through generic pointers, in one iteration.
const (
	// enoughLoads fill the path to memory.
	enoughLoads = 8
	// enoughStores outweigh the loop's own test. A later iteration's loads must wait for them, since they may be to the same place.
	enoughStores = 2
)

// keepRolled looks at loops of one block. It leaves a kernel's alone, where every instruction may count.
func keepRolled(f pass.Function) {
	if f.Kind == ptxir.Kernel {
		return
	}
	var label *ptxir.Statement
	var loads, stores int
	headers := map[*ptxir.Statement]bool{}
	for _, in := range f.Body().Statements {
		switch {
		case in.Kind == ptxir.Label && !in.Assembly:
			label, loads, stores = in, 0, 0
		case in.Kind == ptxir.Directive:
			label = nil // it has a pragma already
		case in.Is("ld") && in.Op.Space == ptxir.Generic:
			loads++
		case in.Is("st") && in.Op.Space == ptxir.Generic:
			stores++
		case in.Is("bra") && label != nil && in.Operands[0].Local == label.Local && (loads >= enoughLoads || stores >= enoughStores):
			headers[label] = true
		}
	}
	if len(headers) == 0 {
		return
	}
	w := &ptxir.Builder{Body: f.Body()}
	for _, in := range w.Statements {
		if w.Add(in); headers[in] {
			w.Add(ptxir.NoUnroll())
		}
	}
	w.Set(w.Code)
}
