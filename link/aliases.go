package link

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// PTX has aliases only of functions that are neither kernels nor weak, so none
// is left in the output. A use of an alias is a use of what it names. An alias
// whose own name must be there takes over a private definition, or else gets a copy.

func (at place) isAlias() bool {
	return at.module.bitcode != nil && at.module.bitcode.Globals[at.index].Kind == ir.Alias
}

// reachAlias makes live what an alias stands for. If byName is set, something
// outside LLVM is to find it under the alias's name.
func (p *program) reachAlias(alias place, from *definition, byName bool) *definition {
	if d, ok := p.defined[alias]; ok {
		return d
	}
	name := alias.symbol().name
	index, whole := alias.module.bitcode.Aliasee(alias.index)
	if !whole {
		// Within its module, the cut puts the address in its place.
		if from == nil {
			p.warn(&Error{
				Message: text.Demangle(name) + " is left out: it is an alias of a place within something else, which PTX cannot express",
				Help:    "use the name of that, and add the offset",
			})
			return &definition{}
		}
		d := p.extern(name, from)
		d.hint = alias.module.short() + " defines it as an alias of a place within something else, which only that file can use"
		return d
	}
	target := place{alias.module, index}
	lost, unclaimed := p.table.winner(target) != target, target.symbol().binding == local && p.defined[target] == nil
	switch {
	case !lost && !byName:
		return p.reach(target, from)
	case !lost && !unclaimed && target.symbol().kind == variable:
		d := p.reach(target, from)
		p.warn(&Error{
			Message: fmt.Sprintf("%s is left out: it is another name for the variable %s, and PTX gives a variable only one", text.Demangle(name), d),
			Help:    "look it up as " + d.name,
		})
		return d
	}
	d := p.define(alias, from)
	if d.source, d.isCopy = index, !unclaimed; unclaimed {
		p.defined[target] = d
	}
	return d
}

// bodyOf returns the copy of a kernel that other functions can call.
func (p *program) bodyOf(kernel, from *definition) *definition {
	if kernel.body == nil {
		kernel.body = &definition{place: kernel.place, source: kernel.source, name: kernel.name, kind: function, isCopy: true, parent: from}
		p.live = append(p.live, kernel.body)
	}
	return kernel.body
}
