package ar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// contents reads a whole archive back into the form that Write takes.
func contents(data []byte) ([]File, error) {
	a, err := Parse(data)
	if err != nil {
		return nil, err
	}
	var files []File
	byOffset := map[int64]int{}
	for m, err := range a.Members() {
		if err != nil {
			return nil, err
		}
		byOffset[m.Offset] = len(files)
		files = append(files, File{Name: m.Name, Data: m.Data})
	}
	for name, offset := range a.Symbols() {
		m, err := a.MemberAt(offset)
		if err != nil {
			return nil, err
		}
		if i, ok := byOffset[m.Offset]; ok {
			files[i].Symbols = append(files[i].Symbols, string(name))
		}
	}
	return files, nil
}

func sameFiles(a, b []File) bool {
	return slices.EqualFunc(a, b, func(a, b File) bool {
		return a.Name == b.Name && bytes.Equal(a.Data, b.Data) && slices.Equal(a.Symbols, b.Symbols)
	})
}

// entry spells a member with blank date, owner and mode, as rlibs can have.
func entry(name, data string) string {
	return fmt.Sprintf("%-48s%-10d`\n%s", name, len(data), data) + "\n"[:len(data)%2]
}

func le32(numbers ...uint32) (s string) {
	for _, n := range numbers {
		s += string(binary.LittleEndian.AppendUint32(nil, n))
	}
	return s
}

var dialects = []struct {
	name, data string
	format     Format
	want       []File
}{
	{"empty", magic, GNU, nil},
	{"no index, same name twice", magic + entry("a.o/", "1") + entry("a.o/", "22"), GNU,
		[]File{{Name: "a.o", Data: []byte("1")}, {Name: "a.o", Data: []byte("22")}}},
	{"no final padding", strings.TrimSuffix(magic+entry("a.o/", "1"), "\n"), GNU, []File{{Name: "a.o", Data: []byte("1")}}},
	{"BSD", magic + entry("#1/12", "__.SYMDEF\x00\x00\x00"+le32(8, 2, 100, 4)+"x\x00f\x00") + entry("#1/8", "a b.o\x00\x00\x00data"), BSD,
		[]File{{Name: "a b.o", Data: []byte("data"), Symbols: []string{"f"}}}},
	{"COFF", magic + entry("/", "\x00\x00\x00\x01\x00\x00\x00\xdaf\x00") + entry("/", le32(0, 0)) + entry("//", "program.obj\x00") + entry("/0", "hi"), COFF,
		[]File{{Name: "program.obj", Data: []byte("hi"), Symbols: []string{"f"}}}},
	{"thin", thinMagic + entry("//", "dir/a.o/\n") + entry("/0", "12345")[:headerSize] + entry("/0", "1")[:headerSize], GNU,
		[]File{{Name: "dir/a.o"}, {Name: "dir/a.o"}}},
}

func TestDialects(t *testing.T) {
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			got, err := contents([]byte(d.data))
			if err != nil || !sameFiles(got, d.want) {
				t.Fatalf("got %q, %v; want %q", got, err, d.want)
			}
			if a, _ := Parse([]byte(d.data)); a.Format() != d.format {
				t.Errorf("format is %v, want %v", a.Format(), d.format)
			}
		})
	}
}

func TestDamage(t *testing.T) {
	for want, data := range map[string]string{
		"does not start with":      "!<arch>",
		"ends inside":              magic + "a.o/",
		"no member header":         magic + strings.Repeat("x", 60),
		"not a number":             magic + strings.Replace(entry("a.o/", "ab"), "2 ", "-2", 1),
		"the file ends after 3":    (magic + entry("a.o/", "abcd"))[:71],
		"not in the table":         magic + entry("/7", ""),
		"does not end":             magic + entry("//", strings.Repeat("n", 5000)+"/\n") + entry("/0", ""),
		"name of length":           magic + entry("#1/9", "ab"),
		"more entries than fit":    magic + entry("/", "\xff\xff\xff\xff"),
		"1 entries but 0 names":    magic + entry("/", "\x00\x00\x00\x01\x00\x00\x00\x08"),
		"outside the archive":      magic + entry("/", "\x00\x00\x00\x01\x7f\x00\x00\x00f\x00"),
		"outside the symbol index": magic + entry("__.SYMDEF", le32(8, 9, 0, 0)),
		"another archive":          thinMagic + entry("/0:8", ""),
	} {
		_, err := contents([]byte(data))
		if _, ok := errors.AsType[*FormatError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a FormatError with %q", err, want)
		}
	}
}

func TestWriteReadsBack(t *testing.T) {
	file := rapid.Custom(func(t *rapid.T) File {
		return File{
			Name:    rapid.StringMatching(`[a/ #1._é]{1,20}|__\.SYMDEF`).Draw(t, "name"),
			Data:    rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
			Symbols: rapid.SliceOf(rapid.StringMatching(`[a-c]{0,5}`)).Draw(t, "symbols"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.SliceOf(file).Draw(t, "files")
		var buf bytes.Buffer
		if err := write(&buf, files, rapid.SampledFrom([]int64{0, math.MaxUint32}).Draw(t, "max32")); err != nil {
			t.Fatal(err)
		}
		if got, err := contents(buf.Bytes()); err != nil || !sameFiles(got, files) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestWriteLeavesDataAlone(t *testing.T) {
	backing := []byte("odd!")
	if err := Write(&bytes.Buffer{}, []File{{Name: "a", Data: backing[:3]}}); err != nil || string(backing) != "odd!" {
		t.Errorf("got %q, %v", backing, err)
	}
}

func TestWriteRefusesWhatItCannotSpell(t *testing.T) {
	for _, f := range []File{{}, {Name: "a\nb"}, {Name: "a", Symbols: []string{"x\x00y"}}} {
		if err := Write(&bytes.Buffer{}, []File{f}); err == nil {
			t.Errorf("wrote %q", f)
		}
	}
}

func TestSymbolsDoNotAllocate(t *testing.T) {
	var buf bytes.Buffer
	if err := Write(&buf, []File{{Name: "a", Symbols: slices.Repeat([]string{"name"}, 1000)}}); err != nil {
		t.Fatal(err)
	}
	a, err := Parse(buf.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	allocations := testing.AllocsPerRun(1, func() {
		total = 0
		for name := range a.Symbols() {
			total += len(name)
		}
	})
	if allocations > 2 || total != 4000 {
		t.Errorf("%v allocations for %d bytes of names", allocations, total)
	}
}

// FuzzParse checks that whatever can be read can be written and read again.
func FuzzParse(f *testing.F) {
	for _, d := range dialects {
		f.Add([]byte(d.data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := contents(data)
		var buf bytes.Buffer
		if err != nil || Write(&buf, files) != nil {
			return
		}
		if again, err := contents(buf.Bytes()); err != nil || !sameFiles(again, files) {
			t.Fatalf("wrote %q, read %q, %v", files, again, err)
		}
	})
}
