// Package object tells what kind of file some bytes are, by content alone, and
// reads the little of ELF, COFF and Mach-O that a GPU linker needs.
package object

import (
	"bytes"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A Kind is a kind of file or archive member.
type Kind int

// The kinds.
const (
	Unknown       Kind = iota
	Archive            // an ar archive or an rlib
	ThinArchive        // an archive whose members are other files
	Bitcode            // LLVM bitcode, raw or wrapped
	RustObject         // deflated bitcode in an old rlib
	LLVMText           // LLVM IR as text
	PTX                // PTX source
	Cubin              // an ELF file of GPU machine code
	Fatbin             // NVIDIA's container of PTX, cubins and LTO IR
	HostELF            // host code, which may carry bitcode or fatbins
	HostMachO          // the same
	HostCOFF           // the same; objects and PE images
	RustMetadata       // lib.rmeta or rust.metadata.bin, bare or in an object
	UnmarkedUTF16      // PTX or LLVM text in UTF-16 with no byte order mark, which is refused
)

// String returns the kind's name as a message uses it.
func (k Kind) String() string {
	return [...]string{
		Unknown: "unknown", Archive: "archive", ThinArchive: "thin archive", Bitcode: "LLVM bitcode",
		RustObject: "RUST_OBJECT", LLVMText: "LLVM IR", PTX: "PTX", Cubin: "cubin", Fatbin: "fatbin",
		HostELF: "ELF host code", HostMachO: "Mach-O host code", HostCOFF: "COFF host code", RustMetadata: "Rust metadata",
		UnmarkedUTF16: "UTF-16 without a byte order mark",
	}[k]
}

// IsHost reports whether k is host code in any format.
func (k Kind) IsHost() bool { return k == HostELF || k == HostMachO || k == HostCOFF }

// Sniff returns the kind of data. Of a binary file it reads the first bytes
// and at most the section headers, so it is cheap on a large mapped file. A
// damaged file keeps its kind, so that its own parser can say what is wrong.
func Sniff(data []byte) Kind {
	switch {
	case isBitcode(data):
		return Bitcode
	case ar.IsThin(data):
		return ThinArchive
	case ar.Is(data):
		return Archive
	case hasPrefix(data, "rust\x00\x00\x00"), hasPrefix(data, "\x00\x00\x00\x00rust\x00\x00\x00"):
		return RustMetadata
	case hasPrefix(data, "RUST_OBJECT"):
		return RustObject
	case hasPrefix(data, "\x50\xed\x55\xba"):
		return Fatbin
	case hasPrefix(data, elfMagic):
		if f, err := parseELFHeader(data); err == nil && f.Machine == MachineCUDA {
			return Cubin
		}
		return hostOrMetadata(data, HostELF)
	case isMachO(data):
		return hostOrMetadata(data, HostMachO)
	case isCOFF(data):
		return hostOrMetadata(data, HostCOFF)
	case text.IsUnmarkedUTF16(data):
		// Other text stays unknown, so that it is skipped in an archive.
		if sniffText(bytes.ReplaceAll(data, []byte{0}, nil)) != Unknown {
			return UnmarkedUTF16
		}
	}
	return sniffText(data)
}

func isBitcode(data []byte) bool {
	return hasPrefix(data, "BC\xc0\xde") || hasPrefix(data, "\xde\xc0\x17\x0b")
}

// hostOrMetadata sees through the object that rustc wraps metadata in so that
// host linkers will skip it.
func hostOrMetadata(data []byte, host Kind) Kind {
	for _, name := range [...]string{".rmeta", ".rmeta-link"} {
		if _, ok := HostSection(data, name); ok {
			return RustMetadata
		}
	}
	return host
}

// sniffText goes by the first thing that is not a comment, reading further
// only while comments last.
func sniffText(data []byte) Kind {
	for n := 4 << 10; ; n *= 8 {
		start := skipComments(text.UnixLines(text.Decode(data[:min(n, len(data))])))
		if len(start) < 64 && n < len(data) {
			continue
		}
		for _, s := range [...]string{".version", ".target", ".address_size"} {
			if hasPrefix(start, s) {
				return PTX
			}
		}
		if isIR(start) || len(start) == 0 && hasPrefix(data, "; ") {
			return LLVMText
		}
		return Unknown
	}
}

func isIR(start []byte) bool {
	for _, s := range [...]string{"source_filename", "target triple", "target datalayout", "define ", "declare ", "module asm", "attributes #"} {
		if hasPrefix(start, s) {
			return true
		}
	}
	// A global, a type, a comdat or metadata.
	line, _, _ := bytes.Cut(start, []byte("\n"))
	return len(line) > 0 && bytes.ContainsAny(line[:1], "@%$!") && bytes.Contains(line, []byte(" = "))
}

// skipComments skips white space, PTX's and IR's comments, and line markers.
func skipComments(s []byte) []byte {
	for {
		s = bytes.TrimLeft(s, " \t\n\f\v")
		switch {
		case hasPrefix(s, "//"), hasPrefix(s, ";"), hasPrefix(s, "#"):
			_, s, _ = bytes.Cut(s, []byte("\n"))
		case hasPrefix(s, "/*"):
			_, s, _ = bytes.Cut(s[2:], []byte("*/"))
		default:
			return s
		}
	}
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}
