package isolate

import (
	"maps"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/thunk"
)

// A dispatcher calls its last parameter with the others: by name if it is one of its targets.
type dispatcher struct {
	name    string
	targets []*ptxir.Symbol
	// recurses is set if one of those can call it again.
	recurses bool
}

var pointer = ptxir.Param{Type: ptxir.B64, Size: 8, Align: 8}

func (d *dispatcher) signature() ptxir.Signature {
	like := d.targets[0].Signature
	return ptxir.Signature{Results: like.Results, Params: append(slices.Clone(like.Params), pointer)}
}

func (s *isolator) write(d *dispatcher, c *cloneSet) *ptxir.Symbol {
	like := d.targets[0]
	t := thunk.New(d.name, like.Signature, pointer)
	target := t.Compute(ptxir.B64, "ld.param.b64", ptxir.At(t.Params[len(t.Params)-1].Operand(), 0))
	labels, done := make([]*ptxir.Local, len(d.targets)), t.NewLabel("done")
	for i, f := range d.targets {
		labels[i] = t.NewLabel("named")
		known := t.Compute(ptxir.B64, "mov.u64", ptxir.SymbolNamed(s.addressOf(f)))
		t.EmitIf(t.Compute(ptxir.Pred, "setp.eq.u64", target, known), "bra", labels[i].Operand())
	}
	t.Forward(target)
	for i, f := range d.targets {
		t.Emit("bra.uni", done.Operand())
		t.Add(ptxir.Declare(labels[i]))
		t.Forward(ptxir.SymbolNamed(c.nameOf(f)))
	}
	t.Add(ptxir.Declare(done))
	out := t.Return()
	out.Origin, out.History = like.Origin, ptxir.History{FromLLVM: true, Original: like.Name, Dispatches: true}
	return out
}

// stub returns a function that is never called, and is there for its address.
func stub(name string, like *ptxir.Symbol) *ptxir.Symbol {
	s := ptxir.NewFunction(name, like.Signature)
	s.Body().Set([]*ptxir.Statement{ptxir.NewInstruction("trap")})
	s.Origin, s.Finished = like.Origin, true
	return s
}

// callDispatchers replaces those of a function's calls through pointers that the set has a dispatcher for.
func (c *cloneSet) callDispatchers(s *ptxir.Symbol) {
	if !slices.ContainsFunc(s.IndirectCalls, func(layout ptxir.Layout) bool { return c.dispatchers[layout] != nil }) {
		return
	}
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		call, _ := in.Call()
		if call.Prototype() == nil || c.dispatchers[call.Prototype().Layout()] == nil {
			return
		}
		target := ptxir.NewVariable(w.NewName("target"), ptxir.ParamSpace, pointer)
		w.Add(ptxir.Declare(target))
		w.Emit("st.param.b64", ptxir.At(target.Operand(), 0), *call.Callee)
		operands := []ptxir.Operand{
			ptxir.Group(ptxir.List, call.Results...), ptxir.SymbolNamed(c.dispatchers[call.Prototype().Layout()].name),
			ptxir.Group(ptxir.List, append(slices.Clone(call.Args), target.Operand())...),
		}
		if len(call.Results) == 0 {
			operands = operands[1:]
		}
		w.Emit("call.uni", operands...)
	})
}

// keepAlive gives a kernel a call of each of its dispatchers that can recurse, which it never makes.
// ptxas may find late that the real calls are dead, and it crashes as it removes functions that call each other.
func (c *cloneSet) keepAlive(kernel *ptxir.Symbol) {
	for _, layout := range slices.Sorted(maps.Keys(c.dispatchers)) {
		if d := c.dispatchers[layout]; d.recurses {
			w := &ptxir.Builder{Body: kernel.Body()}
			never, _ := pass.Never(w)
			w.Guard = &never
			call := thunk.StartCall(w, d.signature())
			call.Make(ptxir.SymbolNamed(d.name))
			call.End()
			w.AtEntry(w.Code)
		}
	}
}
