package resolve

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/runs"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// nameOutputs gives each definition a name that PTX allows and no other has.
// Names that something outside LLVM knows are given out first, and so stay.
func (c *checker) nameOutputs() {
	names := text.NewNamer("$", len(c.Live))
	marks := c.markConstants()
	give := func(d *Definition) {
		base := legalName(d.Name)
		if !d.Root && !d.UsedByName && d.Parent != nil && d.Module != nil && d.Module.IsIR() && !c.emit.IsIR() {
			// The cache finds a unit by its content, so an edit elsewhere must not change the names in it.
			stem, isMadeUp := stemOf(d)
			if base = legalName(stem); isMadeUp {
				base += "$" + strconv.FormatUint(marks[d]%1e7, 10)
			}
		}
		for d.Output == "" || c.definedOutsideLLVM(d.Output) {
			d.Output = names.Claim(base)
		}
	}
	all := slices.Concat(c.Live, c.Externs)
	for _, d := range all {
		if d.Module == nil && names.Has(d.Name) {
			continue // a maths function that is missing, beside a kernel of its name
		}
		if d.IsList() || d.Module != nil && !d.Module.IsIR() && d.Root || d.isPinned() && (c.emit.IsIR() || d.Module != nil && !d.Module.IsIR() || legalName(d.Name) == d.Name) {
			d.Output = d.Name
			names.Keep(d.Name)
		}
	}
	// Of two private definitions with one name, a library's keeps it, since an edit is more likely to add the other.
	place := make(map[*input.Module]int, len(c.Modules))
	for i, m := range c.Modules {
		place[m] = i + 1
	}
	rank := func(d *Definition) int {
		if d.Root || d.UsedByName {
			return math.MaxInt32
		}
		return place[d.Module]
	}
	all = slices.DeleteFunc(all, func(d *Definition) bool { return d.Output != "" })
	slices.SortStableFunc(all, func(a, b *Definition) int { return rank(b) - rank(a) })
	for _, d := range all {
		if give(d); d.Root && d.Output != d.Name {
			c.log.Warn(&diag.Error{
				Message: fmt.Sprintf("%s is called %s in the output, since PTX does not allow its name there", d.Name, d.Output),
				Help:    "look it up by that name, or give it one of letters, digits and underscores",
			})
		}
	}
}

// markConstants returns a number for each definition whose name is made up. It follows from one of its users and
// its place among that user's, and not from its value, which may be a line's number. A new user seldom becomes the one.
func (c *checker) markConstants() map[*Definition]uint64 {
	marks := map[*Definition]uint64{}
	for _, ofMadeUp := range [...]bool{false, true} {
		for _, user := range c.Live {
			stem, isMadeUp := stemOf(user)
			if isMadeUp != ofMadeUp {
				continue
			}
			mark := marks[user]
			for _, d := range user.Uses {
				if _, isMadeUp := stemOf(d); !isMadeUp {
					continue
				}
				mark = runs.Hash(stem + strconv.FormatUint(mark, 16))
				if earlier, ok := marks[d]; !ok || mark < earlier {
					marks[d] = mark
				}
			}
		}
	}
	return marks
}

// stemOf returns d's name without the hash of its whole module that LLVM may have added. Of a
// name that a compiler has made up for a constant, from a hash or a count, it returns only the kind.
func stemOf(d *Definition) (stem string, isMadeUp bool) {
	if d.Kind == input.Variable {
		for _, kind := range [...]string{"anon.", "alloc_", "vtable.", "str.", ".str"} {
			if strings.HasPrefix(d.Name, kind) && d.Global().Constant {
				return strings.Trim(kind, "._"), true
			}
		}
	}
	stem, _, _ = strings.Cut(d.Name, ".llvm.")
	return stem, stem == ""
}

func (c *checker) definedOutsideLLVM(name string) bool {
	at, ok := c.table.winners[name]
	return ok && !at.Module.IsIR()
}

// isPinned reports whether d's name means something outside LLVM.
func (d *Definition) isPinned() bool {
	return d.Module == nil || (d.Root || d.UsedByName || !d.Module.IsIR()) && d.Symbol().Binding != input.Local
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
