package dwarf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Rewrite says what a module's DWARF is to cite once it is merged. Any may be nil.
type Rewrite struct {
	// Name returns a label's or a symbol's new name, or "" if it is gone. Its address is then zero, as host linkers have it.
	Name func(string) string
	File func(number int) int
	// Line is as for [Info.ChangeLines].
	Line func(line uint32) uint32
}

// A Module is the DWARF of one module that is to be merged.
type Module struct {
	*Info
	Rewrite
}

// A copier writes one module's share of the merged sections.
type copier struct {
	Rewrite
	from              *Info
	refs              []ref // those of from.info that are yet to come
	info, loc, ranges section
	// Where the module's share of each section starts.
	locBase, rangesBase int64
	table               *table
	codes               []uint64 // in table, of from's abbreviations
	wide                bool     // some file's number has needed more than a byte
	moved               []int    // the new offset of each entry's last copy
	links               []link   // of the current unit
	values              []value  // of the current entry
}

// A link is a value that holds an entry's offset, which may not be known until all are written.
type link struct{ at, target int }

// Merge returns the sections that describe all the modules. It works on them side
// by side, unless inOrder is set for the sake of their Rewrites.
func Merge(modules []Module, inOrder bool) (sections []Section) {
	var workers errgroup.Group
	if inOrder {
		workers.SetLimit(1)
	}
	t, copiers := &table{codes: map[string]uint64{}}, make([]*copier, len(modules))
	var loc, ranges int64
	for i, m := range modules {
		copiers[i] = &copier{Rewrite: m.Rewrite, from: m.Info, table: t, codes: t.add(m.abbreviations), locBase: loc, rangesBase: ranges}
		loc, ranges = loc+int64(len(m.loc.data)), ranges+int64(len(m.ranges.data))
	}
	infos, locs, rangeLists := make([]string, len(modules)), make([]string, len(modules)), make([]string, len(modules))
	for i, c := range copiers {
		workers.Go(func() error {
			c.copyAll()
			infos[i], locs[i], rangeLists[i] = c.info.text(), c.loc.text(), c.ranges.text()
			return nil
		})
	}
	_ = workers.Wait()
	if loc > 0 {
		sections = append(sections, Section{locName, strings.Join(locs, "")})
	}
	if ranges > 0 {
		sections = append(sections, Section{rangesName, strings.Join(rangeLists, "")})
	}
	abbrev := t.section(slices.ContainsFunc(copiers, func(c *copier) bool { return c.wide }))
	return append(sections, Section{abbrevName, abbrev.text()}, Section{infoName, strings.Join(infos, "")}, Section{".debug_macinfo", "\n"})
}

func (c *copier) copyAll() {
	in := c.from
	size := len(in.info.data) + len(in.entries)
	if in.nameTable != nil {
		size *= 3 // a guess at what its names grow to
	}
	c.info.data, c.info.refs = make([]byte, 0, size), make([]ref, 0, len(in.info.refs))
	c.moved, c.links = make([]int, len(in.entries)), make([]link, 0, len(in.entries))
	for _, units := range in.groups() {
		c.copyUnits(units)
	}
	c.refs = in.loc.refs
	c.copyBytes(&c.loc, in.loc.data, 0, len(in.loc.data))
	c.refs = in.ranges.refs
	c.copyBytes(&c.ranges, in.ranges.data, 0, len(in.ranges.data))
}

// A value is where one of an entry's values is.
type value struct {
	field
	start, end int
}

func (f field) isFile() bool {
	return (f.attribute == attrDeclFile || f.attribute == attrCallFile) && (f.form == formData1 || f.form == formData2 || f.form == formData4 || f.form == formUnsigned)
}

func (c *copier) fileOf(v value) uint64 {
	data := c.from.info.data[v.start:v.end]
	file := number(data)
	if v.form == formUnsigned {
		file, _ = binary.Uvarint(data)
	}
	if c.File == nil {
		return file
	}
	return uint64(c.File(int(file)))
}

func (c *copier) copyEntry(u *unit, e entry) {
	out, data := &c.info, c.from.info.data
	wide, at := false, e.values
	c.values = c.values[:0]
	for _, f := range e.fields {
		v := value{f, at, at + u.sizeOf(f.form, data[at:u.end])}
		wide = wide || f.isFile() && c.fileOf(v) > 0xff
		c.values, at = append(c.values, v), v.end
	}
	out.data, c.wide = binary.AppendUvarint(out.data, c.table.variant(c.codes[e.index], wide)), c.wide || wide
	for _, v := range c.values {
		switch {
		case e.omits(v.field):
		case v.isFile() && wide:
			out.addNumber(c.fileOf(v), 4)
		case v.isFile():
			out.addNumber(c.fileOf(v), 1)
		case c.Line != nil && v.isWideLine():
			out.addNumber(uint64(c.Line(binary.LittleEndian.Uint32(data[v.start:]))), 4)
		case v.form == formRef4:
			c.links = append(c.links, link{len(out.data), u.start + int(number(data[v.start:v.end]))})
			out.addNumber(0, 4)
		case v.form == formRefAddr:
			c.links = append(c.links, link{len(out.data), c.from.offsetAt(v.start, v.end-v.start)})
			out.addNumber(0, 4)
		case v.form == formString && c.from.nameTable != nil:
			out.data = append(append(out.data, c.from.nameTable.Expand(data[v.start:v.end-1])...), 0)
		default:
			c.copyBytes(out, data, v.start, v.end)
		}
	}
}

// copyBytes copies a range of a section whose refs are in c.refs.
func (c *copier) copyBytes(out *section, data []byte, start, end int) {
	shift := len(out.data) - start
	out.data = append(out.data, data[start:end]...)
	for ; len(c.refs) > 0 && c.refs[0].at < end; c.refs = c.refs[1:] {
		r := c.refs[0]
		if r.at < start || r.at+r.size > end {
			continue
		}
		switch r.at += shift; r.name {
		case locName:
			r.offset += c.locBase
		case rangesName:
			r.offset += c.rangesBase
		}
		subtracts := r.minus != ""
		if r.name = c.rename(r.name); subtracts {
			r.minus = c.rename(r.minus)
		}
		if r.name != "" && subtracts == (r.minus != "") {
			out.refs = append(out.refs, r)
		}
	}
}

func (c *copier) rename(name string) string {
	if c.Name == nil || name[0] == '.' && name != ".debug_str" {
		return name
	}
	return c.Name(name)
}

// RewriteStrings returns the text of .debug_str with each string changed. Each must have a label before it.
func RewriteStrings(text string, change func([]byte) []byte) (string, error) {
	s, err := readSection(text)
	var out strings.Builder
	for _, label := range slices.SortedFunc(maps.Keys(s.labels), func(a, b string) int { return cmp.Or(s.labels[a]-s.labels[b], strings.Compare(a, b)) }) {
		old, _, _ := bytes.Cut(s.data[s.labels[label]:], []byte{0})
		out.WriteString("\n" + label + ":" + (&section{data: append(slices.Clip(change(old)), 0)}).text())
	}
	return out.String(), err
}
