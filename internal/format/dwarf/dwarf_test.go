package dwarf

import (
	stddwarf "debug/dwarf"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A unit with children; a variable with a name, a file, an address and a type; and a type with a name.
const abbreviations = ".b8 1,17,1,0,0, 2,52,0,3,8,58,11,17,1,73,19,0,0, 3,36,0,3,8,0,0, 0"

// module describes a variable, whose type comes after it.
func module(name byte, file int) []Section {
	return []Section{{abbrevName, abbreviations}, {infoName, fmt.Sprintf(`
.b32 28 .b8 2, 0 .b32 .debug_abbrev .b8 8
.b8 1
.b8 2, %d, 0, %d .b64 start+4 .b32 28
.b8 3, %d, 0 // its type
.b8 0`, name, file, name-'a'+'A')}}
}

func decode(t *rapid.T, sections []Section) *stddwarf.Data {
	bytesOf := map[string][]byte{}
	for _, s := range sections {
		read, _ := readSection(s.Text)
		bytesOf[s.Name] = read.data
	}
	data, err := stddwarf.New(bytesOf[abbrevName], nil, nil, bytesOf[infoName], nil, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestMergedEntriesKeepTheirFilesAndTypes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var modules []Module
		var want, got []string
		for i, moved := range rapid.SliceOfN(rapid.IntRange(0, 70000), 1, 20).Draw(t, "files") {
			name := byte('a' + i)
			in, err := Read(module(name, i+1))
			if err != nil {
				t.Fatal(err)
			}
			modules = append(modules, Module{in, Rewrite{File: func(n int) int { return n + moved }}})
			want = append(want, fmt.Sprintf("%c %d %c", name, i+1+moved, name-'a'+'A'))
		}
		data := decode(t, Merge(modules, false))
		entries, types := data.Reader(), data.Reader()
		for e, _ := entries.Next(); e != nil; e, _ = entries.Next() {
			if at, ok := e.Val(stddwarf.AttrType).(stddwarf.Offset); ok {
				types.Seek(at)
				typ, _ := types.Next()
				got = append(got, fmt.Sprintf("%v %v %v", e.Val(stddwarf.AttrName), e.Val(stddwarf.AttrDeclFile), typ.Val(stddwarf.AttrName)))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAnyNameComesBackFromItsToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names, g := rapid.SliceOfN(rapid.SliceOf(rapid.ByteMin(1)), 1, 200).Draw(t, "names"), NewNameTable(0)
		var short, whole []byte
		for _, name := range names {
			short, whole = append(append(append(short, 3), g.Shorten(name)...), 0), append(append(append(whole, 3), name...), 0)
		}
		merged := func(types []byte, more ...Section) []Section {
			info := fmt.Sprintf(".b32 %d .b8 2, 0 .b32 0 .b8 8, 1 %s .b8 0", 9+len(types), (&section{data: types}).text())
			in, err := Read(append(more, Section{abbrevName, abbreviations}, Section{infoName, info}))
			if err != nil {
				t.Fatal(err)
			}
			return Merge([]Module{{Info: in}}, false)
		}
		if got, want := merged(short, g.Section()), merged(whole); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLabelsAreRenamedOrDropped(t *testing.T) {
	in, err := Read(module('a', 1))
	if err != nil {
		t.Fatal(err)
	}
	var modules []Module
	for _, name := range []string{"first", "", "third"} {
		modules = append(modules, Module{in, Rewrite{Name: func(string) string { return name }}})
	}
	merged, err := Read(Merge(modules, false))
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Collect(merged.Names()); !slices.Equal(got, []string{"first", "third"}) || len(merged.units) != 3 {
		t.Errorf("%d units cite %q", len(merged.units), got)
	}
}

// FuzzRead checks that whatever is read can be written, and then has as many entries.
func FuzzRead(f *testing.F) {
	f.Add(abbreviations, module('a', 1)[1].Text, "here: .b64 a-b, 0x10, -1", "")
	f.Add(abbreviations, ".b32 end-start start: .b8 4, 0 .b32 0 .b8 8, 1, 0 end:", "", "")
	f.Add(abbreviations, module(tokenMark, 1)[1].Text, "", "BG5hbWU")
	f.Add(citingAbbreviations, citingUnits([]citingUnit{{1, 1}, {2, 2}, {1, 0}}), "", "")
	f.Fuzz(func(t *testing.T, abbrev, info, loc, nameTable string) {
		sections := []Section{{abbrevName, abbrev}, {infoName, info}, {locName, loc}}
		if nameTable != "" {
			sections = append(sections, Section{NameTableSection, nameTable})
		}
		in, err := Read(sections)
		if err != nil {
			return
		}
		merged := Merge([]Module{{in, Rewrite{File: func(n int) int { return n + 300 }}}}, true)
		if again, err := Read(merged); err == nil && len(again.entries) != len(in.entries) && !in.crossUnits {
			t.Errorf("%d entries became %d", len(in.entries), len(again.entries))
		}
	})
}
