//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
)

// minRounds is more than minRuns because the differences looked for are small.
const minRounds = 5

// compareQuickly prints how ptxlink's links compare with a baseline's.
func compareQuickly(ctx context.Context, o options) error {
	baseline, changed, err := quickPair(o)
	if err != nil {
		return err
	}
	programs, err := o.programs()
	if err != nil {
		return err
	}
	profile := kernels.Release
	if o.debug {
		profile = kernels.Debug
	}
	t := table{profile: profile.Name}
	for _, p := range programs {
		build, err := p.Build(profile)
		if err != nil {
			return err
		}
		jobs := [2]job{baseline.job(build), changed.job(build)}
		if o.cubin {
			jobs = [2]job{baseline.job(build, toCubin), changed.job(build, toCubin)}
			jobs[0].writesPTX, jobs[1].writesPTX = false, false
		}
		results, err := interleave(ctx, jobs, o.limit)
		if err != nil {
			return err
		}
		log.Printf("%-16s %10s %10s", p.Name, results[0].timeText(), results[1].timeText())
		t.rows = append(t.rows, row{name: p.Name, results: results[:]})
	}

	r := report{linkers: []linker{baseline, changed}, tables: []table{t}}
	speed, _ := r.ratioColumns()
	var w strings.Builder
	r.writeTable(&w, t, "time", result.timeText, speed)
	fmt.Print(w.String())
	return r.ownFailures()
}

func quickPair(o options) (baseline, changed linker, err error) {
	if o.baseline == "" && o.llvm == 0 {
		return baseline, changed, errors.New("-quick needs -baseline or -llvm")
	}
	if changed, err = findOwn(o.llvm); err != nil {
		return baseline, changed, err
	}
	baseline = linker{name: ownName, path: changed.path, own: true}
	if o.baseline != "" {
		baseline.name = "baseline"
		baseline.path, err = filepath.Abs(o.baseline) // links run in another folder
	}
	return baseline, changed, err
}

// interleave times two jobs by turns, so that a change in the machine's load
// falls on both. The first round warms the page cache and checks the outputs,
// and is not timed. If either job fails, the other's time is from its last run.
func interleave(ctx context.Context, jobs [2]job, limit time.Duration) (results [2]result, err error) {
	var times [2][]time.Duration
	var spent time.Duration
	for round := 0; round <= minRounds || spent < 2*timeBudget && round <= maxRuns; round++ {
		for turn := range jobs {
			i := (turn + round) % 2 // each goes first in turn
			if results[i], err = runOnce(ctx, jobs[i], limit, round == 0); err != nil {
				return results, err
			}
			if round > 0 {
				times[i] = append(times[i], results[i].time)
				spent += results[i].time
			}
		}
		if !results[0].ok() || !results[1].ok() {
			return results, nil
		}
	}
	results[0].time, results[1].time = median(times[0]), median(times[1])
	return results, nil
}
