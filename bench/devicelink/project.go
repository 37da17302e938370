package main

import (
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const (
	units    = 200
	archives = 10
	gencode  = "-gencode=arch=compute_80,code=[sm_80,sm_90]"
)

// unit returns the source of object i. Its kernel calls functions and reads
// variables in two earlier objects, one of them in another archive, and it
// shares template instances with every other object.
func unit(i int) string {
	return strings.NewReplacer("SELF", fmt.Sprint(i), "NEAR", fmt.Sprint(max(i-1, 0)), "FAR", fmt.Sprint(i/7)).Replace(`
extern __device__ float step_NEAR(float), step_FAR(float);
extern __device__ int calls_FAR;
extern __constant__ float weights_NEAR[4];

__device__ int calls_SELF;
__constant__ float weights_SELF[4] = {SELF, 1, 2, 3};

template <class T> __device__ __noinline__ T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }

__device__ float step_SELF(float x) {
    for (int i = 0; i < 4; i++) x = x * weights_SELF[i] + sqrtf(x + SELF);
    return clamp(x, 0.f, 1e6f);
}

__device__ double unused_SELF(double x) { return x * SELF; }

__global__ void kernel_SELF(float *data, int n) {
    __shared__ float tile[128];
    int i = clamp<int>(blockIdx.x * blockDim.x + threadIdx.x, 0, n - 1);
    tile[threadIdx.x] = step_NEAR(data[i]) + step_FAR(weights_NEAR[i & 3]);
    __syncthreads();
    data[i] = step_SELF(tile[threadIdx.x ^ 1]);
    atomicAdd(&calls_FAR, 1);
}

void launch_SELF(float *data, int n) { kernel_SELF<<<(n + 127) / 128, 128>>>(data, n); }
`)
}

func compileUnit(i int) (string, error) {
	return cudacc.Nvcc(fmt.Sprintf("unit%d.o", i), unit(i), "-dc", gencode)
}

// compileAll returns n objects. They are cached.
func compileAll(n int, compile func(i int) (string, error)) ([]string, error) {
	log.Printf("compiling %d CUDA files, which takes minutes the first time", n)
	objects := make([]string, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range objects {
		group.Go(func() (err error) {
			objects[i], err = compile(i)
			return err
		})
	}
	return objects, group.Wait()
}

func archive(dir string, objects []string) (libraries []string, err error) {
	ar, err := toolchain.Program("ar")
	if err != nil {
		return nil, err
	}
	for members := range slices.Chunk(objects, len(objects)/archives) {
		library := filepath.Join(dir, fmt.Sprintf("lib%d.a", len(libraries)))
		if _, err := toolchain.Output(exec.Command(ar, append([]string{"rcs", library}, members...)...)); err != nil {
			return nil, err
		}
		libraries = append(libraries, library)
	}
	return libraries, nil
}
