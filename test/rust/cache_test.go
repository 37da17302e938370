package rust_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A cachedLink makes a cubin of 100 kernels, with a cache of its own.
type cachedLink struct {
	*testing.T
	build *toolchain.Build
	cache string
}

func newCachedLink(t *testing.T, edited bool, cache string) cachedLink {
	testenv.Rust(t)
	testenv.CUDA(t)
	p := kernels.Generate(100)
	if edited {
		p = p.Edited(kernels.Edits[0])
	}
	build, err := p.Build(kernels.Release)
	testenv.Check(t, err)
	return cachedLink{t, build, cache}
}

func (l cachedLink) command(flags ...string) *exec.Cmd {
	cmd := l.build.Command(l.Context(), testenv.Ptxlink(l), "-", append(flags, "--emit=cubin", "-v")...)
	cmd.Env = append(cmd.Env, "PTXLINK_CACHE_DIR="+l.cache, "TMPDIR="+l.TempDir())
	return cmd
}

// run returns the cubin, and how often ptxas ran.
func (l cachedLink) run(flags ...string) (cubin []byte, assembled int) {
	cubin, log := l.logged(flags...)
	return cubin, strings.Count(log, "/ptxas ")
}

func (l cachedLink) logged(flags ...string) (cubin []byte, _ string) {
	var log strings.Builder
	cmd := l.command(flags...)
	cmd.Stderr = &log
	cubin, err := cmd.Output()
	if err != nil {
		l.Errorf("%v:\n%s", err, &log)
	}
	return cubin, log.String()
}

func (l cachedLink) entries() []string {
	files, _ := filepath.Glob(filepath.Join(l.cache, "parts", strings.Repeat("?", 64)))
	return files
}

func TestTheCacheNeverChangesTheOutput(t *testing.T) {
	l := newCachedLink(t, false, t.TempDir())
	want, parts := l.run("--no-cache")
	if left, _ := os.ReadDir(l.cache); len(left) > 0 || parts < 4 {
		t.Fatalf("with --no-cache, %d parts left %v", parts, left)
	}
	check := func(when string, least, most int, flags ...string) {
		if got, assembled := l.run(flags...); !bytes.Equal(got, want) || assembled < least || assembled > most {
			t.Errorf("%s, %d of %d parts were assembled; the same bytes: %v", when, assembled, parts, bytes.Equal(got, want))
		}
	}

	killed := l.command()
	testenv.Check(t, killed.Start())
	for deadline := time.Now().Add(time.Minute); len(l.entries()) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_, _ = killed.Process.Kill(), killed.Wait()
	var links sync.WaitGroup
	for range 2 {
		links.Go(func() { check("beside another link, after a kill", 0, parts) })
	}
	links.Wait()
	check("with a warm cache", 0, 0, "--threads=1")

	edited := newCachedLink(t, true, l.cache)
	cold, _ := edited.run("--no-cache")
	if warm, assembled := edited.run(); !bytes.Equal(warm, cold) || bytes.Equal(warm, want) || assembled > 3 {
		t.Errorf("after an edit, %d parts were assembled; the same bytes: %v", assembled, bytes.Equal(warm, cold))
	}
	if _, assembled := l.run("-Xptxas=-O1"); assembled != parts {
		t.Errorf("with another option, %d of %d parts were assembled", assembled, parts)
	}

	for _, file := range l.entries() {
		testenv.Check(t, os.Truncate(file, 1000))
	}
	check("with every entry damaged, and little room", parts, parts, "--cache-limit=200000")
	size := 0
	for _, file := range l.entries() {
		size += len(testenv.ReadFile(t, file))
	}
	if size > 200000 {
		t.Errorf("the cache holds %d bytes", size)
	}
	l.cache = filepath.Join(l.cache, "parts", "ledger")
	check("with a file for a folder", parts, parts)
}
