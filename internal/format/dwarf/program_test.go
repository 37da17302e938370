package dwarf_test

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	ours "github.com/ptxlink/ptxlink/internal/format/dwarf"
)

// lineTable returns a table for the file src/k.rs, whose header is as ptxas writes it.
func lineTable(program []byte) []byte {
	header := slices.Concat([]byte{1, 1, 256 - 5, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1}, []byte("src\x00\x00k.rs\x00\x01\x01\x00\x00"))
	rest := slices.Concat([]byte{2, 0}, binary.LittleEndian.AppendUint32(nil, uint32(len(header))), header, program)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(rest))), rest...)
}

// rowsOf has the standard library run a table's program.
func rowsOf(t *rapid.T, table []byte) (rows []dwarf.LineEntry) {
	const root, list, data4 = 0x11, 0x10, 0x06
	data, err := dwarf.New([]byte{1, root, 0, list, data4, 0, 0, 0}, nil, nil, []byte{12, 0, 0, 0, 2, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0}, table, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	unit, _ := data.Reader().Next()
	reader, err := data.LineReader(unit)
	for err == nil {
		var row dwarf.LineEntry
		if err = reader.Next(&row); err == nil {
			rows = append(rows, row)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return rows
}

func TestATableGetsOtherLinesAndNothingElse(t *testing.T) {
	setAddress := []byte{0, 9, 2, 0xa1, 0xa2, 0xa3, 0xa4, 0, 0, 0, 0}
	instruction := rapid.OneOf(
		rapid.SampledFrom([][]byte{{1}, {2, 0x90, 1}, {3, 0x7f}, {3, 0x80, 1}, {5, 9}, {8}, {9, 1, 1}, {0, 1, 1}, setAddress}),
		rapid.SliceOfN(rapid.ByteMin(10), 1, 1))
	rapid.Check(t, func(t *rapid.T) {
		table, scale := lineTable(slices.Concat(rapid.SliceOf(instruction).Draw(t, "program")...)), rapid.Int64Range(1, 5000).Draw(t, "scale")
		change := func(line int64) int64 { return line*scale + line%3 }
		out, moved, err := ours.RewriteProgram(table, ours.ProgramRewrite{Line: change, Stamp: func(file string, old ours.Stamp) ours.Stamp {
			return ours.Stamp{Time: old.Time << 30, Size: uint64(len(file))}
		}})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(rowsOf(t, table), rowsOf(t, out), func(old, row dwarf.LineEntry) bool {
			isStamped := *row.File == dwarf.LineFile{Name: "src/k.rs", Mtime: 1 << 30, Length: len("src/k.rs")}
			old.Line, old.File = int(change(int64(old.Line))), row.File
			return old == row && isStamped
		}) {
			t.Fatalf("%v became %v", rowsOf(t, table), rowsOf(t, out))
		}
		for at := range table {
			if address := setAddress[3:]; at >= 3 && slices.Equal(table[at-3:min(at+8, len(table))], setAddress) && !slices.Equal(out[moved[uint64(at)]:][:8], address) {
				t.Fatalf("the address at %d is not at %d", at, moved[uint64(at)])
			}
		}
	})
}

func FuzzRewriteProgram(f *testing.F) {
	f.Add(lineTable([]byte{0, 9, 2, 0, 0, 0, 0, 0, 0, 0, 0, 3, 70, 1, 230, 0, 1, 1}))
	f.Add(lineTable([]byte{0, 0xff, 0xff, 0x7f, 3, 0x80}))
	f.Fuzz(func(t *testing.T, table []byte) {
		same := ours.ProgramRewrite{Line: func(line int64) int64 { return line }, Stamp: func(_ string, old ours.Stamp) ours.Stamp { return old }}
		once, _, err := ours.RewriteProgram(table, same)
		if err != nil {
			return
		}
		if twice, _, err := ours.RewriteProgram(once, same); err != nil || !slices.Equal(once, twice) {
			t.Errorf("%x became %x, and then %x: %v", table, once, twice, err)
		}
	})
}
