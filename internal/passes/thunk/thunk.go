// Package thunk writes the PTX of functions that pass their arguments on to others.
package thunk

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A Thunk is such a function, as it is written.
type Thunk struct {
	*ptxir.Builder
	symbol        *ptxir.Symbol
	like          ptxir.Signature
	args, results [][]word
}

// A word is one of the pieces in which a parameter is copied.
type word struct {
	offset   int64
	t        ptxir.Type
	register ptxir.Operand
}

// New starts a function that has a signature, with more parameters after those.
func New(name string, like ptxir.Signature, more ...ptxir.Param) *Thunk {
	s := ptxir.NewFunction(name, ptxir.Signature{Results: like.Results, Params: slices.Concat(like.Params, more)})
	t := &Thunk{Builder: &ptxir.Builder{Body: s.Body()}, symbol: s, like: like}
	t.args, t.results = t.words(like.Params), t.words(like.Results)
	t.load(t.args, t.Params)
	return t
}

func (t *Thunk) words(params []ptxir.Param) [][]word {
	all := make([][]word, len(params))
	for i, p := range params {
		size := min(int64(max(p.Align, 1)), 8)
		for p.Size%size != 0 {
			size /= 2
		}
		for offset := int64(0); offset < p.Size; offset += size {
			all[i] = append(all[i], word{offset, ptxir.Untyped(8 * int(size)), t.NewRegister(ptxir.Untyped(8 * int(max(size, 2))))})
		}
	}
	return all
}

func (t *Thunk) load(params [][]word, from []*ptxir.Local) {
	for i, words := range params {
		for _, w := range words {
			t.Emit("ld.param"+string(w.t), w.register, ptxir.At(from[i].Operand(), w.offset))
		}
	}
}

func (t *Thunk) store(params [][]word, to []*ptxir.Local) {
	for i, words := range params {
		for _, w := range words {
			t.Emit("st.param"+string(w.t), ptxir.At(to[i].Operand(), w.offset), w.register)
		}
	}
}

// Forward calls a function, by its name or through a register, and keeps its results.
func (t *Thunk) Forward(callee ptxir.Operand) {
	c := StartCall(t.Builder, t.like)
	t.store(t.args, c.params)
	c.Make(callee)
	t.load(t.results, c.results)
	c.End()
}

// Return returns the results that were kept, and finishes the function.
func (t *Thunk) Return() *ptxir.Symbol {
	t.store(t.results, t.Results)
	t.Emit("ret")
	t.Set(t.Code)
	return t.symbol
}

// A Call is the scope that declares the parameters of one.
type Call struct {
	w               *ptxir.Builder
	signature       ptxir.Signature
	results, params []*ptxir.Local
}

// StartCall opens that scope.
func StartCall(w *ptxir.Builder, signature ptxir.Signature) Call {
	w.Add(&ptxir.Statement{Kind: ptxir.Open})
	declare := func(stem string, params []ptxir.Param) (locals []*ptxir.Local) {
		for i, p := range params {
			locals = append(locals, ptxir.NewVariable(fmt.Sprint(stem, i), ptxir.ParamSpace, p))
			w.Add(ptxir.Declare(locals[i]))
		}
		return locals
	}
	params := declare("param", signature.Params)
	return Call{w, signature, declare("retval", signature.Results), params}
}

// Make adds the instruction, under the builder's guard.
func (c Call) Make(callee ptxir.Operand) {
	list := func(locals []*ptxir.Local) ptxir.Operand {
		list := ptxir.Group(ptxir.List)
		for _, l := range locals {
			list.Elements = append(list.Elements, l.Operand())
		}
		return list
	}
	operands := []ptxir.Operand{list(c.results), callee, list(c.params)}
	if len(c.results) == 0 {
		operands = operands[1:]
	}
	if callee.Kind == ptxir.Register {
		prototype := c.w.NewLabel("prototype")
		prototype.Signature = &c.signature
		c.w.Add(ptxir.Declare(prototype))
		operands = append(operands, prototype.Operand())
	}
	c.w.Emit("call", operands...)
}

// End closes the scope.
func (c Call) End() { c.w.Add(&ptxir.Statement{Kind: ptxir.Close}) }
