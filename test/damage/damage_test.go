//go:build unix

// Package damage_test gives ptxlink damaged and oversized files.
package damage_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

var ways = flag.Int("ways", 100, "how many damaged copies of each fixture to try; the full check is 1000")

// damage cuts data short, or changes a few of its bytes.
func damage(data []byte, seed int) []byte {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	if seed%4 == 0 {
		return data[:r.IntN(len(data))]
	}
	data = slices.Clone(data)
	for range 1 + r.IntN(4) {
		// Headers are small and say the most, so they get more than their share.
		i := r.IntN(min(len(data), []int{256, len(data), len(data)}[r.IntN(3)]))
		data[i] = []byte{data[i] ^ 1<<r.IntN(8), byte(r.Uint32()), 0, 0xff}[r.IntN(4)]
	}
	return data
}

type outcome struct {
	code   int // -1 for a signal or a hang
	stderr string
	peak   int64 // bytes
}

func run(tb testing.TB, dir string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.Ptxlink(tb), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = dir, testenv.Environ(), &stderr, time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it removes its scratch files
	if err := cmd.Run(); cmd.ProcessState == nil {
		tb.Fatal(err)
	}
	o := outcome{code: cmd.ProcessState.ExitCode(), stderr: stderr.String()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if o.peak = usage.Maxrss; runtime.GOOS != "darwin" {
			o.peak *= 1024
		}
	}
	return o
}

var crash = regexp.MustCompile(`(?m)^panic: |^fatal error: |goroutine \d|runtime error|Stack dump|PLEASE submit`)

// fault says what is wrong with an outcome, if it is neither a result nor a one-screen error.
func (o outcome) fault() string {
	lines := strings.Split(o.stderr, "\n")
	switch {
	case o.code != 0 && o.code != 1:
		return fmt.Sprint("exit code ", o.code)
	case crash.MatchString(o.stderr):
		return "a crash"
	case o.code == 1 && !strings.Contains(o.stderr, "ptxlink: error: "):
		return "no message"
	case len(lines) > 50 || len(o.stderr) > 50*120:
		return "more than a screen"
	case slices.ContainsFunc(lines, func(line string) bool { return text.Printable(line) != line }):
		return "bytes that a terminal would act on"
	}
	return ""
}

func TestDamagedFiles(t *testing.T) {
	testenv.Rust(t) // for its LLVM
	for _, f := range fixtures() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			sound, dir := f.build(t), t.TempDir()
			try := func(data []byte) (inspected, linked outcome, left int) {
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "input"), data, 0o666))
				inspected = run(t, dir, "inspect", "--symbols", "input")
				linked = run(t, dir, "link", "input", "--arch", "sm_90", "--emit", f.emit, "-o", "output")
				files, _ := os.ReadDir(dir)
				os.Remove(filepath.Join(dir, "output"))
				return inspected, linked, len(files) - 1
			}
			if inspected, linked, _ := try(sound); inspected.code != 0 || linked.code != 0 {
				t.Fatalf("the sound file fails:\n%s%s", inspected.stderr, linked.stderr)
			}
			var refused, failed int
			var peak int64
			for seed := range *ways {
				inspected, linked, left := try(damage(sound, seed))
				for command, o := range map[string]outcome{"inspect": inspected, "link": linked} {
					if fault := o.fault(); fault != "" {
						t.Errorf("seed %d: %s: %s\n%.1500s", seed, command, fault, o.stderr)
					}
				}
				if (left == 1) != (linked.code == 0) || left > 1 {
					t.Errorf("seed %d: link exits with %d and leaves %d files", seed, linked.code, left)
				}
				refused, failed, peak = refused+inspected.code, failed+linked.code, max(peak, inspected.peak, linked.peak)
			}
			t.Logf("of %d, inspect refuses %d and link %d; at most %d MB", *ways, refused, failed, peak/1e6)
		})
	}
}
