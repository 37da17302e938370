package workaround

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// When ptxas sees all of a function's callers, it keeps the result in one register of its
// choice. If that is loaded from where one path has just stored, ptxas comes to believe that
// the register is written only once, and takes two calls' results for the same value.

// LoadedResult is for the callee's side.
var LoadedResult = &pass.Pass{
	Name: "loaded-result", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "gives a function's result a second value, which it never takes",
	Example: pass.Example{Before: "st.param r", After: "@%never mov r, 0; st.param r"},
	When:    ptxasOptimises,
	Steps:   []pass.Step{{Stage: pass.Final, Function: hideResult, AnyCompiler: true}},
}

// PinnedResult is for the caller's. Unoptimised functions nearly all return what they have stored, and there the
// other is not always enough. It would slow optimised code that has many calls by as much as two fifths.
var PinnedResult = &pass.Pass{
	Name: "pinned-result", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "gives the caller's copy of each result a second value, in unoptimised code",
	Example: pass.Example{Before: "ld.param r", After: "ld.param r; @%never ld.volatile r"},
	When:    func(t pass.Target) bool { return ptxasOptimises(t) && (t.Level == target.O0 || t.HasOptNone) },
	Steps:   []pass.Step{{Stage: pass.Final, Function: pinResults, AnyCompiler: true}},
}

func hideResult(s pass.Function) {
	b := s.Body()
	has := func(name string) bool {
		return slices.ContainsFunc(b.Statements, func(in *ptxir.Statement) bool { return in.Is(name) && in.Op.Space != ptxir.ParamSpace })
	}
	if len(b.Results) == 0 || !has("bra") || !has("st") || !has("ld") {
		return
	}
	b.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Name != "st" || len(in.Operands) != 2 || !slices.Contains(b.Results, in.Operands[0].Local) {
			return
		}
		never, _ := pass.Never(w)
		for _, value := range in.Values(1) {
			if value.Bits() >= 16 && value.Bits() <= 64 && value.Local.Lanes == 1 {
				w.EmitIf(never, "mov"+string(ptxir.Untyped(value.Bits())), value, ptxir.Int(0))
			}
		}
		w.Add(in)
	})
}

// pinResults has a load that never runs set the results too, after each call. No later call can come before it.
func pinResults(s pass.Function) {
	b := s.Body()
	if calls := count(b, "call"); calls == 0 || calls == 1 && count(b, "bra") == 0 {
		return
	}
	w := &ptxir.Builder{Body: b}
	var returned, results []ptxir.Operand
	for _, in := range b.Statements {
		w.Add(in)
		switch call, isCall := in.Call(); {
		case in.Assembly:
		case isCall:
			returned = call.Results
		case in.Is("ld") && len(in.Operands) == 2 && slices.ContainsFunc(returned, func(o ptxir.Operand) bool { return o.Local == in.Operands[1].Local }):
			results = append(results, in.Values(0)...)
		case in.Kind == ptxir.Close && len(results) > 0:
			pin(w, results)
			returned, results = nil, nil
		}
	}
	if len(w.Code) > len(b.Statements) {
		b.Set(w.Code)
	}
}

func count(b *ptxir.Body, name string) (n int) {
	for _, in := range b.Statements {
		if in.Is(name) {
			n++
		}
	}
	return n
}

func pin(w *ptxir.Builder, results []ptxir.Operand) {
	never, size := pass.Never(w)
	for _, r := range results {
		switch bits := r.Bits(); bits {
		case 16: // ptxas can lose the value of a register that a load of 16 bits only might set
			wide := w.Compute(ptxir.B32, "cvt.u32.u16", r)
			w.EmitIf(never, "ld.volatile.shared.b32", wide, ptxir.At(size, 0))
			w.Emit("cvt.u16.u32", r, wide)
		case 32, 64:
			w.EmitIf(never, "ld.volatile.shared"+string(ptxir.Untyped(bits)), r, ptxir.At(size, 0))
		}
	}
}
