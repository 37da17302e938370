package dwarf

import (
	"encoding/binary"
	"slices"
	"sort"
)

// LLVM describes a type or an inlined function in one unit, and has the others cite it there with
// DW_FORM_ref_addr. compute-sanitizer crashes on that form, and cuda-gdb shows no members of such a struct.
// So no output has it: the units of a language become one, which has a copy of what it cites in the others.

// widenRoots readies each unit's root to stand for several, if they may have to be joined.
func (in *Info) widenRoots() {
	in.crossUnits = len(in.units) > 1 && slices.ContainsFunc(in.abbreviations, func(a *abbreviation) bool {
		return slices.ContainsFunc(a.fields, func(f field) bool { return f.form == formRefAddr })
	})
	for i := 0; in.crossUnits && i < len(in.units); i++ {
		if root := in.units[i].root(); root.abbreviation != nil {
			root.children, root.spansAll = 1, true
		}
	}
}

func (u *unit) root() entry {
	if len(u.entries) == 0 {
		return entry{}
	}
	return u.entries[0]
}

// groups returns the units that each one in the output is made of.
func (in *Info) groups() (groups [][]unit) {
	if !in.crossUnits {
		return slices.Collect(slices.Chunk(in.units, 1))
	}
	places := map[uint64]int{}
	for _, u := range in.units {
		language := in.languageOf(&u)
		if _, known := places[language]; !known {
			places[language], groups = len(groups), append(groups, nil)
		}
		groups[places[language]] = append(groups[places[language]], u)
	}
	return groups
}

func (in *Info) languageOf(u *unit) uint64 {
	root := u.root()
	for i, at := 0, root.values; root.abbreviation != nil && i < len(root.fields); i++ {
		end := at + u.sizeOf(root.fields[i].form, in.info.data[at:u.end])
		if root.fields[i].attribute == attrLanguage {
			return number(in.info.data[at:end])
		}
		at = end
	}
	return 0
}

// copyUnits writes one unit. It has the first's root, and the children of all.
func (c *copier) copyUnits(units []unit) {
	out, joined := &c.info, c.from.crossUnits
	start := len(out.data)
	out.addNumber(0, 4)
	out.addNumber(uint64(units[0].version), 2)
	out.addRef(ref{size: 4, name: abbrevName})
	out.addNumber(addressSize, 1)
	for i := range units {
		entries := units[i].entries
		if joined && len(entries) > 1 {
			entries = entries[:len(entries)-1] // the end of the root's children
		}
		if i > 0 && len(entries) > 0 {
			entries = entries[1:]
		}
		c.copyEntries(&units[i], entries)
	}
	for i := 0; i < len(c.links); i++ { //nolint:intrange // a copy may add more
		l := c.links[i]
		target := c.from.indexAt(l.target)
		if joined && c.moved[target] <= start {
			c.copyEntries(c.from.tree(target))
		}
		binary.LittleEndian.PutUint32(out.data[l.at:], uint32(c.moved[target]-start))
	}
	if c.links = c.links[:0]; joined {
		out.addNumber(0, 1)
	}
	binary.LittleEndian.PutUint32(out.data[start:], uint32(len(out.data)-start-4))
}

// copyEntries writes some that follow each other in a unit.
func (c *copier) copyEntries(u *unit, entries []entry) {
	if len(entries) == 0 {
		return
	}
	first := c.from.indexAt(entries[0].start)
	c.refs = c.from.info.refsFrom(entries[0].start)
	for i, e := range entries {
		if c.moved[first+i] = len(c.info.data); e.abbreviation == nil {
			c.info.addNumber(0, 1)
		} else {
			c.copyEntry(u, e)
		}
	}
}

// indexAt returns the index of the entry at an offset. With damaged DWARF, it is that of some other.
func (in *Info) indexAt(offset int) int {
	return sort.Search(len(in.entries)-1, func(i int) bool { return in.entries[i].start >= offset })
}

// tree returns the entry at an index with all that are under it, and their unit.
func (in *Info) tree(index int) (*unit, []entry) {
	entries := in.entries[index:]
	u := &in.units[sort.Search(len(in.units), func(i int) bool { return in.units[i].end > entries[0].start })]
	size := 0
	for depth := 0; size == 0 || depth > 0 && size < len(entries) && entries[size].start < u.end; size++ {
		if e := entries[size]; e.abbreviation == nil {
			depth--
		} else if e.children != 0 {
			depth++
		}
	}
	return u, entries[:size]
}
