package compute_test

import (
	"math"
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A problem is a kernel under testdata/compute, its size, and its answer.
type problem struct {
	name            string
	n               int // the kernel's last parameter
	inputs, outputs int // in 32-bit words
	grid, block     driver.Dim

	// check reports whether got is right for output i.
	check func(in []float32, n, i int, got float32) bool
}

var problems = []problem{
	{"reduction", 1 << 26, 1 << 26, 1 << 14, driver.Dim{X: 1 << 14}, driver.Dim{X: 256}, checkReduction},
	{"stencil", 8192, 1 << 26, 1 << 26, driver.Dim{X: 256, Y: 1024}, driver.Dim{X: 32, Y: 8}, checkStencil},
	{"matmul", 2048, 2 << 22, 1 << 22, driver.Dim{X: 128, Y: 128}, driver.Dim{X: 16, Y: 16}, checkMatmul},
	{"hash", 1 << 22, 1 << 22, 1 << 22, driver.Dim{X: 1 << 14}, driver.Dim{X: 256}, checkHash},
	{"nbody", 1 << 15, 4 << 15, 3 << 15, driver.Dim{X: 1 << 8}, driver.Dim{X: 128}, checkNbody},
}

// isSum reports whether got is the sum of the terms, to float32's accuracy.
func isSum(got float32, count int, term func(int) float64) bool {
	var sum, magnitude float64
	for k := range count {
		t := term(k)
		sum, magnitude = sum+t, magnitude+math.Abs(t)
	}
	return math.Abs(float64(got)-sum) <= 1e-4*magnitude
}

func checkReduction(in []float32, _, i int, got float32) bool {
	return isSum(got, 4096, func(k int) float64 { return float64(in[i*4096+k]) })
}

func checkStencil(in []float32, n, i int, got float32) bool {
	if x, y := i%n, i/n; min(x, y) == 0 || max(x, y) == n-1 {
		return got == 0
	}
	return got == (in[i-1]+in[i+1]+in[i-n]+in[i+n])/8+in[i]/2
}

func checkMatmul(in []float32, n, i int, got float32) bool {
	return isSum(got, n, func(k int) float64 { return float64(in[i/n*n+k]) * float64(in[n*n+k*n+i%n]) })
}

func checkHash(in []float32, _, i int, got float32) bool {
	var s [16]uint32
	for j := range s {
		s[j] = math.Float32bits(in[i]) + uint32(j)
	}
	for round := range 80 {
		shift := round % 2 // columns, then diagonals
		for a := range 4 {
			b, c, d := 4+(a+shift)%4, 8+(a+2*shift)%4, 12+(a+3*shift)%4
			for _, turn := range [][2]int{{16, 12}, {8, 7}} {
				s[a] += s[b]
				s[d] = bits.RotateLeft32(s[d]^s[a], turn[0])
				s[c] += s[d]
				s[b] = bits.RotateLeft32(s[b]^s[c], turn[1])
			}
		}
	}
	var hash uint32
	for _, word := range s {
		hash ^= word
	}
	return math.Float32bits(got) == hash
}

func checkNbody(in []float32, n, i int, got float32) bool {
	own := in[i/3*4:]
	return isSum(got, n, func(k int) float64 {
		other := in[k*4:]
		offset := func(axis int) float64 { return float64(other[axis] - own[axis]) }
		squared := 0.01 + offset(0)*offset(0) + offset(1)*offset(1) + offset(2)*offset(2)
		return offset(i%3) * float64(other[3]) / (squared * math.Sqrt(squared))
	})
}
