package object

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

var samples = map[string]Kind{
	"":                                 Unknown,
	"hello":                            Unknown,
	"// only a comment":                Unknown,
	"__global__ void k() {}":           Unknown,
	"INPUT(libLLVM.so.22)":             Unknown,
	"!<arch>\n":                        Archive,
	"!<thin>\n":                        ThinArchive,
	"BC\xc0\xde":                       Bitcode,
	"\xde\xc0\x17\x0b":                 Bitcode,
	"RUST_OBJECT\x02":                  RustObject,
	"rust\x00\x00\x00\x0a":             RustMetadata,
	"\x00\x00\x00\x00rust\x00\x00\x00": RustMetadata,
	"\x50\xed\x55\xba":                 Fatbin,
	"\x7fELF":                          HostELF,

	"\x7fELF\x02\x01" + strings.Repeat("\x00", 12) + "\xbe" + strings.Repeat("\x00", 45): Cubin,

	"/* a */ // b\r\n.version 8.0":                          PTX,
	"\xff\xfe.\x00v\x00e\x00r\x00s\x00i\x00o\x00n\x00 \x00": PTX,
	strings.Repeat("// licence\n", 2000) + ".version 8.0":   PTX,
	"\xef\xbb\xbf; a\ntarget triple = \"nvptx64\"":          LLVMText,
	"; a\rdefine void @f() {":                               LLVMText,
	".\x00v\x00e\x00r\x00s\x00i\x00o\x00n\x00":              UnmarkedUTF16,
	"\x00@\x00x\x00 \x00=\x00 ":                             UnmarkedUTF16,
	"h\x00e\x00l\x00l\x00o\x00":                             Unknown,
	"@x = global i32 0":                                     LLVMText,
	"define void @f() {":                                    LLVMText,
}

func TestSniff(t *testing.T) {
	for data, want := range samples {
		if got := Sniff([]byte(data)); got != want {
			t.Errorf("Sniff(%.40q) = %v, want %v", data, got, want)
		}
	}
}

func assemble(tb testing.TB, triple, source string) []byte {
	path := filepath.Join(tb.TempDir(), "a.s")
	testenv.Check(tb, os.WriteFile(path, []byte(source), 0o600))
	testenv.Run(tb, testenv.LLVM(tb, "llvm-mc"), "-triple="+triple, "-filetype=obj", "-o", path+".o", path)
	return testenv.ReadFile(tb, path+".o")
}

func TestHostObjects(t *testing.T) {
	const bitcode = "\n.byte 0x42, 0x43, 0xc0, 0xde\n"
	for _, c := range []struct {
		triple, bitcode, metadata string
		kind                      Kind
	}{
		{"x86_64-linux", ".llvmbc", ".rmeta", HostELF},
		{"i686-linux", ".llvmbc", ".rmeta", HostELF},
		{"powerpc64-linux", ".llvmbc", ".rmeta", HostELF},
		{"x86_64-windows-msvc", ".llvmbc", `".rmeta-link"`, HostCOFF},
		{"arm64-apple-macos", "__LLVM,__bitcode", "__DWARF,.rmeta", HostMachO},
	} {
		code := assemble(t, c.triple, ".section "+c.bitcode+bitcode)
		if kind, embedded := Sniff(code), EmbeddedBitcode(code); kind != c.kind || string(embedded) != "BC\xc0\xde" {
			t.Errorf("%s: %v with bitcode %q", c.triple, kind, embedded)
		}
		if kind := Sniff(assemble(t, c.triple, ".section "+c.metadata+bitcode)); kind != RustMetadata {
			t.Errorf("%s: metadata is %v", c.triple, kind)
		}
	}
}

func TestELFAgreesWithTheStandardLibrary(t *testing.T) {
	const source = ".data\n.globl g\n.weak w\nl: .long 1\ng: .long u\nw: .long 2\n.size g, 4\n.comm c, 8\n"
	for _, triple := range []string{"x86_64-linux", "i686-linux", "powerpc64-linux", "powerpc-linux"} {
		data := assemble(t, triple, source)
		f, err := ParseELF(data)
		testenv.Check(t, err)
		got, err := f.Symbols()
		testenv.Check(t, err)
		reference, err := elf.NewFile(bytes.NewReader(data))
		testenv.Check(t, err)
		want, err := reference.Symbols()
		testenv.Check(t, err)
		for i, w := range want {
			if g := got[i+1]; string(g.Name) != w.Name || g.Bind<<4|g.Type != w.Info || g.Value != w.Value || g.Size != w.Size ||
				g.Section != int(w.Section) && (g.Section != Common || w.Section != elf.SHN_COMMON) {
				t.Errorf("%s: got %+v, want %+v", triple, g, w)
			}
		}
		var uses []string
		for s := range f.Sections() {
			for r := range f.Relocations(s) {
				uses = append(uses, string(got[r.Symbol].Name))
			}
		}
		if len(uses) != 1 || uses[0] != "u" {
			t.Errorf("%s: relocations use %q", triple, uses)
		}
	}
}

func TestEveryRlibHasOneMetadataMember(t *testing.T) {
	for _, path := range []string{testenv.Rust(t).Rlib("alloc"), testenv.OldRustRlibs(t, "1.19")[0], testenv.OldRustRlibs(t, "1.29")[0]} {
		a, err := ar.Parse(testenv.ReadFile(t, path))
		testenv.Check(t, err)
		kinds := map[Kind]int{}
		for m, err := range a.Members() {
			testenv.Check(t, err)
			kinds[Sniff(m.Data)]++
		}
		if kinds[RustMetadata] != 1 || kinds[Unknown] != 0 {
			t.Errorf("%s holds %v", path, kinds)
		}
	}
}

func FuzzSniff(f *testing.F) {
	for data := range samples {
		f.Add([]byte(data[:min(len(data), 100)]))
	}
	for _, triple := range []string{"x86_64-linux", "powerpc-linux", "x86_64-windows-msvc", "arm64-apple-macos"} {
		f.Add(assemble(f, triple, ".data\n.long u\n"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		kind := Sniff(data)
		if EmbeddedBitcode(data) != nil && !kind.IsHost() && kind != Cubin && kind != RustMetadata {
			t.Errorf("found bitcode in %v", kind)
		}
		if file, err := ParseELF(data); err == nil {
			if symbols, _ := file.Symbols(); len(symbols) > len(data) {
				t.Errorf("%d symbols in %d bytes", len(symbols), len(data))
			}
		}
	})
}
