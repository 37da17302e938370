package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const files, kernelsInFile, wholeRuns = 48, 20, 3

// file returns the source of object i. Its kernels' loops call functions of two other objects.
func file(i int, edited bool) string {
	source := `
struct State { float place, speed; unsigned steps; };
__device__ float force_NEAR(float, float), force_FAR(float, float);
__device__ void advance_NEAR(State &, float);

__device__ float force_SELF(float place, float speed) { return -place * SELF.5f - speed * rsqrtf(1 + speed * speed); }
__device__ void advance_SELF(State &s, float force) { s.speed += force * 0.01f, s.place += s.speed * 0.01f, s.steps++; }
`
	for k := range kernelsInFile {
		steps := 100 + k
		if edited && k == kernelsInFile/2 {
			steps *= 2
		}
		source += fmt.Sprintf(`
__global__ void kernel_SELF_%d(float *data, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    State s = {data[i], %[1]d, 0};
    while (s.steps < %d) advance_NEAR(s, force_NEAR(s.place, s.speed) + force_FAR(s.speed, s.place));
    data[i] = s.place;
}
`, k, steps)
	}
	return strings.NewReplacer("SELF", fmt.Sprint(i), "NEAR", fmt.Sprint((i+1)%files), "FAR", fmt.Sprint((i+7)%files)).Replace(source)
}

// compileFile returns object i. An edited one has the name of the original, as in a real build.
func compileFile(i int, edited bool, flags ...string) (string, error) {
	return cudacc.Nvcc(fmt.Sprintf("file%d.o", i), file(i, edited), append(flags, "-dc", "-arch=sm_90")...)
}

// compareWholePrograms times --whole-program on plain objects, beside nvcc's link-time optimisation of its own kind.
func compareWholePrograms(dir string) (string, error) {
	plain, err := compileAll(files, func(i int) (string, error) { return compileFile(i, false) })
	if err != nil {
		return "", err
	}
	lto, err := compileAll(files, func(i int) (string, error) { return compileFile(i, false, "-dlto") })
	if err != nil {
		return "", err
	}
	edited := slices.Clone(plain)
	if edited[files/2], err = compileFile(files/2, true); err != nil {
		return "", err
	}
	linkers, err := findLinkers()
	if err != nil {
		return "", err
	}
	cache, links := filepath.Join(dir, "cache"), [][]string{
		append([]string{linkers[0], "-dlto"}, lto...),
		append([]string{linkers[1], "--whole-program"}, plain...),
		append([]string{linkers[1], "--whole-program"}, edited...),
	}
	times := make([][]time.Duration, len(links))
	for range wholeRuns {
		if err := os.RemoveAll(cache); err != nil {
			return "", err
		}
		for i, link := range links {
			cmd := exec.Command(link[0], append(link[1:], "-dlink", "-arch=sm_90", "-o", filepath.Join(dir, "whole.o"))...)
			cmd.Env = append(toolchain.Environ(), "PTXLINK_CACHE_DIR="+cache)
			took, err := timed(cmd)
			if err != nil {
				return "", err
			}
			times[i] = append(times[i], took)
		}
	}
	theirs, cold, warm := median(times[0]), median(times[1]), median(times[2])
	return fmt.Sprintf("\n| %d files with %d kernels | nvcc -dlink -dlto | ptxlink --whole-program | ratio |\n|---|--:|--:|--:|\n", files, files*kernelsInFile) +
		fmt.Sprintf("| cold | %.0f ms | %.0f ms | %.1f× |\n| after an edit to one file | %.0[1]f ms | %.0[4]f ms | %.1f× |\n", theirs, cold, theirs/cold, warm, theirs/warm), nil
}
