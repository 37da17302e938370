//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/shapes"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A growthRow is one linker's results for a shape, and for ten times that.
type growthRow struct {
	name    string
	size    int
	results [2]result
}

func measureGrowth(ctx context.Context, o options, linkers []linker) (rows []growthRow, err error) {
	for _, shape := range shapes.All() {
		for i, l := range linkers {
			if !o.shapes.MatchString(shape.Name) {
				break
			}
			r := growthRow{name: shape.Name, size: shape.Size}
			if l.name == incumbentName && strings.Contains(shape.Name, "table") {
				r.name += ", by " + l.name
			} else if i > 0 {
				continue
			}
			for j, size := range []int{shape.Size, 10 * shape.Size} {
				files, err := shape.Build(ctx, size)
				if err != nil {
					return nil, err
				}
				if r.results[j], err = measure(ctx, l.shapeJob(files, shape), o.limit); err != nil {
					return nil, err
				}
				log.Printf("%s: %d, %s", r.name, size, r.results[j].timeText())
			}
			rows = append(rows, r)
		}
	}
	return rows, nil
}

func (l linker) shapeJob(files []string, shape shapes.Shape) job {
	return job{own: l.own, writesPTX: !slices.Contains(shape.Flags, toCubin), command: func(ctx context.Context, out string) (*exec.Cmd, error) {
		args := slices.Concat(files, shape.Flags, []string{"--target", toolchain.Target, "--target-cpu", "sm_90", "--export-symbol", "k0", shape.Level, "-o", out})
		cmd := exec.CommandContext(ctx, l.path, args...)
		llc, err := toolchain.LLVM("llc")
		cmd.Env = append(toolchain.Environ(), "PATH="+filepath.Dir(llc)+string(os.PathListSeparator)+os.Getenv("PATH"))
		return cmd, err
	}}
}

func writeGrowth(w *strings.Builder, rows []growthRow) {
	if len(rows) == 0 {
		return
	}
	writeHeader(w, "Growth", "shape", "size", "time", "grows", "peak memory", "grows", "PTX grows")
	for _, r := range rows {
		small, large := r.results[0], r.results[1]
		grows := func(from, to float64) string { return small.ifOK(large.ifOK(fmt.Sprintf("%.1f×", to/from))) }
		ptx := ""
		if small.fileSize > 0 {
			ptx = grows(float64(small.fileSize), float64(large.fileSize))
		}
		writeRow(w, r.name, fmt.Sprint(r.size, " → ", 10*r.size),
			small.timeText()+" → "+large.timeText(), grows(small.time.Seconds(), large.time.Seconds()),
			small.memoryText()+" → "+large.memoryText(), grows(float64(small.memory), float64(large.memory)), ptx)
	}
}
