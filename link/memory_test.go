package link_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/link"
)

func linked(t *testing.T, inputs ...link.Input) []byte {
	t.Helper()
	result, err := link.Run(t.Context(), link.Options{Inputs: inputs})
	testenv.Check(t, err)
	return result.Data
}

func archiveOf(t *testing.T, files ...ar.File) []byte {
	t.Helper()
	var out bytes.Buffer
	testenv.Check(t, ar.Write(&out, files))
	return out.Bytes()
}

func TestBytesLinkAsTheirFilesDo(t *testing.T) {
	kernel, square := testenv.ReadFile(t, "testdata", "kernel.ptx"), testenv.ReadFile(t, "testdata", "square.ptx")
	want, once := linked(t, link.Input{Path: "testdata/kernel.ptx"}, link.Input{Path: "testdata/square.ptx"}), link.Bytes("square", square)
	for name, inputs := range map[string][]link.Input{
		"beside a file":             {{Path: "testdata/kernel.ptx"}, once},
		"under one name":            {link.Bytes("code", kernel), link.Bytes("code", square)},
		"under no name":             {link.Bytes("", kernel), link.Bytes("", square)},
		"under a file's name":       {{Path: "testdata/kernel.ptx"}, link.Bytes("testdata/kernel.ptx", square)},
		"under another kind's name": {link.Bytes("a.cubin", kernel), link.Bytes("libcore.rlib", square)},
		"given twice":               {link.Bytes("kernel", kernel), once, once},
		"in an archive":             {link.Bytes("kernel", kernel), link.Bytes("library", archiveOf(t, ar.File{Name: "m", Data: square}))},
	} {
		t.Run(name, func(t *testing.T) {
			if got := linked(t, inputs...); !bytes.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestBytesCanBeAWholeArchive(t *testing.T) {
	kernel := link.Bytes("kernel", []byte(".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"))
	library := link.Bytes("library", archiveOf(t, ar.File{Name: "m", Data: testenv.ReadFile(t, "testdata", "square.ptx")}))
	for _, library.WholeArchive = range []bool{false, true} {
		if kept := bytes.Contains(linked(t, kernel, library), []byte("square")); kept != library.WholeArchive {
			t.Errorf("with WholeArchive %t, an unused function is kept: %t", library.WholeArchive, kept)
		}
	}
}

func TestErrorsCallBytesByTheirName(t *testing.T) {
	for want, data := range map[string][]byte{
		"the shader: the file is empty":      nil,
		"the shader: not a kind of file":     []byte("void main() {}"),
		"called by  squares (the shader)":    testenv.ReadFile(t, "testdata", "kernel.ptx"),
		"the shader, member m: damaged bitc": archiveOf(t, ar.File{Name: "m", Data: []byte("BC\xc0\xde")}),
	} {
		_, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{link.Bytes("the shader", data)}})
		if _, ok := errors.AsType[*link.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A file in a sysroot leads the link to that toolchain's LLVM.
func TestTheNameOfBytesChoosesNoLLVM(t *testing.T) {
	home := testenv.Rust(t).Home
	sysroot := filepath.Join(t.TempDir(), "sysroot")
	testenv.Check(t, os.Symlink(home, sysroot))
	t.Setenv("PTXLINK_LLVM", "")
	t.Setenv("PATH", filepath.Join(home, "bin"))
	var log strings.Builder
	source := link.Bytes(filepath.Join(sysroot, "lib", "rustlib", "k.ll"), []byte("define ptx_kernel void @k() { ret void }"))
	_, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{source}, Verbose: true, Log: &log})
	testenv.Check(t, err)
	if !strings.Contains(log.String(), "using LLVM") || strings.Contains(log.String(), "the calling rustc") {
		t.Errorf("the log has\n%s", &log)
	}
}

func TestBytesAreInTheReproducerAndAreNoDependency(t *testing.T) {
	dir, square := t.TempDir(), testenv.ReadFile(t, "testdata", "square.ptx")
	options := link.Options{Output: filepath.Join(dir, "out.ptx"), DependencyFile: filepath.Join(dir, "out.d"), Reproduce: filepath.Join(dir, "link.tar")}
	// A name is no path, so it may be the output's.
	options.Inputs = []link.Input{{Path: "testdata/kernel.ptx"}, link.Bytes(options.Output, square)}
	_, err := link.Run(t.Context(), options)
	testenv.Check(t, err)
	if rule := string(testenv.ReadFile(t, options.DependencyFile)); strings.Count(rule, "out.ptx") != 1 || !strings.Contains(rule, "kernel.ptx") {
		t.Errorf("the rule is\n%s", rule)
	}
	stored := map[string][]byte{}
	for reader := tar.NewReader(bytes.NewReader(testenv.ReadFile(t, options.Reproduce))); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		testenv.Check(t, err)
		stored[strings.TrimPrefix(header.Name, "ptxlink-reproduce/")], err = io.ReadAll(reader)
		testenv.Check(t, err)
	}
	args := strings.Fields(string(stored["link.rsp"]))
	if !slices.ContainsFunc(args, func(arg string) bool { return bytes.Equal(stored[arg], square) }) {
		t.Errorf("none of the arguments %q names a file that holds the bytes", args)
	}
}

// The program uses core, and maths that compiler_builtins has too, which a
// link treats unlike other code.
func TestRustsLibrariesAreKnownUnderAnyName(t *testing.T) {
	testenv.Setenv(t)
	b := testenv.CompileRust(t, testenv.Crate{Source: string(testenv.ReadFile(t, "testdata", "uses_libraries.rs"))})
	var files, renamed, memory []link.Input
	var members []ar.File
	dir := t.TempDir()
	for i, path := range slices.Concat(b.Objects, b.Rlibs) {
		data, other := testenv.ReadFile(t, path), filepath.Join(dir, fmt.Sprint(i))
		testenv.Check(t, os.WriteFile(other, data, 0o666))
		files, renamed, memory = append(files, link.Input{Path: path}), append(renamed, link.Input{Path: other}), append(memory, link.Bytes("libcore.rlib", data))
		if archive, err := ar.Parse(data); err == nil {
			for member, err := range archive.Members() {
				testenv.Check(t, err)
				members = append(members, ar.File{Name: "member.o", Data: member.Data})
			}
		}
	}
	staticlib := append(slices.Clone(files[:len(b.Objects)]), link.Bytes("libkernel.a", archiveOf(t, members...)))
	want := linked(t, files...)
	for name, inputs := range map[string][]link.Input{"renamed": renamed, "from memory": memory, "in one static library": staticlib} {
		if !bytes.Equal(linked(t, inputs...), want) {
			t.Errorf("%s, the inputs give another output", name)
		}
	}
}
