package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// TestScripts runs testdata/script. There, ptxlink is on the PATH, and
//
//	exits N PROGRAM ARG...
//
// is like exec, but requires the exit code N.
func TestScripts(t *testing.T) { runScripts(t, "script", nil) }

// TestBitcodeScripts runs the scripts that need LLVM, whose tools are on their PATH too.
func TestBitcodeScripts(t *testing.T) { runScripts(t, "bitcode", nil, testenv.Rust(t).Tools) }

// TestToolkitScripts runs the scripts that need CUDA. $CUDA is the toolkit on their PATH, and $OLD_CUDA is 12.4.
func TestToolkitScripts(t *testing.T) {
	testenv.Slow(t)
	root := testenv.CUDA(t)
	runScripts(t, "toolkit", []string{"CUDA=" + root, "OLD_CUDA=" + testenv.OtherCUDA(t, "12.4")}, filepath.Join(root, "bin"))
}

func runScripts(t *testing.T, dir string, variables []string, path ...string) {
	t.Helper()
	path = append(path, filepath.Dir(testenv.Ptxlink(t)))
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", dir),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", strings.Join(append(slices.Clone(path), env.Getenv("PATH")), string(os.PathListSeparator)))
			env.Setenv("PTXLINK_CACHE_DIR", t.TempDir())
			env.Vars = append(env.Vars, variables...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
