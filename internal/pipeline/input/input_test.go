package input_test

//go:generate llvm-as testdata/builtins.ll
//go:generate llvm-as testdata/core.ll
//go:generate llvm-as testdata/libdevice.ll
//go:generate llvm-as testdata/old_alloc.ll
//go:generate llvm-as testdata/user.ll

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, "testdata", name+".bc")
}

// archive holds fixtures, all in members of one name, and an index of their functions.
func archive(t *testing.T, member string, fixtures ...string) []byte {
	t.Helper()
	var files []ar.File
	for _, name := range fixtures {
		files = append(files, ar.File{Name: member, Data: fixture(t, name), Symbols: []string{"of_" + name}})
	}
	var out bytes.Buffer
	testenv.Check(t, ar.Write(&out, files))
	return out.Bytes()
}

// open opens a file beside a user's, and returns the libraries of its modules.
func open(t *testing.T, name string, data []byte) (set *input.Set, libraries []input.Library) {
	t.Helper()
	inputs := []input.Input{{Path: "kernel.o", Memory: new(fixture(t, "user"))}, {Path: name, Memory: &data}}
	set, err := input.Open(t.Context(), new(input.Files), input.Request{Inputs: inputs, Emit: target.ToPTX, MaxNesting: 1, Expect: func(*input.Module) {}}, new(diag.Log))
	testenv.Check(t, err)
	for _, m := range set.Modules[1:] {
		libraries = append(libraries, m.Library)
	}
	return set, libraries
}

func TestALibraryIsToldFromContentAlone(t *testing.T) {
	for name, want := range map[string]input.Library{
		"core": input.RustLibrary, "old_alloc": input.RustLibrary, "builtins": input.RustBuiltins, "libdevice": input.Libdevice, "user": input.UserCode,
	} {
		for _, file := range []string{"x", "libcore-1f.rlib", "libcompiler_builtins-1f.rlib", "libdevice.10.bc"} {
			for _, data := range [][]byte{fixture(t, name), archive(t, "core-1f.core.2e-cgu.0.rcgu.o", name)} {
				if _, got := open(t, file, data); !slices.Equal(got, []input.Library{want}) {
					t.Errorf("%s, in a file called %s, is taken for library %v, and not %v", name, file, got, want)
				}
			}
		}
	}
}

const builtinsMember = "compiler_builtins-1f.compiler_builtins.2e-cgu.007.rcgu.o"

func TestEachMemberOfAStaticLibraryIsToldApart(t *testing.T) {
	libraries := map[string]input.Library{"user": input.UserCode, "core": input.RustLibrary, "builtins": input.RustBuiltins}
	for _, order := range [][]string{{"user", "core", "builtins"}, {"builtins", "core", "user"}, {"user"}} {
		var want []input.Library
		for _, name := range order {
			want = append(want, libraries[name])
		}
		if set, got := open(t, "libkernel.a", archive(t, builtinsMember, order...)); !slices.Equal(got, want) || set.Builtins != nil {
			t.Errorf("%q are taken for the libraries %v, and set aside: %t", order, got, set.Builtins != nil)
		}
	}
}

func TestBuiltinsAreReadOnlyWhenANameIsWanted(t *testing.T) {
	set, read := open(t, "renamed", archive(t, builtinsMember, "builtins"))
	if set.Builtins == nil || len(read) > 0 {
		t.Fatalf("the archive was not set aside, and gave %d modules", len(read))
	}
	if m, err := set.Builtins.Defining("of_builtins"); err != nil || m == nil || !m.IsBuiltins() || !m.Lazy {
		t.Errorf("got %+v, %v", m, err)
	}
	if m, err := set.Builtins.Defining("of_core"); m != nil || err != nil {
		t.Errorf("for a name that it lacks, got %+v, %v", m, err)
	}
}
