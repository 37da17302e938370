package cache

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

const roomy = 1 << 20

// A builder makes entries through Once, and counts how often it had to.
type builder struct{ atomic.Int32 }

func (b *builder) get(t *testing.T, s *Store, i int) {
	t.Helper()
	defer s.Close()
	key, want := entry(i)
	got, err := s.Once(t.Context(), key, func() ([]byte, error) {
		b.Add(1)
		time.Sleep(time.Millisecond)
		return want, nil
	})
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestParallelLinksBuildOnce(t *testing.T) {
	root := filepath.Join(t.TempDir(), "new")
	var builds builder
	var links sync.WaitGroup
	for range 16 {
		links.Go(func() { builds.get(t, Open(root, roomy), 1) })
	}
	links.Wait()
	if entries, _, err := Open(root, roomy).Usage(); builds.Load() != 1 || entries != 1 || err != nil {
		t.Errorf("built %d times, and left %d entries: %v", builds.Load(), entries, err)
	}
}

func TestWhatIsBuiltOnceCountsTowardsTheLimit(t *testing.T) {
	const limit = 4 * blockSize
	root := t.TempDir()
	for i := range 10 {
		new(builder).get(t, Open(root, limit), i)
	}
	if _, size, err := Open(root, limit).Usage(); size == 0 || size > limit || err != nil {
		t.Errorf("it holds %d bytes: %v", size, err)
	}
}

func TestAFailedBuildIsNotKept(t *testing.T) {
	s, failure := Open(t.TempDir(), roomy), errors.New("no compiler")
	key, _ := entry(1)
	_, err := s.Once(t.Context(), key, func() ([]byte, error) { return []byte("half"), failure })
	if entries, _, _ := s.Usage(); !errors.Is(err, failure) || entries != 0 {
		t.Errorf("got %v, and %d entries", err, entries)
	}
}

func TestWithNoFolderToWriteEachCallerBuilds(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(file, nil, 0o666))
	var builds builder
	for _, root := range []string{file, file, "", ""} {
		builds.get(t, Open(root, roomy), 1)
	}
	if builds.Load() != 4 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestAKilledBuilderHoldsNoOneUp(t *testing.T) {
	const variable = "CACHE_TEST_HOLD"
	key, _ := entry(1)
	if root := os.Getenv(variable); root != "" {
		_, _ = Open(root, roomy).Once(t.Context(), key, func() ([]byte, error) {
			fmt.Println("building")
			time.Sleep(time.Minute)
			return nil, errors.New("not killed")
		})
		return
	}
	root := t.TempDir()
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), variable+"="+root)
	stdout, err := other.StdoutPipe()
	testenv.Check(t, errors.Join(err, other.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testenv.Check(t, err)

	s := Open(root, roomy)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.Once(ctx, key, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for a live builder gives %v", err)
	}
	testenv.Check(t, other.Process.Kill())
	_ = other.Wait() // it was killed

	new(builder).get(t, s, 1)
	if entries, _, _ := s.Usage(); entries != 1 {
		t.Errorf("%d entries, want the killed builder's lock gone", entries)
	}
}
