package spare

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const kindPTX, kindCubin = 1, 2

type entry struct {
	kind, sm int
	code     string // of eight bytes
}

func container(entries ...entry) []byte {
	le := binary.LittleEndian
	out := le.AppendUint64([]byte("\x50\xed\x55\xba\x01\x00\x10\x00"), uint64(72*len(entries)))
	for _, e := range entries {
		header := make([]byte, 64)
		le.PutUint16(header, uint16(e.kind))
		le.PutUint32(header[4:], 64)
		le.PutUint64(header[8:], 8)
		le.PutUint32(header[28:], uint32(e.sm))
		out = append(append(out, header...), e.code...)
	}
	return out
}

func objectOf(fatbins ...[]byte) []byte {
	link := &hostobj.Link{Machine: object.MachineAMD64, Fatbin: bytes.Join(fatbins, nil), Modules: []string{"_id"}}
	return link.WriteRelocatable()
}

// The two files have the same machine code for sm_80.
var twoFiles = objectOf(
	container(entry{kindCubin, 80, "the same"}, entry{kindCubin, 90, "cubin a9"}, entry{kindPTX, 80, "ptx a 80"}, entry{kindPTX, 90, "ptx a 90"}),
	container(entry{kindCubin, 80, "the same"}, entry{kindCubin, 90, "cubin b9"}, entry{kindPTX, 80, "ptx b 80"}),
)

func TestEachFileGetsItsOwnPTXBack(t *testing.T) {
	data, err := SetAside(twoFiles, []string{"sm_80"})
	testenv.Check(t, err)
	f, err := object.ParseELF(data)
	testenv.Check(t, err)
	table, err := Read(f)
	testenv.Check(t, err)
	found, err := fatbin.Find(data)
	testenv.Check(t, err)
	for i, want := range []struct{ left, spare string }{{"the samecubin a9ptx a 90", "ptx a 80"}, {"the samecubin b9", "ptx b 80"}} {
		if left, spare := codeOf(found[i]), codeOf(table.For(found[i])); left != want.left || spare != want.spare {
			t.Errorf("file %d has %q, and %q to spare", i, left, spare)
		}
	}
}

func codeOf(f fatbin.Fatbin) (code string) {
	for _, e := range f.Entries {
		code += string(e.Stored)
	}
	return code
}

func TestPTXAfterACubin(t *testing.T) {
	cubin := Append([]byte("cubin"), container(entry{kindPTX, 90, "ptx a 90"}))
	if ptx, err := After(cubin); err != nil || codeOf(ptx) != "ptx a 90" {
		t.Errorf("got %q, %v", codeOf(ptx), err)
	}
	if _, err := After(cubin[10:]); err == nil {
		t.Error("PTX that is cut short is taken")
	}
}

func FuzzSpare(f *testing.F) {
	aside, err := SetAside(twoFiles, []string{"sm_80"})
	testenv.Check(f, err)
	f.Add(twoFiles)
	f.Add(aside)
	f.Add(Append([]byte("cubin"), container(entry{kindPTX, 90, "ptx a 90"})))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = After(data)
		if elf, err := object.ParseELF(data); err == nil {
			_, _ = Read(elf)
		}
		if out, err := SetAside(data, []string{"sm_80"}); err == nil {
			if _, err := object.ParseELF(out); err != nil {
				t.Errorf("the object is damaged: %v", err)
			}
		}
	})
}
