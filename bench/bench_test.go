//go:build linux

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func shell(script string) job {
	return job{writesPTX: true, command: func(ctx context.Context, out string) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, "sh", "-c", script, "sh", out), nil
	}}
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		script string
		limit  time.Duration
		want   string
	}{
		{"echo no >&2; exit 3", time.Minute, "fails"},
		{`echo .version >"$1"`, time.Minute, "fails"},
		{"sleep 600 | cat", 50 * time.Millisecond, "over 50.0 ms"},
	} {
		res, err := measure(t.Context(), shell(c.script), c.limit)
		if err != nil || res.timeText() != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.script, res.timeText(), err, c.want)
		}
	}
}

func TestMemorySumsTheTreeAndSizeSkipsDebugInfo(t *testing.T) {
	// Each dd holds its 32 MiB while it waits for a reader that never reads.
	const hold = "dd if=/dev/zero bs=32M count=1 2>/dev/null | sleep 2"
	script := hold + " & " + hold + `; printf '.entry k // c\n\t.loc 1 2 3\n.section .debug_info {}' >"$1"`
	res, err := runOnce(t.Context(), shell(script), time.Minute, true)
	if err != nil || res.memory < 64<<20 || res.codeSize != len(".entryk") {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestRatiosLeaveOutPeersThatDidNotFinish(t *testing.T) {
	took := func(seconds time.Duration) result { return result{time: seconds * time.Second} }
	r := report{
		linkers: []linker{{name: ownName}, {name: incumbentName}, {name: scriptName}, {name: wrapperName}},
		tables: []table{{rows: []row{
			{name: "a", results: []result{took(1), took(10), took(4), took(2)}},
			{name: "b", results: []result{took(1), took(1000), took(8), {time: time.Second, timedOut: true}}},
			{name: "c", results: []result{took(1), {failure: "abort"}, took(4), {failure: "abort"}}},
		}}},
	}
	if got := r.markdown(); !strings.Contains(got, "| **100×** | **4.00×** |") {
		t.Errorf("wrong means in:\n%s", got)
	}
}

func TestAnotherLLVMIsNoPeer(t *testing.T) {
	took := func(seconds time.Duration) result { return result{time: seconds * time.Second} }
	r := report{
		linkers: []linker{{name: ownName, own: true}, {name: scriptName}, {name: "ptxlink on LLVM 23", own: true}},
		tables: []table{{rows: []row{
			{name: "a", results: []result{took(2), took(10), took(3)}},
			{name: "b", results: []result{took(2), took(10), {failure: "abort"}}},
		}}},
	}
	if got := r.markdown(); !strings.Contains(got, "| **1.50×** | **5.00×** |") {
		t.Errorf("wrong means in:\n%s", got)
	}
	if err := r.ownFailures(); err == nil || !strings.Contains(err.Error(), "LLVM 23, linking b") {
		t.Errorf("got %v, want the failure on b", err)
	}
	if got := chart(r.linkers, r.tables[0]); strings.Contains(got, "LLVM 23") {
		t.Errorf("it is in the chart:\n%s", got)
	}
}

func TestInterleavedJobsTakeTurns(t *testing.T) {
	order := filepath.Join(t.TempDir(), "order")
	logged := func(name string) job { return shell("printf " + name + ` >>'` + order + `'; echo .entry >"$1"`) }
	results, err := interleave(t.Context(), [2]job{logged("a"), logged("b")}, time.Minute)
	if err != nil || !results[0].ok() || !results[1].ok() {
		t.Fatalf("got %+v, %v", results, err)
	}
	if got, _ := os.ReadFile(order); !strings.HasPrefix(string(got), "abbaabbaabba") {
		t.Errorf("the order was %s", got)
	}

	results, err = interleave(t.Context(), [2]job{logged("a"), shell("exit 1")}, time.Minute)
	if err != nil || !results[0].ok() || results[1].ok() {
		t.Errorf("with a job that fails: got %+v, %v", results, err)
	}
}
