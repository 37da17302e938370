// Devicelink times ptxlink beside nvcc -dlink on a generated CUDA project, with
// the same command line, and checks that both link the same symbols. Then it
// times --whole-program beside -dlto.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 15, "how many times to run each link")
	out := flag.String("out", "build/bench", "the `folder` for devicelink.md")
	flag.Parse()
	if err := run(max(*runs, 1), *out); err != nil {
		log.Fatal("devicelink: ", err)
	}
}

func run(runs int, out string) error {
	dir, err := os.MkdirTemp("", "ptxlink-devicelink")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	objects, err := compileAll(units, compileUnit)
	if err != nil {
		return err
	}
	libraries, err := archive(dir, objects)
	if err != nil {
		return err
	}
	report := "| device link | symbols, the same from both | nvcc -dlink | ptxlink | ratio |\n|---|--:|--:|--:|--:|\n"
	for _, c := range []struct {
		name string
		args []string
	}{
		{"2 objects, sm_90", append([]string{"-arch=sm_90"}, objects[:2]...)},
		{"2 objects, sm_80 and sm_90", append([]string{gencode}, objects[:2]...)},
		{fmt.Sprintf("%d objects in %d archives, sm_80 and sm_90", units, archives), append([]string{gencode}, libraries...)},
	} {
		cells, err := compare(dir, c.args, runs)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		report += "| " + c.name + " | " + cells + " |\n"
	}
	whole, err := compareWholePrograms(dir)
	if err != nil {
		return err
	}
	report += whole
	fmt.Print(report)
	return toolchain.WriteFiles(out, map[string]string{"devicelink.md": report})
}

// compare runs the two linkers in turns, so that noise falls on both alike.
func compare(dir string, args []string, runs int) (cells string, err error) {
	linkers, err := findLinkers()
	if err != nil {
		return "", err
	}
	var times [2][]time.Duration
	outputs := [2]string{filepath.Join(dir, "nvcc.o"), filepath.Join(dir, "ptxlink.o")}
	for range runs {
		for i, linker := range linkers {
			cmd := exec.Command(linker, append([]string{"-dlink", "-o", outputs[i]}, args...)...)
			cmd.Env = toolchain.Environ()
			took, err := timed(cmd)
			if err != nil {
				return "", err
			}
			times[i] = append(times[i], took)
		}
	}
	symbols, err := sameSymbols(outputs[0], outputs[1])
	theirs, ours := median(times[0]), median(times[1])
	return fmt.Sprintf("%d | %.1f ms | %.1f ms | %.1f×", symbols, theirs, ours, theirs/ours), err
}

// findLinkers returns nvcc and ptxlink.
func findLinkers() (linkers [2]string, err error) {
	if linkers[0], err = toolchain.CUDATool("nvcc"); err == nil {
		linkers[1], err = toolchain.Ptxlink()
	}
	return linkers, err
}

func timed(cmd *exec.Cmd) (time.Duration, error) {
	start := time.Now()
	_, err := toolchain.Output(cmd)
	return time.Since(start), err
}

func median(times []time.Duration) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

func sameSymbols(theirs, ours string) (int, error) {
	want, err := cudacc.Symbols(theirs)
	if err != nil {
		return 0, err
	}
	got, err := cudacc.Symbols(ours)
	if err != nil {
		return 0, err
	}
	if !slices.Equal(got, want) {
		return 0, fmt.Errorf("nvcc linked\n%s\nand ptxlink linked\n%s", strings.Join(want, "\n"), strings.Join(got, "\n"))
	}
	return len(got), nil
}
