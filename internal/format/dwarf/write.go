package dwarf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"strings"
)

// A Rewrite says what a module's DWARF is to cite once it is merged. Any may be nil.
type Rewrite struct {
	// Name returns a label's or a symbol's new name, or "" if it is gone. Its address is then zero, as host linkers have it.
	Name func(string) string
	File func(number int) int
	// String returns the text to have in place of a name that an entry holds.
	String func([]byte) []byte
}

// A Writer gathers the DWARF of modules. Its zero value is empty.
type Writer struct {
	abbrev, info, loc, ranges section
	codes                     map[string]uint64 // of abbreviations, by their bytes
}

// A copier adds one module to a Writer.
type copier struct {
	*Writer
	Rewrite
	from *Info
	refs []ref // those of from.info that are yet to come
	// bases are where the module's share of each section starts.
	bases  map[string]int64
	known  map[variant]uint64
	moved  []int // the new offset of each entry
	links  []link
	values []value // of the current entry
}

// A variant is an abbreviation, with or without room for the number of any file.
type variant struct {
	*abbreviation
	wide bool
}

// A link is a value that holds an entry's offset, which may not be known until all are written.
type link struct {
	at, target int
	unit       int // where the offset counts from, or -1 if at is an index in refs
}

// Add appends a module's DWARF.
func (w *Writer) Add(in *Info, rewrite Rewrite) {
	c := &copier{
		Writer: w, Rewrite: rewrite, from: in, refs: in.info.refs, known: map[variant]uint64{}, moved: make([]int, 0, len(in.entries)),
		bases: map[string]int64{locName: int64(len(w.loc.data)), rangesName: int64(len(w.ranges.data))},
	}
	c.links = make([]link, 0, len(in.entries))
	w.info.data, w.info.refs = slices.Grow(w.info.data, 2*len(in.info.data)), slices.Grow(w.info.refs, len(in.info.refs))
	for i := range in.units {
		c.copyUnit(&in.units[i])
	}
	for _, l := range c.links {
		i := sort.Search(len(in.entries)-1, func(i int) bool { return in.entries[i].start >= l.target })
		if l.unit < 0 {
			w.info.refs[l.at].offset = int64(c.moved[i])
		} else {
			binary.LittleEndian.PutUint32(w.info.data[l.at:], uint32(c.moved[i]-l.unit))
		}
	}
	c.refs = in.loc.refs
	c.copyBytes(&w.loc, in.loc.data, 0, len(in.loc.data))
	c.refs = in.ranges.refs
	c.copyBytes(&w.ranges, in.ranges.data, 0, len(in.ranges.data))
}

func (c *copier) copyUnit(u *unit) {
	out := &c.info
	start := len(out.data)
	out.addNumber(0, 4)
	out.addNumber(uint64(u.version), 2)
	out.addRef(ref{size: 4, name: abbrevName})
	out.addNumber(addressSize, 1)
	for _, e := range u.entries {
		if c.moved = append(c.moved, len(out.data)); e.abbreviation == nil {
			out.addNumber(0, 1)
		} else {
			c.copyEntry(u, start, e)
		}
	}
	binary.LittleEndian.PutUint32(out.data[start:], uint32(len(out.data)-start-4))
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

func (c *copier) copyEntry(u *unit, unitStart int, e entry) {
	out, data := &c.info, c.from.info.data
	kind, at := variant{abbreviation: e.abbreviation}, e.values
	c.values = c.values[:0]
	for _, f := range e.fields {
		v := value{f, at, at + u.sizeOf(f.form, data[at:u.end])}
		kind.wide = kind.wide || f.isFile() && c.fileOf(v) > 0xff
		c.values, at = append(c.values, v), v.end
	}
	out.data = binary.AppendUvarint(out.data, c.codeOf(kind))
	for _, v := range c.values {
		switch {
		case v.isFile() && kind.wide:
			out.addNumber(c.fileOf(v), 4)
		case v.isFile():
			out.addNumber(c.fileOf(v), 1)
		case v.form == formRef4:
			c.links = append(c.links, link{len(out.data), u.start + int(number(data[v.start:v.end])), unitStart})
			out.addNumber(0, 4)
		case v.form == formRefAddr:
			c.links = append(c.links, link{len(out.refs), c.from.offsetAt(v.start, v.end-v.start), -1})
			out.addRef(ref{size: v.end - v.start, name: infoName})
		case v.form == formString && c.String != nil:
			out.data = append(append(out.data, c.String(data[v.start:v.end-1])...), 0)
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
		r.at, r.offset = r.at+shift, r.offset+c.bases[r.name]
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

// codeOf returns the number of an abbreviation, which it adds to the table if it is new.
func (c *copier) codeOf(kind variant) uint64 {
	if code, ok := c.known[kind]; ok {
		return code
	}
	encoded := append(binary.AppendUvarint(nil, kind.tag), kind.children)
	for _, f := range kind.fields {
		if f.isFile() {
			f.form = map[bool]uint64{false: formData1, true: formData4}[kind.wide]
		}
		encoded = binary.AppendUvarint(binary.AppendUvarint(encoded, f.attribute), f.form)
	}
	if c.codes == nil {
		c.codes = map[string]uint64{}
	}
	code, ok := c.codes[string(encoded)]
	if !ok {
		code = uint64(len(c.codes) + 1)
		c.codes[string(encoded)] = code
		c.abbrev.data = append(append(binary.AppendUvarint(c.abbrev.data, code), encoded...), 0, 0)
	}
	c.known[kind] = code
	return code
}

// Sections returns all that has been added.
func (w *Writer) Sections() (sections []Section) {
	if len(w.loc.data) > 0 {
		sections = append(sections, Section{locName, w.loc.text()})
	}
	if len(w.ranges.data) > 0 {
		sections = append(sections, Section{rangesName, w.ranges.text()})
	}
	return append(sections, Section{abbrevName, w.abbrev.text() + ".b8 0\n"}, Section{infoName, w.info.text()}, Section{".debug_macinfo", "\n"})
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
