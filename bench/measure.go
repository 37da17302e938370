//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A job is a command to time.
type job struct {
	command   func(ctx context.Context, out string) (*exec.Cmd, error)
	writesPTX bool
	keep      string // if set, a path that gets the first run's output
	cache     string // if set, a folder that each run has a copy of as its cache
	own       bool   // ptxlink uses every core, so it is never timed while memory is sampled
}

// A result is what a job cost.
type result struct {
	time     time.Duration // the median, from start until exit and the close of its pipes
	memory   int64         // bytes, for the whole process tree
	fileSize int
	codeSize int    // the PTX without comments, debug info or white space
	failure  string // why it failed, if it did
	timedOut bool   // time is then the limit
}

func (r result) ok() bool { return r.failure == "" && !r.timedOut }

const (
	runOnceAbove  = 2 * time.Second // a peer as slow as this is not run again
	timeBudget    = time.Second     // for the timed runs of one job
	longestTiming = 5 * time.Second // after which fewer than minRuns will do
	minRuns       = 3
	maxRuns       = 41
)

// measure runs j once for its memory and output, and then for its time. Its
// error is for the benchmark's own troubles; those of j are in the result.
func measure(ctx context.Context, j job, limit time.Duration) (result, error) {
	res, err := runOnce(ctx, j, limit, true)
	if err != nil || !res.ok() || res.time > runOnceAbove && !j.own {
		return res, err
	}
	var times []time.Duration
	for spent := time.Duration(0); len(times) < minRuns && spent < longestTiming || spent < timeBudget && len(times) < maxRuns; {
		again, err := runOnce(ctx, j, limit, false)
		if err != nil || !again.ok() {
			return again, err
		}
		times = append(times, again.time)
		spent += again.time
	}
	res.time = median(times)
	return res, nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func runOnce(ctx context.Context, j job, limit time.Duration, sample bool) (result, error) {
	dir, err := os.MkdirTemp("", "ptxlink-bench")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "out.ptx")
	cmd, err := j.command(ctx, out)
	if err != nil {
		return result{}, err
	}
	// An empty cache folder makes a run a cold one.
	cache := filepath.Join(dir, "cache")
	if j.cache != "" {
		if err := os.CopyFS(cache, os.DirFS(j.cache)); err != nil {
			return result{}, err
		}
	}
	cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "PTXLINK_CACHE_DIR="+cache, "TMPDIR="+dir)
	res, err := execute(cmd, limit, sample)
	if err == nil && res.ok() && j.writesPTX && sample {
		res.readPTX(out)
	}
	if err == nil && res.ok() && j.keep != "" && sample {
		err = os.Rename(out, j.keep)
	}
	time.Sleep(10 * time.Millisecond) // let any process that it left behind finish exiting
	return res, errors.Join(err, ctx.Err())
}

func execute(cmd *exec.Cmd, limit time.Duration, sample bool) (result, error) {
	// rustc reads its linker's output to the end, and so do we.
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	start := time.Now()
	if err := cmd.Start(); err != nil {
		return result{}, err
	}
	timer := time.AfterFunc(limit, func() { _ = cmd.Cancel() })
	peak := func() int64 { return 0 }
	if sample {
		peak = watchMemory(cmd.Process.Pid)
	}
	err := cmd.Wait()
	res := result{time: time.Since(start), timedOut: !timer.Stop(), memory: peak()}
	if res.timedOut {
		res.time = limit
	} else if err != nil {
		line, _, _ := strings.Cut(strings.TrimSpace(output.String()), "\n")
		res.failure = fmt.Sprintf("%v: %.200s", err, line)
	}
	return res, nil
}

var notCode = regexp.MustCompile(`(?m)//.*|^\s*\.(loc|file)\s.*|^\$L__(tmp|func_begin|func_end)\d+:|\s`)

func (r *result) readPTX(path string) {
	text, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(text, []byte(".entry")) {
		r.failure = "its output has no kernel"
		return
	}
	if r.fileSize = len(text); r.fileSize > 20e6 {
		return // it is a table, with no code to speak of
	}
	code, _, _ := bytes.Cut(text, []byte(".section")) // DWARF comes last
	for line := range bytes.Lines(code) {
		r.codeSize += len(notCode.ReplaceAll(line, nil))
	}
}
