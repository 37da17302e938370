package resolve

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

func (at Place) isAlias() bool {
	return at.Module.Bitcode != nil && at.Module.Bitcode.Globals[at.Index].Kind == llvmir.Alias
}

// reachAlias makes live what an alias stands for. If byName is set, something
// outside LLVM is to find it under the alias's name.
func (r *resolver) reachAlias(alias Place, from *Definition, byName bool) *Definition {
	if d, ok := r.defined[alias]; ok {
		return d
	}
	name := alias.Symbol().Name
	index, whole := alias.Module.Bitcode.Aliasee(alias.Index)
	if !whole {
		// Within its module, the extract has the address in its place.
		if from == nil {
			r.log.Warn(&diag.Error{
				Message: text.Demangle(name) + " is left out: it is an alias of a place within something else, which PTX cannot express",
				Help:    "use the name of that, and add the offset",
			})
			return &Definition{}
		}
		d := r.extern(name, from)
		d.hint = alias.Module.Short() + " defines it as an alias of a place within something else, which only that file can use"
		return d
	}
	target := Place{alias.Module, index}
	lost, unclaimed := r.table.winner(target) != target, target.Symbol().Binding == input.Local && r.defined[target] == nil
	switch {
	case !lost && !byName:
		return r.reach(target, from)
	case !lost && !unclaimed && target.Symbol().Kind == input.Variable:
		d := r.reach(target, from)
		r.log.Warn(&diag.Error{
			Message: fmt.Sprintf("%s is left out: it is another name for the variable %s, and PTX gives a variable only one", text.Demangle(name), d),
			Help:    "look it up as " + d.Name,
		})
		return d
	}
	d := r.define(alias, from)
	if d.Source, d.IsCopy = index, !unclaimed; unclaimed {
		r.defined[target] = d
	}
	return d
}

// bodyOf returns the copy of a kernel that other functions can call.
func (r *resolver) bodyOf(kernel, from *Definition) *Definition {
	if kernel.Body == nil {
		kernel.Body = &Definition{Place: kernel.Place, Source: kernel.Source, Name: kernel.Name, Kind: input.Function, IsCopy: true, Parent: from}
		r.Live = append(r.Live, kernel.Body)
	}
	return kernel.Body
}
