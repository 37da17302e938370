// Loop times cargo run after an edit to a kernel, in a package that is laid out as
// the README's is, beside the same kernels in CUDA C++ that build.rs gives to nvcc.
// The programs launch nothing unless they are given --launch, so it needs no GPU.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

func main() {
	log.SetFlags(0)
	profiles := flag.String("profiles", "dev,release", "cargo's profiles, with commas between")
	rounds := flag.Int("rounds", 3, "how many edits of each kind to time, from 1 to 3")
	out := flag.String("out", "build/bench", "the `folder` for loop.md")
	flag.Parse()
	if err := run(strings.Split(*profiles, ","), min(max(*rounds, 1), 3), *out); err != nil {
		log.Fatal("loop: ", err)
	}
}

func run(profiles []string, rounds int, out string) error {
	report := "| Profile | Edit | With nvcc | With ptxlink | Ratio |\n|---|---|--:|--:|--:|\n"
	for _, profile := range profiles {
		rows, err := compare(profile, rounds)
		if err != nil {
			return fmt.Errorf("%s: %w", profile, err)
		}
		report += rows
	}
	fmt.Print(report)
	return toolchain.WriteFiles(out, map[string]string{"loop.md": report})
}

// compare makes each edit to the two projects in turn, so that noise falls on both alike.
func compare(profile string, rounds int) (rows string, err error) {
	cache, err := os.MkdirTemp("", "ptxlink-loop")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(cache)
	tools, err := findTools(cache)
	if err != nil {
		return "", err
	}
	theirs, err := open(cuda, tools, profile)
	if err != nil {
		return "", err
	}
	ours, err := open(rust, tools, profile)
	if err != nil {
		return "", err
	}
	var all timings
	for _, kind := range kinds {
		var these timings
		for _, edit := range kind.edits[:rounds] {
			their, err := theirs.edit(edit.cuda)
			if err != nil {
				return "", err
			}
			our, err := ours.edit(edit.rust)
			if err != nil {
				return "", err
			}
			these = append(these, [2]float64{their.Seconds(), our.Seconds()})
		}
		rows += these.row(profile, kind.name)
		all = append(all, these...)
	}
	return rows + all.row(profile, "**Geometric mean**"), nil
}

// timings are pairs of seconds, with nvcc and with ptxlink.
type timings [][2]float64

func (t timings) row(profile, name string) string {
	means := [2]float64{1, 1}
	for _, pair := range t {
		for i, seconds := range pair {
			means[i] *= math.Pow(seconds, 1/float64(len(t)))
		}
	}
	return fmt.Sprintf("| %s | %s | %.2f s | %.2f s | %.2f |\n", profile, name, means[0], means[1], means[1]/means[0])
}

type tools struct {
	root, cargo string
	env         []string
}

// findTools sets up stable Rust, with a cache for the linker that has seen none of the edits.
func findTools(cache string) (tools, error) {
	root, err := toolchain.Root()
	if err != nil {
		return tools{}, err
	}
	compiler, err := toolchain.FindRust()
	if err != nil {
		return tools{}, err
	}
	ptxlink, err := toolchain.Ptxlink()
	env := slices.DeleteFunc(toolchain.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "RUSTC_BOOTSTRAP=") })
	env = append(env, "PTXLINK="+ptxlink, "PTXLINK_SYSROOT="+compiler.Sysroot, "PTXLINK_ARCH=sm_90", "PTXLINK_CACHE_DIR="+cache, "CARGO_TARGET_DIR=target")
	return tools{root, compiler.Cargo, env}, err
}
