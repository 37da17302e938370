package ptx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/ptx"
)

// manyKernels repeats the kernel of a module that LLVM wrote, under new names.
func manyKernels(module string, part, count int) []byte {
	start := strings.Index(module, ".visible .entry")
	out := []byte(module[:start])
	for i := range count {
		out = append(out, strings.ReplaceAll(module[start:], "calls", fmt.Sprintf("calls_%d_%d", part, i))...)
	}
	return out
}

func linked(b *testing.B, name string, profile kernels.Profile) []byte {
	program, err := kernels.Named(name)
	testenv.Check(b, err)
	build, err := program.Build(profile)
	testenv.Check(b, err)
	return []byte(testenv.Output(b, build.Command(b.Context(), testenv.Ptxlink(b), "-")))
}

// BenchmarkParse should give 100 MB/s or more.
func BenchmarkParse(b *testing.B) {
	for name, text := range map[string][]byte{
		"small-kernels": manyKernels(caller(b, "NoDebug"), 0, 500),
		"nvcc":          []byte(testenv.Run(b, testenv.Ptxlink(b), "wrappers", "--emit", "ptx", "--arch", "sm_90")),
		"rust":          linked(b, "float_format", kernels.Release),
		"rust-debug":    linked(b, "sorting", kernels.Debug),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				parse(b, text)
			}
		})
	}
}

// BenchmarkLink joins eight parts of a program. Its rate should not fall as they grow.
func BenchmarkLink(b *testing.B) {
	module := caller(b, "NoDebug")
	for _, count := range []int{800, 8000} {
		b.Run(fmt.Sprint(count, "-kernels"), func(b *testing.B) {
			in, size := inputs(b, library(b, "-O3")), 0
			for part := range 8 {
				text := manyKernels(module, part, count/8)
				in, size = append(in, ptx.Input{Module: parse(b, text)}), size+len(text)
			}
			b.SetBytes(int64(size))
			for b.Loop() {
				m, err := ptx.Link(in, ptx.LinkOptions{})
				testenv.Check(b, err)
				m.Bytes()
			}
		})
	}
}
