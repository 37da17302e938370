package bitstream

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// An entry is a record, or a block if it has children.
type entry struct {
	id       uint32
	ops      []uint64
	blob     []byte
	children []entry
}

func drawBlock(t *rapid.T, depth int) entry {
	block := entry{id: rapid.Uint32Min(1).Draw(t, "id")}
	for range rapid.IntRange(1, 4).Draw(t, "entries") {
		e := entry{id: rapid.Uint32().Draw(t, "code"), ops: rapid.SliceOfN(rapid.Uint64(), 1, 20).Draw(t, "ops")}
		switch rapid.IntRange(0, depth+1).Draw(t, "kind") {
		case 0:
		case 1:
			e.blob = rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "blob")
		default:
			e = drawBlock(t, depth-1)
		}
		block.children = append(block.children, e)
	}
	return block
}

func (e entry) write(w *Writer) {
	switch {
	case e.children != nil:
		w.Enter(uint64(e.id))
		for _, child := range e.children {
			child.write(w)
		}
		w.End()
	case e.blob != nil:
		w.Blob(e.id, e.ops, e.blob)
	default:
		w.Record(e.id, e.ops...)
	}
}

func readAll(c *Cursor) (entries []entry, err error) {
	for err == nil && c.Next() {
		e := entry{id: c.Code, ops: slices.Clone(c.Ops), blob: bytes.Clone(c.Blob)}
		if c.IsBlock {
			e = entry{id: uint32(c.Sub.ID)}
			e.children, err = readAll(c.Sub.Open())
		}
		entries = append(entries, e)
	}
	if err == nil {
		err = c.Err()
	}
	return entries, err
}

func TestReaderReadsWhatWriterWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawBlock(t, 2)
		w := NewWriter("TEST", 0)
		want.write(w)
		data := w.Bytes()
		if got, err := readAll(Open(data)); err != nil || !reflect.DeepEqual(got, []entry{want}) {
			t.Fatalf("read %v, %v; want %v", got, err, want)
		}
		if _, err := readAll(Open(data[:rapid.IntRange(13, len(data)-1).Draw(t, "cut")])); err == nil {
			t.Fatal("a stream that is cut short reads without error")
		}
	})
}

func TestAbbreviatedFields(t *testing.T) {
	w := NewWriter("TEST", 0)
	w.Enter(8)
	w.id(idDefineAbbrev)
	w.vbr(5, 5)
	for _, f := range []field{{encFixed, 3}, {encVBR, 4}, {encFixed, 0}, {encoding: encArray}, {encoding: encChar6}} {
		w.fixed(uint64(f.encoding)<<1, 4)
		if f.encoding == encFixed || f.encoding == encVBR {
			w.vbr(f.value, 5)
		}
	}
	w.id(idFirstDefined)
	w.fixed(5, 3)
	w.vbr(1000, 4)
	w.vbr(2, 6)
	w.fixed(0, 6)
	w.fixed(63, 6)
	w.End()
	want := []entry{{id: 8, children: []entry{{id: 5, ops: []uint64{1000, 0, 'a', '_'}}}}}
	if got, err := readAll(Open(w.Bytes())); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %v, %v; want %v", got, err, want)
	}
}
