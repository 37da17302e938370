package rust_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func BenchmarkGPUExp(b *testing.B) {
	programs, _ := kernels.All()
	vs := [][]string{nil, {"XF=1", "XH=0", "XC=0"}, {"XF=1", "XH=0", "XC=64"}, {"XF=1", "XH=128", "XC=128"}, {"XF=1", "XH=96", "XC=96"}, {"XF=1", "XH=64", "XC=64"}}
	for _, p := range programs {
		if !slices.Contains([]string{"float_format", "crate_demangle", "public_json", "public_sha2", "public_font", "public_complex", "many_200", "strings", "crate_libm", "sorting"}, p.Name) {
			continue
		}
		dir := testenv.Stored(b, p.Name, func(dir string) {
			c, err := p.Build(kernels.CPU)
			testenv.Check(b, err)
			os.WriteFile(dir+"/program", testenv.ReadFile(b, c.Path), 0o755)
			g, err := p.Build(kernels.Release)
			testenv.Check(b, err)
			for i, v := range vs {
				cmd := g.Command(b.Context(), testenv.Ptxlink(b), fmt.Sprint(dir, "/", i, ".cubin"))
				if v == nil {
					v = []string{"XF=0"}
				}
				cmd.Env = append(cmd.Env, v...)
				testenv.Output(b, cmd)
			}
		})
		if !testenv.Replaying() {
			continue
		}
		gpu := testenv.GPU(b)
		r, err := kernels.RunOnCPU(b.Context(), dir+"/program")
		testenv.Check(b, err)
		var ms []*driver.Module
		for i := range vs {
			m, err := gpu.Load(testenv.ReadFile(b, fmt.Sprint(dir, "/", i, ".cubin")))
			testenv.Check(b, err)
			ms = append(ms, m)
		}
		gpu.SetStackSize(8192)
		for _, copies := range []int{1, 256} {
			if copies > 1 && strings.Contains(p.Source, "Heap") {
				continue
			}
			ts, err := r.Time(gpu, ms, copies)
			fmt.Print(p.Name, " x", copies, " ", err)
			for i, t := range ts {
				regs := 0
				if k, err := ms[i].Kernel("run"); err == nil {
					regs, _ = k.Registers()
				}
				if i == 0 {
					fmt.Print(" ", t)
				}
				fmt.Printf("  %.3f/%d", t.Seconds()/ts[0].Seconds(), regs)
			}
			fmt.Println()
		}
	}
	for b.Loop() {
	}
}
