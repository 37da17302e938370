//go:build linux

package inspect_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

// race runs two commands in turn, and reports the ratio of their median times
// and the first one's peak memory.
func race(b *testing.B, first, second []string) {
	var times [2][]time.Duration
	var peakKiB int64
	for b.Loop() {
		for i, args := range [...][]string{first, second} {
			cmd := exec.Command(args[0], args[1:]...)
			start := time.Now()
			testenv.Check(b, cmd.Run())
			times[i] = append(times[i], time.Since(start))
			if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && i == 0 {
				peakKiB = max(peakKiB, usage.Maxrss)
			}
		}
	}
	median := func(d []time.Duration) float64 { return slices.Sorted(slices.Values(d))[len(d)/2].Seconds() * 1000 }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms")
	b.ReportMetric(median(times[1]), "other-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
	b.ReportMetric(float64(peakKiB)*1024/1e6, "peak-MB")
}

// BenchmarkLibcore should give ratios of at most 1, in under 50 MB.
func BenchmarkLibcore(b *testing.B) {
	ptxlink, nm, core := testenv.Ptxlink(b), testenv.LLVM(b, "llvm-nm"), testenv.Rust(b).Rlib("core")
	b.Run("inspect/llvm-nm", func(b *testing.B) { race(b, []string{ptxlink, "inspect", core}, []string{nm, core}) })
	b.Run("symbols/llvm-nm-demangle", func(b *testing.B) {
		race(b, []string{ptxlink, "inspect", "--symbols", core}, []string{nm, "--demangle", core})
	})
}

// BenchmarkTenTimesTheMembers should give a ratio of at most 12.
func BenchmarkTenTimesTheMembers(b *testing.B) {
	member := []byte(testenv.Run(b, testenv.LLVM(b, "llvm-as"), filepath.Join(testenv.Root(b), "ptx", "testdata", "caller.ll"), "-o", "-"))
	inspect := func(members int) []string {
		var files []ar.File
		for i := range members {
			files = append(files, ar.File{Name: fmt.Sprintf("a-crate.codegen-unit-%d.rcgu.o", i), Data: member})
		}
		var data bytes.Buffer
		testenv.Check(b, ar.Write(&data, files))
		path := filepath.Join(b.TempDir(), "many.rlib")
		testenv.Check(b, os.WriteFile(path, data.Bytes(), 0o666))
		return []string{testenv.Ptxlink(b), "inspect", "--symbols", path}
	}
	race(b, inspect(20000), inspect(2000))
}
