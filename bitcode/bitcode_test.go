package bitcode_test

//go:generate llvm-as testdata/symbols.ll

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func Example() {
	data, err := os.ReadFile("testdata/symbols.bc")
	if err != nil {
		log.Fatal(err)
	}
	raw, err := bitcode.Unpack(data, 1<<30)
	if err != nil {
		log.Fatal(err)
	}
	module, err := bitcode.Read(raw)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range module.Symbols {
		if s.Kind == bitcode.Kernel {
			fmt.Println(module.Triple, s.Name, s.Params)
		}
	}
	// Output: nvptx64-nvidia-cuda scale [ptr f32 i64]
}

func TestReadListsEverySymbol(t *testing.T) {
	m, err := bitcode.Read(testenv.ReadFile(t, "testdata", "symbols.bc"))
	testenv.Check(t, err)
	want := []bitcode.Symbol{
		{Name: "counter", Kind: bitcode.Variable, Linkage: bitcode.External, Defined: true},
		{Name: "table", Kind: bitcode.Constant, Linkage: bitcode.Private, Defined: true},
		{Name: "tentative", Kind: bitcode.Variable, Linkage: bitcode.Common, Defined: true},
		{Name: "optional", Kind: bitcode.Variable, Linkage: bitcode.ExternWeak},
		{Name: "elsewhere", Kind: bitcode.Function, Linkage: bitcode.External},
		{Name: "scale", Kind: bitcode.Kernel, Linkage: bitcode.External, Defined: true, Params: []string{"ptr", "f32", "i64"}},
		{Name: "fallback", Kind: bitcode.Function, Linkage: bitcode.Weak, Defined: true},
		{Name: "generic", Kind: bitcode.Function, Linkage: bitcode.LinkOnceODR, Defined: true},
		{Name: "hidden", Kind: bitcode.Function, Linkage: bitcode.Internal, Defined: true},
		{Name: "copy", Kind: bitcode.Function, Linkage: bitcode.AvailableExternally, Defined: true},
		{Name: "other_name", Kind: bitcode.Alias, Linkage: bitcode.External, Defined: true},
	}
	if !reflect.DeepEqual(m.Symbols, want) {
		t.Errorf("symbols:\n got %v\nwant %v", m.Symbols, want)
	}
	if m.Source != "symbols" || m.LLVMVersion < 15 || !strings.HasPrefix(m.Producer, fmt.Sprint("LLVM", m.LLVMVersion, ".")) {
		t.Errorf("source %q, producer %q, version %d", m.Source, m.Producer, m.LLVMVersion)
	}
}

func u32(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }

func wrapped(raw []byte) []byte {
	return slices.Concat(u32(0x0B17C0DE), u32(0), u32(24), u32(len(raw)), u32(0), u32(0), raw, u32(0))
}

func rustObject(version int, raw []byte) []byte {
	var deflated bytes.Buffer
	w, _ := flate.NewWriter(&deflated, flate.BestSpeed)
	_, _ = w.Write(raw)
	_ = w.Close()
	header := slices.Concat([]byte("RUST_OBJECT"), u32(version))
	if version == 2 {
		header = slices.Concat(header, u32(4), []byte("unit"))
	}
	return slices.Concat(header, u32(deflated.Len()), u32(0), deflated.Bytes(), []byte{0})
}

func TestUnpackUndoesEveryPacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Repeats make data that inflates more than bitcode usually does.
		body := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "body"), rapid.IntRange(1, 3000).Draw(t, "repeats"))
		raw := append([]byte("BC\xc0\xde"), body...)
		for _, packed := range [][]byte{raw, wrapped(raw), rustObject(1, raw), rustObject(2, raw)} {
			if got, err := bitcode.Unpack(packed, int64(len(raw))); err != nil || !bytes.Equal(got, raw) {
				t.Fatalf("%.16q unpacks to %d bytes, %v; want %d", packed, len(got), err, len(raw))
			}
		}
		if _, err := bitcode.Unpack(rustObject(2, raw), int64(len(raw)-1)); !errors.Is(err, bitcode.ErrTooLarge) {
			t.Fatalf("one byte over the limit: %v", err)
		}
	})
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	raw := testenv.ReadFile(t, "testdata", "symbols.bc")
	for want, data := range map[string][]byte{
		"not LLVM bitcode":         []byte("int main() {}"),
		"wrapper promises":         wrapped(raw)[:100],
		"payload is cut short":     rustObject(1, raw)[:100],
		"payload is of version 3":  rustObject(3, raw),
		"damaged bitcode at byte ": raw[:len(raw)/2],
	} {
		unpacked, err := bitcode.Unpack(data, 1<<20)
		if err == nil {
			_, err = bitcode.Read(unpacked)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func FuzzUnpackAndRead(f *testing.F) {
	raw := testenv.ReadFile(f, "testdata", "symbols.bc")
	for _, seed := range [][]byte{raw, wrapped(raw), rustObject(1, raw), rustObject(2, raw)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 20
		unpacked, err := bitcode.Unpack(data, limit)
		if err != nil {
			return
		}
		if len(unpacked) > max(limit, len(data)) {
			t.Fatalf("unpacked %d bytes", len(unpacked))
		}
		if m, err := bitcode.Read(unpacked); err == nil && slices.ContainsFunc(m.Symbols, func(s bitcode.Symbol) bool { return s.Linkage == "" }) {
			t.Fatal("a symbol has no linkage")
		}
	})
}
