package ptxcache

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

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

const text = ".version 7.8\n.target sm_90\n"

// A counter builds text, and counts how often.
type counter struct{ atomic.Int32 }

func (c *counter) get(t *testing.T, e entry) {
	t.Helper()
	got, err := e.get(t.Context(), func() ([]byte, error) {
		c.Add(1)
		time.Sleep(time.Millisecond)
		return []byte(text), nil
	})
	if err != nil || string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParallelLinksBuildOnce(t *testing.T) {
	e := entry(filepath.Join(t.TempDir(), "new", "a.ptx"))
	var builds counter
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() { builds.get(t, e) })
	}
	group.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestDamagedEntryIsRebuilt(t *testing.T) {
	e := entry(filepath.Join(t.TempDir(), "a.ptx"))
	var builds counter
	builds.get(t, e)
	good := testenv.ReadFile(t, string(e))
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{good[:i], flipped} {
			testenv.Check(t, os.WriteFile(string(e), damaged, 0o666))
			builds.get(t, e)
			if !bytes.Equal(testenv.ReadFile(t, string(e)), good) {
				t.Fatalf("%q was not repaired", damaged)
			}
		}
	}
	other := e + "2"
	testenv.Check(t, os.WriteFile(string(other), good, 0o666))
	if _, ok := other.load(); ok {
		t.Error("an entry loads under another's name")
	}
}

func TestUnwritableCacheOnlyCostsTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(file, nil, 0o666))
	new(counter).get(t, entry(filepath.Join(file, "a.ptx")))
}

func TestKilledBuilderLeavesNoTrap(t *testing.T) {
	if path := os.Getenv("PTXCACHE_TEST_HOLD"); path != "" {
		_, _ = entry(path).get(t.Context(), func() ([]byte, error) {
			testenv.Check(t, os.WriteFile(path+".tmp", []byte("half"), 0o666))
			fmt.Println("building")
			time.Sleep(time.Minute)
			return nil, errors.New("not killed")
		})
		return
	}
	e := entry(filepath.Join(t.TempDir(), "a.ptx"))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PTXCACHE_TEST_HOLD="+string(e))
	stdout, err := child.StdoutPipe()
	testenv.Check(t, errors.Join(err, child.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testenv.Check(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := e.get(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for a live builder gives %v", err)
	}
	testenv.Check(t, child.Process.Kill())
	_ = child.Wait() // it was killed

	new(counter).get(t, e)
	if _, err := os.Stat(string(e) + ".tmp"); err == nil {
		t.Error("the killed builder's file is still there")
	}
}

func TestKeyHoldsEveryInput(t *testing.T) {
	old, later := &cuda.Toolkit{Version: target.CUDA{Major: 12, Minor: 8}}, &cuda.Toolkit{Version: target.CUDA{Major: 13}}
	names := map[string]bool{}
	for _, toolkit := range []*cuda.Toolkit{old, later, {Root: "/a"}, {Root: "/b"}} {
		for _, sm := range []int{80, 90} {
			for _, source := range []string{"x", "y"} {
				names[Job{"a", []byte(source), target.Arch{SM: sm}, toolkit, ""}.fileName()] = true
			}
		}
	}
	if len(names) != 16 {
		t.Errorf("16 jobs share %d names", len(names))
	}
}

func TestCompileIsReproducible(t *testing.T) {
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	job := Job{"a", []byte("static __device__ int unused;\n" + `extern "C" __device__ int one() { return 1; } extern "C" __device__ int two() { return 2; }`), target.Arch{SM: 90}, toolkit, ""}
	var outputs [2]Library
	for i := range outputs {
		job.Dir = t.TempDir()
		outputs[i], err = Compile(t.Context(), &tool.Runner{KeepDir: filepath.Join(t.TempDir(), "it's $odd, here")}, job)
		testenv.Check(t, err)
	}
	var echo bytes.Buffer
	warm, err := Compile(t.Context(), &tool.Runner{Echo: &echo}, job)
	if err != nil || echo.Len() > 0 || !bytes.Equal(warm, outputs[0]) || !bytes.Equal(warm, outputs[1]) || !bytes.Contains(warm, []byte(" one(")) {
		t.Errorf("ran %q, and got %v\n%s\nafter\n%s", &echo, err, warm, outputs[0])
	}
	if module, err := Link([]Library{warm}, []string{"one"}); err != nil || len(module.Symbols) != 1 || module.Lookup("one") == nil {
		t.Errorf("Link gives %+v, %v; want one alone", module, err)
	}
	if _, err := Link([]Library{warm}, []string{"on"}); err == nil {
		t.Error("Link finds a function by a part of its name")
	}
}
