package thunk

import "github.com/ptxlink/ptxlink/internal/format/ptxir"

// Adapter returns a function that has a signature, and that passes the same bytes to and from one that has another.
// The two must have as many parameters, and as many results.
func Adapter(name string, signature ptxir.Signature, callee *ptxir.Symbol) *ptxir.Symbol {
	t := New(name, signature)
	args, results := t.words(callee.Params), t.words(callee.Results)
	t.regroup(t.args, args)
	t.call(callee.Name, callee.Signature, args, results)
	t.regroup(results, t.results)
	s := t.Return()
	s.Origin, s.History = callee.Origin, ptxir.History{FromLLVM: true, Original: callee.Name}
	return s
}

func (t *Thunk) call(callee string, signature ptxir.Signature, args, results [][]word) {
	c := StartCall(t.Builder, signature)
	t.store(args, c.params)
	c.Make(ptxir.SymbolNamed(callee))
	t.load(results, c.results)
	c.End()
}

// regroup copies bytes between words of different sizes, through a local variable that ptxas keeps in registers.
func (t *Thunk) regroup(from, to [][]word) {
	const widest = 8
	for i := range from {
		size := max(from[i][len(from[i])-1].offset, to[i][len(to[i])-1].offset) + widest
		buffer := ptxir.NewVariable(t.NewName("%bytes"), ptxir.LocalSpace, ptxir.Param{Type: ".b8", Array: true, Size: size, Align: widest})
		t.Add(ptxir.Declare(buffer))
		for _, w := range from[i] {
			t.Emit("st.local"+string(w.t), ptxir.At(buffer.Operand(), w.offset), w.register)
		}
		for _, w := range to[i] {
			t.Emit("ld.local"+string(w.t), w.register, ptxir.At(buffer.Operand(), w.offset))
		}
	}
}
