//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// cubinTimes are from rustc's command line to machine code.
type cubinTimes struct {
	peerLink, peerPtxas, cold result
	// edited holds the link after each of kernels.Edits.
	edited []result
	// wholePtxas is ptxas alone on ptxlink's PTX, for a generated program.
	wholePtxas result
}

const toCubin = "--emit=cubin"

// measureCubin takes each linker's PTX from dir.
func measureCubin(ctx context.Context, o options, own linker, p kernels.Program, profile kernels.Profile, dir string, peerLink result) (*cubinTimes, error) {
	var edits []kernels.Edit
	if p.Cargo || p.Generated > 0 {
		edits = kernels.Edits
	}
	builds, err := p.BuildEdits(profile, edits...)
	if err != nil {
		return nil, err
	}
	t, cold := &cubinTimes{peerLink: peerLink}, own.job(builds[0], toCubin)
	cold.writesPTX = false
	jobs, results := []job{ptxasJob(dir, incumbentName), cold, ptxasJob(dir, own.name)}, []*result{&t.peerPtxas, &t.cold, &t.wholePtxas}
	if p.Generated == 0 {
		jobs = jobs[:2]
	}
	for i, j := range jobs {
		if *results[i], err = measure(ctx, j, o.limit); err != nil {
			return nil, err
		}
	}
	if len(edits) > 0 {
		if t.edited, err = measureEdits(ctx, o, own, builds, dir); err != nil {
			return nil, fmt.Errorf("%s to a cubin: %w", p.Name, err)
		}
	}
	log.Printf("%-8s %-16s %-21s %s, %s after an edit; the peer's ptxas %s", profile.Name, p.Name, "to a cubin", t.cold.timeText(), t.afterEdit().timeText(), t.peerPtxas.timeText())
	return t, nil
}

// measureEdits times the link of each build but the first, with the cache that those before it have left.
func measureEdits(ctx context.Context, o options, own linker, builds []*toolchain.Build, dir string) (times []result, err error) {
	cache := filepath.Join(dir, "cache")
	link := func(b *toolchain.Build, flags ...string) ([]byte, error) {
		cmd := b.Command(ctx, own.path, "-", append(flags, toCubin)...)
		cmd.Env = append(cmd.Env, "PTXLINK_CACHE_DIR="+cache)
		return cmd.Output()
	}
	var warm []byte
	for i, b := range builds {
		if i > 0 {
			j := own.job(b, toCubin)
			j.writesPTX, j.cache = false, cache
			res, err := measure(ctx, j, o.limit)
			if err != nil {
				return nil, err
			}
			times = append(times, res)
		}
		if warm, err = link(b); err != nil {
			return nil, err
		}
	}
	if cold, err := link(builds[len(builds)-1], "--no-cache"); err != nil || !bytes.Equal(warm, cold) {
		return nil, errors.Join(errors.New("the link after the edits differs from a cold one"), err)
	}
	return times, nil
}

// afterEdit returns the geometric mean over the edits.
func (t *cubinTimes) afterEdit() result {
	var times []float64
	for _, res := range t.edited {
		if !res.ok() {
			return res
		}
		times = append(times, float64(res.time))
	}
	return result{time: time.Duration(geometricMean(times))}
}

func ptxasJob(dir, linker string) job {
	return job{command: func(ctx context.Context, out string) (*exec.Cmd, error) {
		ptxas, err := toolchain.CUDATool("ptxas")
		return exec.CommandContext(ctx, ptxas, "-arch=sm_90", filepath.Join(dir, linker+".ptx"), "-o", out+".cubin"), err
	}}
}

// over returns how many times longer the peer takes than a link of ptxlink's, or 0.
func (t *cubinTimes) over(own result) float64 {
	if !own.ok() || !t.peerPtxas.ok() {
		return 0
	}
	return (t.peerLink.time + t.peerPtxas.time).Seconds() / own.time.Seconds()
}

func writeCubins(w *strings.Builder, t table) {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return r.cubin == nil })
	if len(rows) == 0 {
		return
	}
	writeHeader(w, t.profile+": time to a cubin, cold", "program", incumbentName, "ptxas after it", ownName, "over the two")
	var ratios []float64
	for _, r := range rows {
		c := r.cubin
		ratios = append(ratios, c.over(c.cold))
		writeRow(w, r.name, c.peerLink.timeText(), c.peerPtxas.timeText(), c.cold.timeText(), ratioText(c.over(c.cold)))
	}
	writeRow(w, "**geometric mean**", "", "", "", "**"+ratioText(geometricMean(ratios))+"**")
	writeEdits(w, t.profile, slices.DeleteFunc(rows, func(r row) bool { return r.cubin.edited == nil }))
}

func writeEdits(w *strings.Builder, profile string, rows []row) {
	if len(rows) == 0 {
		return
	}
	columns := []string{"program"}
	for _, edit := range kernels.Edits {
		columns = append(columns, edit.Name)
	}
	writeHeader(w, profile+": time to a cubin, after an edit", append(columns, "geometric mean", "over the two")...)
	var ratios []float64
	for _, r := range rows {
		c, cells := r.cubin, []string{r.name}
		for _, res := range c.edited {
			cells = append(cells, res.timeText())
		}
		ratios = append(ratios, c.over(c.afterEdit()))
		writeRow(w, append(cells, c.afterEdit().timeText(), ratioText(c.over(c.afterEdit())))...)
	}
	writeRow(w, slices.Concat([]string{"**geometric mean**"}, make([]string, len(columns)), []string{"**" + ratioText(geometricMean(ratios)) + "**"})...)
	for _, r := range rows {
		if c := r.cubin; r.generated > 0 {
			fmt.Fprintf(w, "\nptxas takes %s on ptxlink's PTX of %s, which is %s the link after an edit.\n",
				c.wholePtxas.timeText(), r.name, ratioText(c.wholePtxas.time.Seconds()/c.afterEdit().time.Seconds()))
		}
	}
}
