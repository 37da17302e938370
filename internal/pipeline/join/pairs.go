package join

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/thunk"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// adaptPairs lets bitcode and C++ call each other with pairs of 16-bit floats, which they pass differently.
// Such a function keeps its name for C++'s way. The compiled units get another, and a thunk joins the two.
func (j *joiner) adaptPairs(inputs []ptxir.Input) ([]ptxir.Input, error) {
	foreign := slices.DeleteFunc(slices.Concat(j.Linked, j.MachineModules()), func(m *input.Module) bool { return m.PTX == nil && m.Machine == nil })
	if len(foreign) == 0 {
		return inputs, nil
	}
	thunks, renamed := ptxir.Input{Name: compiledName + ", thunks"}, map[string]string{}
	for _, unit := range j.compiled {
		for _, own := range unit.Module.Symbols {
			hasPair := slices.ContainsFunc(own.Params, thunk.IsPair) || slices.ContainsFunc(own.Results, thunk.IsPair)
			if own.Kind != ptxir.Function || own.Linkage == ptxir.Private || !hasPair || renamed[own.Name] != "" {
				continue
			}
			d := j.ByOutput(own.Name)
			if d.Module == nil || d.Module.Bitcode != nil && !d.UsedByName {
				continue
			}
			theirs := findFunction(foreign, own.Name)
			if theirs == nil || !thunk.PassesPairsByAddress(own.Signature, theirs.Signature) {
				continue
			}
			if thunks.Module == nil {
				var err error
				if thunks.Module, err = ptxir.Parse(fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n", unit.Module.Version, unit.Module.Target)); err != nil {
					return nil, err
				}
			}
			byValue := own.Name + "$by_value"
			renamed[own.Name] = byValue
			adapter, callee := thunk.LoadingPairs(own.Name, theirs.Signature, byValue, own.Signature), ptxir.NewFunction(byValue, own.Signature)
			if d.Module.Bitcode == nil {
				adapter, callee = thunk.StoringPairs(byValue, own.Signature, own.Name, theirs.Signature), ptxir.NewFunction(own.Name, theirs.Signature)
			}
			// The callee is there only to be declared.
			adapter.Linkage, callee.Linkage, thunks.Discard = ptxir.Visible, ptxir.Visible, append(thunks.Discard, callee.Name)
			adapter.History = ptxir.History{FromLLVM: true, Original: own.Name}
			thunks.Module.Add(callee)
			thunks.Module.Add(adapter)
		}
	}
	if thunks.Module == nil {
		return inputs, nil
	}
	for i := range j.compiled {
		inputs[i].Module = inputs[i].Module.Fork()
		inputs[i].Module.Rename(func(name string) string { return cmp.Or(renamed[name], name) })
	}
	thunks.Module.Index()
	return append(inputs, thunks), thunks.Module.Commit(j.Threads)
}

// findFunction returns the first declaration or definition of a function. Machine code has one only if PTX came with it.
func findFunction(modules []*input.Module, name string) *ptxir.Symbol {
	for _, m := range modules {
		var s *ptxir.Symbol
		if m.PTX != nil {
			s = m.PTX.Lookup(name)
		} else if slices.ContainsFunc(m.Symbols, func(s input.Symbol) bool { return s.Name == name }) {
			s = m.Machine.InPTX(name)
		}
		if s != nil && s.Kind == ptxir.Function && s.Linkage != ptxir.Private {
			return s
		}
	}
	return nil
}
