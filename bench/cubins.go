//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// cubinTimes are from rustc's command line to machine code.
type cubinTimes struct {
	peerLink, peerPtxas result
	cold, edited        result
	// wholePtxas is ptxas alone on ptxlink's PTX, for a generated program.
	wholePtxas result
}

const toCubin = "--emit=cubin"

// measureCubin takes each linker's PTX from dir.
func measureCubin(ctx context.Context, o options, own linker, p kernels.Program, profile kernels.Profile, dir string, peerLink result) (*cubinTimes, error) {
	before, err := p.Build(profile)
	if err != nil {
		return nil, err
	}
	after, err := p.Edited().Build(profile)
	if err != nil {
		return nil, err
	}
	cold, edited := own.job(before, toCubin), own.job(after, toCubin)
	cold.writesPTX, edited.writesPTX, edited.cache, edited.keep = false, false, filepath.Join(dir, "cache"), filepath.Join(dir, "warm.cubin")
	link := func(b *toolchain.Build, flags ...string) ([]byte, error) {
		cmd := b.Command(ctx, own.path, "-", append(flags, toCubin)...)
		cmd.Env = append(cmd.Env, "PTXLINK_CACHE_DIR="+edited.cache)
		return cmd.Output()
	}
	if _, err := link(before); err != nil {
		return nil, fmt.Errorf("%s to a cubin: %w", p.Name, err)
	}
	t := &cubinTimes{peerLink: peerLink}
	jobs, results := []job{ptxasJob(dir, incumbentName), cold, edited, ptxasJob(dir, own.name)}, []*result{&t.peerPtxas, &t.cold, &t.edited, &t.wholePtxas}
	if p.Generated == 0 {
		jobs = jobs[:3]
	}
	for i, j := range jobs {
		if *results[i], err = measure(ctx, j, o.limit); err != nil {
			return nil, err
		}
	}
	log.Printf("%-8s %-16s %-21s %s, %s after an edit; the peer's ptxas %s", profile.Name, p.Name, "to a cubin", t.cold.timeText(), t.edited.timeText(), t.peerPtxas.timeText())
	want, linkErr := link(after, "--no-cache")
	got, readErr := os.ReadFile(edited.keep)
	if err := errors.Join(linkErr, readErr); err != nil || !bytes.Equal(got, want) {
		return nil, errors.Join(fmt.Errorf("%s: the link after an edit differs from a cold one", p.Name), err)
	}
	return t, nil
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
	writeHeader(w, t.profile+": time to a cubin", "program", incumbentName, "ptxas after it", "ptxlink", "after an edit", "cold, over the two", "after an edit, over them")
	var cold, edited []float64
	for _, r := range rows {
		c := r.cubin
		cold, edited = append(cold, c.over(c.cold)), append(edited, c.over(c.edited))
		writeRow(w, r.name, c.peerLink.timeText(), c.peerPtxas.timeText(), c.cold.timeText(), c.edited.timeText(), ratioText(c.over(c.cold)), ratioText(c.over(c.edited)))
	}
	writeRow(w, "**geometric mean**", "", "", "", "", "**"+ratioText(geometricMean(cold))+"**", "**"+ratioText(geometricMean(edited))+"**")
	for _, r := range rows {
		if c := r.cubin; r.generated > 0 {
			fmt.Fprintf(w, "\nptxas takes %s on ptxlink's PTX of %s, which is %s the link after an edit.\n",
				c.wholePtxas.timeText(), r.name, ratioText(c.wholePtxas.time.Seconds()/c.edited.time.Seconds()))
		}
	}
}
