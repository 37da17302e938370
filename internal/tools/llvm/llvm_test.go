package llvm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

func TestLibraryVersion(t *testing.T) {
	for name, want := range map[string]int{
		"libLLVM.so.22.1-rust-1.95.0-stable": 22, "libLLVM-17-rust-1.75.0-stable.so": 17, "libLLVM-14.so.1": 14,
		"libLLVM-19.dylib": 19, "libLLVM.so.1": 0, "libLLVM.so": 0, "libLLVMCore.a": 0,
	} {
		if got := libraryVersion(name); got != want {
			t.Errorf("%s: version %d, want %d", name, got, want)
		}
	}
}

// fakeToolchain lays out a Rust toolchain whose library is no library.
func fakeToolchain(t *testing.T, version string) string {
	t.Helper()
	prefix := t.TempDir()
	lib := filepath.Join(prefix, "lib")
	testenv.Check(t, os.MkdirAll(lib, 0o777))
	testenv.Check(t, os.WriteFile(filepath.Join(lib, "libLLVM-99-rust-1.0.0.so"), []byte("INPUT(a linker script)"), 0o666))
	testenv.Check(t, os.WriteFile(filepath.Join(lib, "libLLVM.so."+version+".1-rust"), make([]byte, 8192), 0o666))
	return prefix
}

func TestTheCallingRustcComesFirst(t *testing.T) {
	caller, sysroot := fakeToolchain(t, "30"), fakeToolchain(t, "31")
	t.Setenv("PTXLINK_LLVM", "")
	t.Setenv("PATH", filepath.Join(caller, "lib", "rustlib", "host", "bin"))
	var versions []int
	for in := range (Search{Inputs: []string{filepath.Join(sysroot, "lib", "rustlib", target.Triple, "lib", "libcore.rlib")}}).All() {
		versions = append(versions, in.Version)
	}
	if len(versions) < 2 || versions[0] != 30 || versions[1] != 31 {
		t.Errorf("found %v, want 30 and 31 first", versions)
	}
}

func start(t *testing.T, kind Kind) *Engine {
	t.Helper()
	runner := &tool.Runner{}
	e, err := Start(Config{Kind: kind, Options: func(int) []string { return nil }, Runner: runner, Threads: 4})
	testenv.Check(t, err)
	t.Cleanup(func() {
		e.Close()
		testenv.Check(t, runner.Close())
	})
	return e
}

func job(modules ...string) *Job {
	j := &Job{Name: "test", Keep: []string{"top", "lent"}, Passes: "default<O2>", Output: PTX, CPU: "sm_70", CodeGenLevel: 2}
	for _, m := range modules {
		j.Modules = append(j.Modules, []byte("target triple = \""+target.Triple+"\"\n"+m))
	}
	return j
}

var threeModules = []string{
	"define i32 @unused() { ret i32 0 }",
	"define available_externally i32 @lent() { ret i32 42 }",
	"declare i32 @lent()\ndefine i32 @top() {\n%x = call i32 @lent()\nret i32 %x\n}",
}

func TestEnginesAgree(t *testing.T) {
	testenv.Rust(t)
	testenv.Setenv(t)
	var outputs []string
	for _, kind := range []Kind{Library, Tools} {
		result, err := start(t, kind).Run(t.Context(), job(threeModules...))
		testenv.Check(t, err)
		outputs = append(outputs, string(result.Data))
	}
	if ptx := outputs[0]; ptx != outputs[1] || !strings.Contains(ptx, "42") || strings.Contains(ptx, "unused") || strings.Contains(ptx, "lent") {
		t.Errorf("want the same PTX, of top alone:\n%s\n%s", ptx, outputs[1])
	}
}

func TestAnAbortIsAFailureThatNamesTheFunction(t *testing.T) {
	testenv.Rust(t)
	testenv.Setenv(t)
	for _, kind := range []Kind{Library, Tools} {
		_, err := start(t, kind).Run(t.Context(), job("define float @top(float %x) {\n%y = call float @llvm.tanh.f32(float %x)\nret float %y\n}"))
		if f, ok := errors.AsType[*Failure](err); !ok || f.Function != "top" || !strings.HasPrefix(f.Message, "Cannot select") {
			t.Errorf("engine %d: %#v", kind, err)
		}
	}
}

func TestALibraryThatDoesNotLoadGivesWayToTheTools(t *testing.T) {
	tools := filepath.Dir(testenv.LLVM(t, "llc"))
	t.Setenv("PTXLINK_LLVM", "")
	t.Setenv("PATH", filepath.Join(fakeToolchain(t, "30"), "lib", "rustlib", "host", "bin")+string(os.PathListSeparator)+tools)
	if _, err := start(t, Either).Run(t.Context(), job(threeModules...)); err != nil {
		t.Error(err)
	}
	_, err := start(t, Library).Run(t.Context(), job(threeModules...))
	if _, ok := errors.AsType[*LoadError](err); !ok {
		t.Errorf("with the library required: %v", err)
	}
}

func TestCancellingStopsTheWorker(t *testing.T) {
	testenv.Rust(t)
	testenv.Setenv(t)
	e := start(t, Library)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Run(ctx, job(threeModules...)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-e.worker.exited
}

func TestAnEngineTakesThePrestartedWorker(t *testing.T) {
	testenv.Rust(t)
	testenv.Setenv(t)
	Prestart()
	waiting := spare.Load()
	first, second := start(t, Library), start(t, Library)
	if first.worker != waiting || second.worker == waiting {
		t.Error("want the first engine alone to have it")
	}
	_, err := first.Run(t.Context(), job(threeModules...))
	testenv.Check(t, err)
}

func TestParseFailure(t *testing.T) {
	for output, want := range map[string]Failure{
		"LLVM ERROR: Cannot select: t1\n  t2\nIn function: f\nPLEASE submit a bug report\n #0 0x1\n": {"Cannot select: t1", []string{"  t2"}, "f", false},
		"Stack dump:\n0.\tRunning pass 'X' on function '@g'\n":                                       {"LLVM crashed", nil, "g", false},
		"opt: /tmp/a.ll:3:9: error: expected type\n":                                                 {"line 3, column 9: expected type", nil, "", false},
		"error: <unknown>:0:0: in function h void (): unsupported alloca\n":                          {"unsupported alloca", nil, "h", false},
		"LLVM ERROR: out of memory\n":                                                                {"out of memory", nil, "", true},
	} {
		if got := parseFailure(output); !reflect.DeepEqual(*got, want) {
			t.Errorf("%q: got %+v, want %+v", output, *got, want)
		}
	}
}

func TestTheDataLayoutIsTheTargets(t *testing.T) {
	for major, clang := range map[int]string{22: testenv.LLVM(t, "clang"), 23: testenv.NextClang(t)} {
		module := testenv.Run(t, clang, "--target="+target.Triple, "-S", "-emit-llvm", "-xc", os.DevNull, "-o", "-")
		if !strings.Contains(module, `target datalayout = "`+target.DataLayout(major)+`"`) {
			t.Errorf("LLVM %d does not have %s:\n%s", major, target.DataLayout(major), module)
		}
	}
}
