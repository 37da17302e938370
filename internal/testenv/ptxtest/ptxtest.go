// Package ptxtest checks PTX against ptxas, for tests.
package ptxtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// Parse parses text, which must be valid.
func Parse(tb testing.TB, text []byte) *ptxir.Module {
	tb.Helper()
	m, err := ptxir.Parse(text)
	if err != nil {
		tb.Fatalf("%v\n%.4000s", err, text)
	}
	return m
}

// Assemble has ptxas compile text, which it must accept, and returns the path
// of the cubin. A module with undefined symbols is compiled as relocatable.
func Assemble(tb testing.TB, text []byte, flags ...string) string {
	tb.Helper()
	cubin, err := TryAssemble(tb, text, flags...)
	if err != nil {
		tb.Fatalf("%v\n%.4000s", err, text)
	}
	return cubin
}

// TryAssemble is Assemble for text that ptxas may refuse.
func TryAssemble(tb testing.TB, text []byte, flags ...string) (string, error) {
	tb.Helper()
	m, err := ptxir.Parse(text)
	if err != nil {
		return "", err
	}
	source := filepath.Join(tb.TempDir(), "module.ptx")
	testenv.Check(tb, os.WriteFile(source, text, 0o666))
	arch := m.Target
	if len(arch) == len("sm_75") && arch < "sm_75" { // the oldest that CUDA 13 builds for
		arch = "sm_75"
	}
	args := append([]string{"-arch", arch, source, "-o", source + ".cubin"}, flags...)
	if needsLink(m) {
		args = append(args, "-c")
	}
	_, err = toolchain.Output(testenv.Command(tb, testenv.CUDATool(tb, "ptxas"), args...))
	return source + ".cubin", err
}

func needsLink(m *ptxir.Module) bool {
	return slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return !s.Defined }) ||
		!slices.ContainsFunc(m.Symbols, func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Kernel })
}

// MachineCode returns the instructions of each function that ptxas makes of
// text, one string a function, sorted. They hold no names.
func MachineCode(tb testing.TB, text []byte, flags ...string) []string {
	tb.Helper()
	listing := testenv.Run(tb, testenv.CUDATool(tb, "cuobjdump"), "-sass", Assemble(tb, text, flags...))
	instruction := regexp.MustCompile(`(?m)^\s+/\*[0-9a-f]{4,}\*/\s+(.*;)`)
	var functions []string
	for _, function := range strings.Split(listing, "Function : ")[1:] {
		var code strings.Builder
		for _, match := range instruction.FindAllStringSubmatch(function, -1) {
			code.WriteString(match[1] + "\n")
		}
		functions = append(functions, code.String())
	}
	slices.Sort(functions)
	return functions
}

// CheckRename checks that package ptxir has understood every name in text: printed
// with all private symbols, registers and labels renamed, it must give the same
// machine code.
func CheckRename(tb testing.TB, text []byte) {
	tb.Helper()
	var flags []string
	if m := Parse(tb, text); m.Debug {
		// With no optimiser, ptxas makes an addition of the +0 that the printer leaves out.
		text = bytes.ReplaceAll(text, []byte("+0]"), []byte("]"))
		// DWARF spells out the names of registers and functions as bytes, and ptxas
		// keeps alive the values that it finds by them. So rename the rest, and then
		// everything without the debug option, which has ptxas ignore the DWARF.
		compareRenamed(tb, text, func(name string) bool {
			return name[0] == '%' || m.Lookup(name) != nil && m.Lookup(name).Kind == ptxir.Function
		})
		text = regexp.MustCompile(`(?m)^(\s*\.target.*), debug`).ReplaceAll(text, []byte("$1"))
		flags = []string{"-O1"} // any higher, and ptxas 13.0 crashes on some unoptimised code
	}
	compareRenamed(tb, text, func(string) bool { return false }, flags...)
}

// renamed returns a module in which every name that other modules and the host cannot see has gone through rename.
func renamed(tb testing.TB, text []byte, rename func(string) string) *ptxir.Module {
	tb.Helper()
	m, inSections := Parse(tb, text), map[string]bool{}
	outer := func(name string) string {
		if s := m.Lookup(name); s == nil && inSections[name] || s != nil && s.Linkage == ptxir.Private && s.Kind != ptxir.Kernel {
			return rename(name)
		}
		return name
	}
	for _, s := range m.Symbols {
		if s.HasBody() {
			s.RenameLocals(rename)
		}
	}
	testenv.Check(tb, m.Commit(1))
	m.RenameInSections(func(name string) string {
		inSections[name] = true
		return outer(name)
	})
	m.Rename(outer)
	return m
}

func compareRenamed(tb testing.TB, text []byte, keep func(name string) bool, flags ...string) {
	tb.Helper()
	// ptxas lays functions out by name. A suffix that sorts first keeps their order.
	changed := renamed(tb, text, func(name string) string {
		if keep(name) {
			return name
		}
		return name + "$$renamed"
	})
	if after := changed.Bytes(); !slices.Equal(codeBytes(tb, text, flags...), codeBytes(tb, after, flags...)) {
		tb.Errorf("renaming changed the machine code: %s", firstDifference(MachineCode(tb, text, flags...), MachineCode(tb, after, flags...)))
	}
}

// codeBytes is MachineCode without the disassembler, which is slow to start.
func codeBytes(tb testing.TB, text []byte, flags ...string) (functions []string) {
	tb.Helper()
	cubin, err := object.ParseELF(testenv.ReadFile(tb, Assemble(tb, text, flags...)))
	testenv.Check(tb, err)
	for section := range cubin.Sections() {
		if strings.HasPrefix(string(section.Name), ".text.") {
			functions = append(functions, string(section.Data))
		}
	}
	if len(functions) == 0 {
		tb.Error("ptxas made no code")
	}
	slices.Sort(functions)
	return functions
}

func firstDifference(want, got []string) string {
	before, after := strings.Split(strings.Join(want, ""), "\n"), strings.Split(strings.Join(got, ""), "\n")
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			return fmt.Sprintf("instruction %d was %q and is %q", i, before[i], after[i])
		}
	}
	return fmt.Sprintf("%d instructions became %d", len(before), len(after))
}
