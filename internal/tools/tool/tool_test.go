package tool

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func shell(t *testing.T) string {
	t.Helper()
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("no POSIX shell")
	}
	return sh
}

func TestEchoedLineRunsTheSameCommand(t *testing.T) {
	sh := shell(t)
	dir := filepath.Join(t.TempDir(), "it's a $folder")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	c := Command{Path: sh, Dir: dir, Env: []string{"WORD=a b'c"},
		Args: []string{"-c", `printf '[%s]' "$WORD" "${PWD##*/}" "$@"`, "sh", "", "two words", "$(id)", "`id`", "*", "~", "a\nb", `"\`, "é;#"}}
	var echo bytes.Buffer
	direct, err := (&Runner{Echo: &echo}).RunCommand(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	pasted, err := new(Runner).Run(t.Context(), sh, "-c", echo.String())
	if err != nil || !bytes.Equal(pasted.Stdout, direct.Stdout) || !bytes.HasPrefix(direct.Stdout, []byte("[a b'c][it's a $folder][]")) {
		t.Errorf("%s printed %q (%v); the command printed %q", &echo, pasted.Stdout, err, direct.Stdout)
	}
}

func TestCompilerKeepsTheUsersAllocatorSettings(t *testing.T) {
	t.Setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=0")
	out, err := new(Runner).RunCommand(t.Context(), Command{Path: shell(t), Compiler: true, Env: []string{"WORD=kept"},
		Args: []string{"-c", `printf '%s %s' "$GLIBC_TUNABLES" "$WORD"`}})
	if got := string(out.Stdout); err != nil || !strings.Contains(got, "top_pad") || !strings.HasSuffix(got, ":glibc.malloc.hugetlb=0 kept") {
		t.Errorf("got %q, %v; want the tuning, and then the user's setting", got, err)
	}
}

func TestDryRunStartsNothing(t *testing.T) {
	var echo bytes.Buffer
	_, err := (&Runner{Echo: &echo, DryRun: true}).Run(t.Context(), "/no/such/ptxas", "-o", "a b.cubin")
	if want := "/no/such/ptxas -o 'a b.cubin'\n"; err != nil || echo.String() != want {
		t.Errorf("got %q, %v; want %q", &echo, err, want)
	}
}

func TestFailureIsOneScreen(t *testing.T) {
	_, err := new(Runner).Run(t.Context(), shell(t), "-c", "seq 100 >&2; exit 3")
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.ExitCode != 3 || !strings.HasSuffix(failure.Stderr, "99\n100") || !strings.HasSuffix(err.Error(), "\n  20\n  (80 more lines)") {
		t.Errorf("got %v", err)
	}
}

func TestCancelKillsGrandchildren(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "survived")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	// Run waits for the pipes, so a survivor would have written by its return.
	_, err := new(Runner).Run(ctx, shell(t), "-c", `(sleep 0.9; : >"$0") & wait`, marker)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("a grandchild outlived the cancel")
	}
}

func TestScratchIsRemovedOrKept(t *testing.T) {
	for _, keep := range []string{"", filepath.Join(t.TempDir(), "new", "temps")} {
		r := &Runner{KeepDir: keep}
		path, err := r.WriteFile("a.ptx", nil)
		if err := errors.Join(err, r.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(filepath.Dir(path)); (err == nil) != (keep != "") {
			t.Errorf("KeepDir %q: after Close, Stat gives %v", keep, err)
		}
	}
}

func TestPathsStayInsideAndApart(t *testing.T) {
	dir := t.TempDir()
	names := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", ".", "..", "../a", "a", "A", "1-a", "2-a", "-o", "a,b"}))
	rapid.Check(t, func(t *rapid.T) {
		r, seen := &Runner{KeepDir: dir}, map[string]bool{}
		for _, name := range rapid.SliceOf(names).Draw(t, "names") {
			path, err := r.Path(name)
			base := strings.ToLower(filepath.Base(path))
			if err != nil || filepath.Dir(path) != dir || seen[base] || Quote(base) != base || base[0] == '-' {
				t.Fatalf("Path(%q) = %q, %v", name, path, err)
			}
			seen[base] = true
		}
	})
}
