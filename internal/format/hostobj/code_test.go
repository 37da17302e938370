package hostobj

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"flag"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

var update = flag.Bool("update", false, "assemble asm/ into code.go")

func TestCodeMatchesItsSource(t *testing.T) {
	var src bytes.Buffer
	src.WriteString("// Code generated from asm/ by `go test -update`. DO NOT EDIT.\n\npackage hostobj\n")
	generate(t, &src, "amd64", "x86_64", uint32(elf.R_X86_64_64))
	generate(t, &src, "arm64", "aarch64", uint32(elf.R_AARCH64_ABS64))
	want, err := format.Source(src.Bytes())
	testenv.Check(t, err)
	if *update {
		testenv.Check(t, os.WriteFile("code.go", want, 0o644))
	}
	if !bytes.Equal(testenv.ReadFile(t, "code.go"), want) {
		t.Error("code.go is not what asm/ assembles to; run go test -update")
	}
}

func generate(t *testing.T, src *bytes.Buffer, name, cpu string, absolute uint32) {
	out := filepath.Join(t.TempDir(), "code.o")
	testenv.Run(t, testenv.LLVM(t, "llvm-mc"), "-triple="+cpu+"-linux-gnu", "-filetype=obj", "-o", out, filepath.Join("asm", cpu+".s"))
	f, err := elf.NewFile(bytes.NewReader(testenv.ReadFile(t, out)))
	testenv.Check(t, err)
	symbols, err := f.Symbols()
	testenv.Check(t, err)
	count := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "count" })]
	fmt.Fprintf(src, "\nvar %s = machine{\nabsolute: %d,\ncount: %d,\n", name, absolute, count.Value)
	for _, part := range [][2]string{{"code", ".text"}, {"thunk", ".text.thunk"}} {
		fmt.Fprintf(src, "%s: routine{\nbytes: \"\"", part[0])
		code, err := f.Section(part[1]).Data()
		testenv.Check(t, err)
		for line := range slices.Chunk(code, 24) {
			src.WriteString(" +\n\"")
			for _, b := range line {
				fmt.Fprintf(src, `\x%02x`, b)
			}
			src.WriteString(`"`)
		}
		src.WriteString(",\nrelocations: []relocation{\n")
		rela := f.Section(".rela" + part[1])
		entries := make([]elf.Rela64, rela.Size/relaSize)
		testenv.Check(t, binary.Read(rela.Open(), binary.LittleEndian, entries))
		for _, r := range entries {
			fmt.Fprintf(src, "{%d, %d, %q, %d},\n", r.Off, elf.R_TYPE64(r.Info), symbols[elf.R_SYM64(r.Info)-1].Name, r.Addend)
		}
		src.WriteString("},\n},\n")
	}
	src.WriteString("}\n")
}
