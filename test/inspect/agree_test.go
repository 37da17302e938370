// Package inspect_test holds inspect and extract against ar, llvm-nm and cuobjdump.
package inspect_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

func describe(t *testing.T, paths ...string) []*inspect.Item {
	t.Helper()
	var document struct{ Files []*inspect.Item }
	out := testenv.Run(t, testenv.Ptxlink(t), append([]string{"inspect", "--json", "--symbols"}, paths...)...)
	testenv.Check(t, json.Unmarshal([]byte(out), &document))
	return document.Files
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func same(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Errorf("%s: %d against %d, and from number %d on\n got %.200q\nwant %.200q",
				what, len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
			return
		}
	}
}

func cudadevrt(t *testing.T) string {
	t.Helper()
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	path, err := toolkit.Library("libcudadevrt.a")
	testenv.Check(t, err)
	return path
}

func TestArchives(t *testing.T) {
	for name, find := range map[string]func(t *testing.T) []string{
		"nvptx": func(t *testing.T) []string {
			paths, _ := filepath.Glob(filepath.Join(filepath.Dir(testenv.Rust(t).Rlib("core")), "*.rlib"))
			return paths
		},
		"1.19": func(t *testing.T) []string { return testenv.OldRustRlibs(t, "1.19") },
		"1.29": func(t *testing.T) []string { return testenv.OldRustRlibs(t, "1.29") },
		"cuda": func(t *testing.T) []string { return []string{cudadevrt(t)} },
	} {
		t.Run(name, func(t *testing.T) {
			var members, symbols int
			paths := find(t)
			for _, path := range paths {
				archive := describe(t, path)[0]
				compareMembers(t, archive)
				members, symbols = members+len(archive.Members), symbols+compareSymbols(t, archive)
			}
			t.Logf("%d archives, %d members, %d symbols", len(paths), members, symbols)
			if symbols == 0 {
				t.Error("nothing was compared")
			}
		})
	}
}

func compareMembers(t *testing.T, archive *inspect.Item) {
	var names []string
	for _, m := range archive.Members {
		if names = append(names, m.Name); m.Kind == inspect.Unknown {
			t.Errorf("%s(%s) is of no known kind", archive.Name, m.Name)
		}
	}
	same(t, archive.Name, names, lines(testenv.Run(t, testenv.Program(t, "ar"), "t", archive.Name)))
}

// compareSymbols gives llvm-nm the archive for its host objects, and what extract
// writes for its bitcode, since it cannot open a compressed payload.
func compareSymbols(t *testing.T, archive *inspect.Item) (count int) {
	var host, bitcode []string
	for _, m := range archive.Members {
		for _, s := range m.Symbols {
			line := fmt.Sprint(s.Name, " defined=", s.Defined, " local=", s.Linkage == "local")
			if m.Kind == inspect.Bitcode {
				bitcode = append(bitcode, line)
			} else {
				host = append(host, line)
			}
		}
	}
	if len(host) > 0 {
		same(t, archive.Name, slices.Sorted(slices.Values(host)), nm(t, "--no-llvm-bc", archive.Name))
	}
	if len(bitcode) > 0 {
		files := lines(testenv.Run(t, testenv.Ptxlink(t), "extract", archive.Name, "--kind", "bitcode", "-o", t.TempDir()))
		// Without --debug-syms it hides private symbols.
		same(t, archive.Name+" bitcode", slices.Sorted(slices.Values(bitcode)), nm(t, append(files, "--debug-syms")...))
	}
	return len(host) + len(bitcode)
}

func nm(t *testing.T, args ...string) (symbols []string) {
	symbol := regexp.MustCompile(`^[-0-9a-f ]{8,16} (\S) (.+)$`)
	bitcode := slices.Contains(args, "--debug-syms")
	out, err := testenv.Command(t, testenv.LLVM(t, "llvm-nm"), args...).Output()
	if bitcode { // in an old rlib it complains of the metadata, but lists the objects
		testenv.Check(t, err)
	}
	for _, line := range lines(string(out)) {
		match := symbol.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		class, name := match[1], match[2]
		if bitcode {
			// It shows a private name as an assembler would, and numbers those that have none.
			name = strings.TrimPrefix(name, ".L")
			if strings.HasPrefix(name, "llvm.") || strings.HasPrefix(name, "__unnamed_") {
				continue
			}
		}
		symbols = append(symbols, fmt.Sprint(name, " defined=", !strings.ContainsAny(class, "Uwv"), " local=", strings.ContainsAny(class, "abdnrt")))
	}
	slices.Sort(symbols)
	return symbols
}

func TestFatbinEntries(t *testing.T) {
	library, cuobjdump := cudadevrt(t), testenv.CUDATool(t, "cuobjdump")
	var got, want []string
	for it := range describe(t, library)[0].All() {
		if it.Kind == inspect.Cubin || it.Kind == inspect.PTX {
			got = append(got, fmt.Sprint(it.Archs[0], ".", it.Kind))
		}
	}
	want = regexp.MustCompile(`sm_\w+\.(cubin|ptx)`).FindAllString(testenv.Run(t, cuobjdump, "-lelf", "-lptx", library), -1)
	slices.Sort(got)
	slices.Sort(want)
	same(t, "entries", got, want)

	theirs := t.TempDir()
	dump := testenv.Command(t, cuobjdump, "-xelf", "all", library)
	dump.Dir = theirs
	testenv.Output(t, dump)
	cubins, err := os.ReadDir(theirs)
	testenv.Check(t, err)
	ours := lines(testenv.Run(t, testenv.Ptxlink(t), "extract", library, "--kind", "cubin", "-o", t.TempDir()))
	if len(ours) != len(cubins) || len(ours) == 0 {
		t.Fatalf("extracted %d cubins, and cuobjdump %d", len(ours), len(cubins))
	}
	for _, cubin := range cubins {
		data := testenv.ReadFile(t, theirs, cubin.Name())
		if !slices.ContainsFunc(ours, func(path string) bool { return slices.Equal(testenv.ReadFile(t, path), data) }) {
			t.Errorf("no extracted file is %s", cubin.Name())
		}
	}
}
