//go:build linux

package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A row is one program's results, one for each linker, with ptxlink's first.
type row struct {
	name      string
	generated int
	results   []result
	cubin     *cubinTimes // nil if it was not measured
}

type table struct {
	profile string
	rows    []row
}

type report struct {
	linkers        []linker
	tables         []table
	floor, threads []row
	growth         []growthRow
}

func (r row) fastestPeer() (fastest time.Duration) {
	for i, res := range r.results {
		if i > 0 && res.ok() && (fastest == 0 || res.time < fastest) {
			fastest = res.time
		}
	}
	return fastest
}

// speedUp is ptxlink's over the fastest of the given peers that finished, or 0.
func (r row) speedUp(peers []int) float64 {
	best := 0.0
	for _, i := range peers {
		ratio := r.results[i].time.Seconds() / r.results[0].time.Seconds()
		if r.results[0].ok() && r.results[i].ok() && (best == 0 || ratio < best) {
			best = ratio
		}
	}
	return best
}

func (r result) timeText() string {
	text := fmt.Sprintf("%.1f ms", r.time.Seconds()*1000)
	if r.time >= time.Second {
		text = fmt.Sprintf("%.2f s", r.time.Seconds())
	}
	switch {
	case r.timedOut:
		return "over " + text
	case r.failure != "":
		return "fails"
	}
	return text
}

func (r result) memoryText() string { return r.ifOK(fmt.Sprintf("%.0f MB", float64(r.memory)/1e6)) }
func (r result) sizeText() string   { return r.ifOK(fmt.Sprintf("%.1f kB", float64(r.fileSize)/1e3)) }

func (r result) ifOK(text string) string {
	if !r.ok() {
		return "-"
	}
	return text
}

func ratioText(ratio float64) string {
	switch {
	case ratio == 0:
		return "-"
	case ratio < 10:
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.0f×", ratio)
}

// geometricMean leaves out zeros, which stand for links that did not finish.
func geometricMean(ratios []float64) float64 {
	ratios = slices.DeleteFunc(slices.Clone(ratios), func(ratio float64) bool { return ratio == 0 })
	if len(ratios) == 0 {
		return 0
	}
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// A ratioColumn compares ptxlink with its peers.
type ratioColumn struct {
	title string
	of    func(row) float64
}

func (r report) markdown() string {
	var w strings.Builder
	fmt.Fprintf(&w, "# Link benchmark\n\n%s\n", machine())
	speed, size := r.ratioColumns()
	for _, t := range r.tables {
		r.writeTable(&w, t, "time", result.timeText, speed)
		writeScaling(&w, t)
		r.writeFailures(&w, t)
		writeCubins(&w, t)
		r.writeTable(&w, t, "peak memory of the process tree", result.memoryText, nil)
		r.writeTable(&w, t, "PTX size", result.sizeText, size)
	}
	writeGrowth(&w, r.growth)
	writeList(&w, "Floor", r.floor, false)
	writeList(&w, "Threads", r.threads, true)
	return w.String()
}

func (r report) ratioColumns() (speed, size []ratioColumn) {
	var others []int
	for i, l := range r.linkers {
		switch {
		case i == 0:
		case l.own:
			speed = append(speed, ratioColumn{"time of " + l.name + " to " + r.linkers[0].name + "'s", func(r row) float64 { return r.speedUp([]int{i}) }})
		case l.name == incumbentName:
			speed = append(speed, ratioColumn{"over " + l.name, func(r row) float64 { return r.speedUp([]int{i}) }})
			size = append(size, ratioColumn{"code alone, to " + l.name + "'s", func(r row) float64 {
				if !r.results[i].ok() {
					return 0
				}
				return float64(r.results[0].codeSize) / float64(r.results[i].codeSize)
			}})
		default:
			others = append(others, i)
		}
	}
	if len(others) > 0 {
		speed = append(speed, ratioColumn{"over the fastest other", func(r row) float64 { return r.speedUp(others) }})
	}
	return speed, size
}

func writeRow(w *strings.Builder, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

func writeHeader(w *strings.Builder, title string, columns ...string) {
	fmt.Fprintf(w, "\n## %s\n\n", title)
	writeRow(w, columns...)
	fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(columns)-1))
}

func (r report) writeTable(w *strings.Builder, t table, what string, text func(result) string, ratios []ratioColumn) {
	columns := []string{"program"}
	for _, l := range r.linkers {
		columns = append(columns, l.name)
	}
	for _, ratio := range ratios {
		columns = append(columns, ratio.title)
	}
	writeHeader(w, t.profile+": "+what, columns...)

	values := make([][]float64, len(ratios))
	for _, row := range t.rows {
		cells := []string{row.name}
		for _, res := range row.results {
			cells = append(cells, text(res))
		}
		for i, ratio := range ratios {
			values[i] = append(values[i], ratio.of(row))
			cells = append(cells, ratioText(ratio.of(row)))
		}
		writeRow(w, cells...)
	}
	if len(ratios) > 0 {
		cells := append([]string{"**geometric mean**"}, make([]string, len(r.linkers))...)
		for _, column := range values {
			cells = append(cells, "**"+ratioText(geometricMean(column))+"**")
		}
		writeRow(w, cells...)
	}
}

func writeScaling(w *strings.Builder, t table) {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return r.generated == 0 || !r.results[0].ok() })
	if len(rows) == 2 {
		fmt.Fprintf(w, "\n%d times the kernels take ptxlink %.1f times as long.\n",
			rows[1].generated/rows[0].generated, rows[1].results[0].time.Seconds()/rows[0].results[0].time.Seconds())
	}
}

func (r report) writeFailures(w *strings.Builder, t table) {
	for _, row := range t.rows {
		for i, res := range row.results {
			if res.failure != "" {
				fmt.Fprintf(w, "\n%s fails on %s: `%s`\n", r.linkers[i].name, row.name, strings.ReplaceAll(res.failure, "`", "'"))
			}
		}
	}
}

// writeList writes rows of one result each.
func writeList(w *strings.Builder, title string, rows []row, speedUp bool) {
	if len(rows) == 0 {
		return
	}
	columns := []string{"", "time"}
	if speedUp {
		columns = append(columns, "peak memory", "speed-up")
	}
	writeHeader(w, title, columns...)
	for _, r := range rows {
		res := r.results[0]
		ratio := row{results: []result{res, rows[0].results[0]}}.speedUp([]int{1})
		writeRow(w, []string{r.name, res.timeText(), res.memoryText(), ratioText(ratio)}[:len(columns)]...)
	}
}

// ownFailures reports the links that ptxlink did not finish.
func (r report) ownFailures() error {
	rows := slices.Clone(r.threads)
	for _, t := range r.tables {
		rows = append(rows, t.rows...)
	}
	var errs []error
	for _, row := range rows {
		for i, res := range row.results {
			if l := r.linkers[i]; l.own && !res.ok() {
				errs = append(errs, fmt.Errorf("%s, linking %s: %s %s", l.name, row.name, res.timeText(), res.failure))
			}
		}
	}
	return errors.Join(errs...)
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	_, cpu, _ := strings.Cut(string(info), "model name\t: ")
	cpu, _, _ = strings.Cut(cpu, "\n")
	text := fmt.Sprintf("%d cores of %s; %s", runtime.NumCPU(), cpu, runtime.Version())
	if rust, err := toolchain.FindRust(); err == nil {
		lines := strings.Split(strings.TrimSpace(rust.Version), "\n")
		text += fmt.Sprintf("; %s; %s", lines[0], lines[len(lines)-1])
	}
	return text + "."
}
