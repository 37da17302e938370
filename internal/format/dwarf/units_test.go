package dwarf

import (
	stddwarf "debug/dwarf"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

// A unit with a language; a struct with a name; and a member whose type may be in any unit.
const citingAbbreviations = ".b8 1,17,1,19,11,0,0, 2,19,1,3,8,0,0, 3,13,0,73,16,0,0, 0"

// A citingUnit has a struct, whose one member has the struct of some unit for its type.
type citingUnit struct{ language, cited int }

func citingUnits(units []citingUnit) (text string) {
	const size, structAt = 27, 13
	for i, u := range units {
		text += fmt.Sprintf(".b32 %d .b8 2, 0 .b32 .debug_abbrev .b8 8, 1, %d, 2, %d, 0, 3 .b64 .debug_info+%d .b8 0, 0\n", size-4, u.language, 'a'+i, size*u.cited+structAt)
	}
	return text
}

func TestEachLanguageHasOneUnitWithAllThatItCites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		units := make([]citingUnit, rapid.IntRange(1, 12).Draw(t, "units"))
		for i := range units {
			units[i] = citingUnit{rapid.IntRange(1, 3).Draw(t, "language"), rapid.IntRange(0, len(units)-1).Draw(t, "cited")}
		}
		want, got := map[string]int{}, map[string]int{}
		for i, u := range units {
			want[fmt.Sprint("unit of ", u.language)] = 1
			for range units {
				want[fmt.Sprintf("%c cites %c in %d", 'a'+i, 'a'+units[i].cited, u.language)], i = 1, units[i].cited
			}
		}
		in, err := Read([]Section{{abbrevName, citingAbbreviations}, {infoName, citingUnits(units)}})
		if err != nil {
			t.Fatal(err)
		}
		data := decode(t, Merge([]Module{{Info: in}}, false))
		entries, types := data.Reader(), data.Reader()
		var language, name any
		var start stddwarf.Offset
		for e, _ := entries.Next(); e != nil; e, _ = entries.Next() {
			switch e.Tag {
			case stddwarf.TagCompileUnit:
				start, language = e.Offset, e.Val(stddwarf.AttrLanguage)
				got[fmt.Sprint("unit of ", language)]++
			case stddwarf.TagStructType:
				name = e.Val(stddwarf.AttrName)
			case stddwarf.TagMember:
				at := e.Val(stddwarf.AttrType).(stddwarf.Offset)
				types.Seek(at)
				if typ, _ := types.Next(); at > start && typ.Tag == stddwarf.TagStructType {
					got[fmt.Sprintf("%v cites %v in %v", name, typ.Val(stddwarf.AttrName), language)]++
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
