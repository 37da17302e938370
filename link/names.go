package link

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// nameOutputs gives each definition a name that PTX allows and no other has.
// Names that something outside LLVM knows are given out first, and so stay.
func (p *program) nameOutputs() {
	taken := make(map[string]bool, len(p.live))
	next := map[string]int{}
	give := func(d *definition) {
		base := legalName(d.name)
		for d.output = base; taken[d.output] || p.definedOutsideLLVM(d.output); d.output = base + "$" + strconv.Itoa(next[base]) {
			next[base]++
		}
		taken[d.output] = true
	}
	all := slices.Concat(p.live, p.externs)
	for _, d := range all {
		if d.module == nil && taken[d.name] {
			continue // a maths function that is missing, beside a kernel of its name
		}
		if d.isList() || d.module != nil && !d.module.isIR() && d.root || d.isPinned() && (p.Emit.isIR() || d.module != nil && !d.module.isIR() || legalName(d.name) == d.name) {
			d.output, taken[d.name] = d.name, true
		}
	}
	for _, d := range all {
		if d.output != "" {
			continue
		}
		if give(d); d.root && d.output != d.name {
			p.warn(&Error{
				Message: fmt.Sprintf("%s is called %s in the output, since PTX does not allow its name there", d.name, d.output),
				Help:    "look it up by that name, or give it one of letters, digits and underscores",
			})
		}
	}
}

func (p *program) definedOutsideLLVM(name string) bool {
	at, ok := p.table.winners[name]
	return ok && !at.module.isIR()
}

// isPinned reports whether d's name means something outside LLVM.
func (d *definition) isPinned() bool {
	return d.module == nil || (d.root || d.foreign || !d.module.isIR()) && d.symbol().binding != local
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// legalName returns name if it is an identifier of PTX, and otherwise one that
// is. It writes a dot as "_$_", as LLVM does in private names.
func legalName(name string) string {
	var legal strings.Builder
	clean := 0
	for i := range len(name) {
		c := name[i]
		if isNameByte(c) {
			continue
		}
		legal.WriteString(name[clean:i])
		if clean = i + 1; c == '.' {
			legal.WriteString("_$_")
		} else {
			fmt.Fprintf(&legal, "$%02x", c)
		}
	}
	if clean > 0 {
		name = legal.String() + name[clean:]
	}
	switch name {
	case "", "_", "$", "WARP_SZ", "function_name", "inlined_at":
		return "_$" + name
	}
	if name[0] >= '0' && name[0] <= '9' {
		return "_$" + name
	}
	return name
}
