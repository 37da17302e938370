package ptxir

import (
	"slices"
	"strconv"
	"strings"
)

// lineAfter returns the number that follows a file's in a .loc directive, and where it is.
func lineAfter(text string, file span) (span, uint32) {
	at := span{file.end, file.end}
	for at.start < len(text) && text[at.start] <= ' ' {
		at.start++
	}
	for at.end = at.start; at.end < len(text) && isNameByte(text[at.end]); {
		at.end++
	}
	line, _ := parseInteger(at.of(text))
	return at, uint32(line)
}

// ChangeLines replaces the numbers of lines in the .loc directives of a module that has no changes
// waiting, and those of four bytes in its DWARF if that has a table of names.
func (m *Module) ChangeLines(change func(line uint32) uint32) {
	for _, s := range m.Symbols {
		var edits []edit
		for _, file := range s.files {
			if at, line := lineAfter(s.text, file); change(line) != line {
				edits = append(edits, edit{at, strconv.Itoa(int(change(line)))})
			}
		}
		s.respell(edits)
	}
	if m.abridged != nil {
		m.abridged.ChangeLines(change)
	}
}

// SourceFiles returns the path of each file that the module's .file directives name.
func (m *Module) SourceFiles() (paths []string) {
	for _, f := range m.files {
		var parts []string // a folder may come first
		for t := scan(f.spec); t.kind == tokString; t.next() {
			part, err := strconv.Unquote(t.at.of(f.spec))
			if err != nil {
				part = strings.Trim(t.at.of(f.spec), `"`)
			}
			parts = append(parts, part)
		}
		paths = append(paths, strings.Join(parts, "/"))
	}
	return paths
}

// HiddenLines are what a unit has been made without, so that its text stays the same when lines of the source move.
type HiddenLines struct {
	// Located has the lines of its .loc directives, which have 1 in place of the first, and so on. Line 0 stays.
	Located []uint32
	// Described has those of its DWARF, in order, which are all 0 there.
	Described []uint32
}

// HiddenTime is the time stamp of the files of such a unit, whose size is 0. With none, ptxas would look at each file.
const HiddenTime = 1

// A sourceLine is a file's number in a unit, and below that a line's. They sort as both do.
type sourceLine uint64

func (w *unitWriter) lineAt(s *Symbol, file span) (span, sourceLine) {
	number, _ := parseInteger(file.of(s.text))
	at, line := lineAfter(s.text, file)
	return at, sourceLine(w.file(int(number)))<<32 | sourceLine(line)
}

// rankLines finds the lines that the unit's code has. Their stand-ins are in the same order, so ptxas sees no other difference.
func (w *unitWriter) rankLines() {
	for _, s := range slices.Concat(w.Copies, w.Own) {
		for _, file := range s.files {
			if _, line := w.lineAt(s, file); uint32(line) != 0 {
				w.lines = append(w.lines, line)
			}
		}
	}
	slices.Sort(w.lines)
	w.lines = slices.Compact(w.lines)
	for _, line := range w.lines {
		w.Hidden.Located = append(w.Hidden.Located, uint32(line))
	}
}

// hideLine adds the edit that gives a .loc directive its stand-in.
func (w *unitWriter) hideLine(edits []edit, s *Symbol, file span) []edit {
	at, line := w.lineAt(s, file)
	if rank, found := slices.BinarySearch(w.lines, line); found {
		edits = append(edits, edit{at, strconv.Itoa(rank + 1)})
	}
	return edits
}

func (w *unitWriter) hideDescribed(line uint32) uint32 {
	w.Hidden.Described = append(w.Hidden.Described, line)
	return 0
}
