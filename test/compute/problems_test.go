package compute_test

import (
	"math"
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A problem is a pair of kernels called run, in NAME.rs and NAME.cu under
// testdata/compute, with what to run them on.
type problem struct {
	name        string
	grid, block driver.Dim
	params      []param
	weights     []float32 // for the constant WEIGHTS
	cooperative bool

	outputs   int     // in 32-bit words
	kind      kind    // of the outputs
	tolerance float32 // how far a float or a half may be from the twin's
	strays    float64 // the share of outputs that may differ, where a rounding can change a branch
}

func dim(x, y int) driver.Dim { return driver.Dim{X: x, Y: y} }

// Numbers of elements, and the sides of square grids of them.
const (
	m16  = 1 << 24
	m32  = 1 << 25
	m64  = 1 << 26
	m128 = 1 << 27
	k2   = 2048
	k4   = 4096
	k8   = 8192
)

// problems are sized to take from a tenth of a millisecond to two on an H100.
var problems = []problem{
	{
		name: "saxpy", grid: dim(4096, 1), block: dim(256, 1), outputs: m64, kind: floats, tolerance: 1e-5,
		params: []param{float(1.7), input(floats, 0, m64), out(m64), length(m64)},
	},
	{
		name: "reduction", grid: dim(m128/4096, 1), block: dim(256, 1), outputs: m128 / 4096, kind: floats, tolerance: 0.01,
		params: []param{input(floats, 0, m128), length(m128), out(m128 / 4096)},
	},
	{
		name: "stencil", grid: dim(k8/32, k8/8), block: dim(32, 8), outputs: m64, kind: floats, tolerance: 1e-5,
		params: []param{input(floats, 0, m64), out(k8, k8), side(k8)},
	},
	{
		name: "matmul", grid: dim(1536/16, 1536/16), block: dim(16, 16), outputs: 1536 * 1536, kind: floats, tolerance: 0.02,
		params: []param{input(floats, 0, 1536*1536), input(floats, m64, 1536*1536), out(1536, 1536), side(1536)},
	},
	{
		name: "sgemm", grid: dim(k2/64, k2/64), block: dim(16, 16), outputs: k2 * k2, kind: floats, tolerance: 0.02,
		params: []param{input(floats, 0, k2*k2), input(floats, m64, k2*k2), out(k2, k2), side(k2)},
	},
	{
		name: "mma", grid: dim(k2/32, k2/64), block: dim(32, 4), outputs: k2 * k2, kind: floats, tolerance: 1e-3,
		params: []param{input(halves, 0, k2*k2/8), input(halves, m16, k2*k2/4), output, integer(k2)},
	},
	{
		name: "hash", grid: dim(1<<14, 1), block: dim(256, 1), outputs: 1 << 22, kind: words,
		params: []param{input(words, 0, 1<<22), out(1 << 22), length(1 << 22)},
	},
	{
		name: "nbody", grid: dim(1<<8, 1), block: dim(128, 1), outputs: 3 << 15, kind: floats, tolerance: 4,
		params: []param{input(floats, 0, 1<<15), out(1 << 15), length(1 << 15)},
	},
	{
		name: "atomic_add", grid: dim(m16/256, 1), block: dim(256, 1), outputs: 1 << 16, kind: floats, tolerance: 0.01,
		params: []param{input(words, 0, m16), input(floats, 0, m16), atomics(1 << 16), length(m16)},
	},
	{
		name: "path_tracer", grid: dim(1024/16, 1024/8), block: dim(16, 8), outputs: 3 << 20, kind: floats, tolerance: 0.01, strays: 0.05,
		params: []param{scene(1024, 8, 5), out(1024, 1024)},
	},
	{
		name: "convolution", grid: dim(k4/32, k4/8), block: dim(32, 8), outputs: m16, kind: floats, tolerance: 1e-4,
		params: []param{input(floats, 0, m16), out(k4, k4), side(k4), side(k4)}, weights: ramp(49),
	},
	{
		name: "f16_polynomial", grid: dim(m32/256, 1), block: dim(256, 1), outputs: m32, kind: halves, tolerance: 0.1,
		params: []param{input(halves, 0, m32), out(m32), length(m32)},
	},
	{
		name: "layer_norm", grid: dim(m64/1024/8, 1), block: dim(32, 8), outputs: m64, kind: floats, tolerance: 1e-3,
		params: []param{input(floats, 0, m64), input(floats, m64, 1024), input(floats, m64+1024, 1024), out(1024, m64/1024), side(1024)},
	},
	{
		name: "softmax", grid: dim(m64/k4, 1), block: dim(256, 1), outputs: m64, kind: floats, tolerance: 1e-7,
		params: []param{input(floats, 0, m64), out(k4, m64/k4), side(k4)},
	},
	{
		name: "struct_copy", grid: dim(m16/256, 1), block: dim(256, 1), outputs: m64, kind: words,
		params: []param{input(floats, 0, m16), out(m16), length(m16)},
	},
	{
		name: "histogram", grid: dim(2048, 1), block: dim(256, 1), outputs: 256, kind: words,
		params: []param{input(words, 0, m128), length(m128), atomics(256)},
	},
	{
		name: "transpose", grid: dim(k8/32, k8/32), block: dim(32, 8), outputs: m64, kind: words,
		params: []param{input(floats, 0, m64), out(k8, k8), side(k8)},
	},
	{
		name: "scan", grid: dim(m64/256, 1), block: dim(256, 1), outputs: m64, kind: words,
		params: []param{input(words, 0, m64), out(m64), length(m64)},
	},
	{
		name: "black_scholes", grid: dim(m32/256, 1), block: dim(256, 1), outputs: m32, kind: floats, tolerance: 1e-4,
		params: []param{input(floats, 0, m32), out(m32), length(m32)},
	},
	{
		name: "mandelbrot", grid: dim(k4/16, k4/16), block: dim(16, 16), outputs: m16, kind: words, strays: 0.01,
		params: []param{out(k4, k4), side(k4), integer(256)},
	},
	{
		name: "naive_matmul", grid: dim(1024/32, 1024/8), block: dim(32, 8), outputs: 1 << 20, kind: floats, tolerance: 0.02,
		params: []param{input(floats, 0, 1<<20), input(floats, m64, 1<<20), out(1024, 1024), side(1024)},
	},
	{
		name: "ray_tracer", grid: dim(1024/16, 1024/8), block: dim(16, 8), outputs: 3 << 20, kind: floats, tolerance: 0.01, strays: 0.05,
		params: []param{scene(1024, 8, 5), out(1024, 1024)},
	},
	{
		name: "filter", grid: dim(k4/32, k4/8), block: dim(32, 8), outputs: m16, kind: floats, tolerance: 1e-4,
		params: []param{input(floats, 0, m16), out(k4, k4), side(k4), side(k4)}, weights: ramp(49),
	},
	{
		name: "rms_norm", grid: dim(m64/k4, 1), block: dim(256, 1), outputs: m32, kind: halves, tolerance: 2e-3,
		params: []param{input(halves, 0, m64), input(halves, 0, k4), out(k4, m64/k4), side(k4)},
	},
	{
		name: "grid_sync", grid: dim(128, 1), block: dim(256, 1), outputs: 1 << 16, kind: floats, tolerance: 1e-5, cooperative: true,
		params: []param{input(floats, 0, 1<<15), atomics(1 << 16), integer(100), length(1 << 15)},
	},
}

// ramp returns weights that all differ, and add up to one.
func ramp(count int) []float32 {
	weights := make([]float32, count)
	for i := range weights {
		weights[i] = float32(2*(i+1)) / float32(count*(count+1))
	}
	return weights
}

// scene returns the path tracer's Scene: a floor, a lamp and six balls.
func scene(side, samples, bounces uint32) param {
	// Each sphere is its centre, radius, colour, glow and roughness.
	fields := []float32{
		0, 101, 6, 100, 0.7, 0.7, 0.7, 0, 0, 0, 1,
		0, -4, 7, 1.5, 0.5, 0.5, 0.5, 4, 4, 3, 1,
	}
	for i := range 6 {
		f := float32(i)
		fields = append(fields, f-2.5, 0.3, 5+2*float32(i%2), 0.7, 0.9-f/10, 0.6, 0.3+f/10, 0, 0, 0, f/6)
	}
	eye, sky := []float32{0, -0.5, 0}, []float32{0.5, 0.7, 1}
	var bits []uint32
	for _, f := range slices.Concat(fields, eye, sky) {
		bits = append(bits, math.Float32bits(f))
	}
	return structure(append(bits, side, side, samples, bounces))
}
