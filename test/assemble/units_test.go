package assemble

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// The first kernel calls through a pointer, so its functions are assembled apart from it.
const recursive = `
extern "C" __device__ int walk(int *p, int n) {
    __shared__ int calls;
    int sum = atomicAdd(&calls, 1);
    for (int i = 0; i < p[n]; i++) sum += p[i] & 1 ? walk(p, n - 1) * p[i] : 1;
    return sum;
}
__device__ int (*chosen)(int *, int) = walk;
extern "C" __global__ void __launch_bounds__(1024, 2) bounded(int *p) {
    volatile int frame[600];
    frame[p[0]] = 1;
    p[threadIdx.x] = chosen(p, threadIdx.x) + frame[p[1]];
}
extern "C" __global__ void plain(int *p) { *p = 1; }`

func recursivePTX(t *testing.T) string {
	testenv.CUDA(t)
	path, err := cudacc.Nvcc("recursive.ptx", recursive, "-arch=sm_90", "-rdc=true", "-ptx")
	testenv.Check(t, err)
	return path
}

func TestARecursiveFunctionBringsItsWarpTogether(t *testing.T) {
	for _, flag := range []string{"--split=max", "--relocatable"} {
		path, printed := link(t, "a.cubin", recursivePTX(t), flag, "-v")
		code := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-sass", path)
		_, walk, _ := strings.Cut(code, "Function : walk\n")
		if walk, _, _ = strings.Cut(walk, "Function :"); !strings.Contains(walk, "BSSY") {
			t.Errorf("with %s:\n%s%s", flag, printed, walk)
		}
	}
}

func TestAKernelInPartsKeepsItsBoundsAndItsStack(t *testing.T) {
	path, printed := link(t, "a.cubin", recursivePTX(t), "--split=max", "-v")
	usage := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-res-usage", path)
	found := regexp.MustCompile(`bounded:\s+REG:(\d+) STACK:(\d+) `).FindStringSubmatch(usage)
	if found == nil || !strings.Contains(printed, "assembling in") {
		t.Fatal(printed, usage)
	}
	registers, _ := strconv.Atoi(found[1])
	if stack, _ := strconv.Atoi(found[2]); registers > 32 || stack < 2400 {
		t.Error(usage)
	}
}
