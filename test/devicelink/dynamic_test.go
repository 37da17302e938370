package devicelink

import (
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

// sharedBytes returns where a kernel's static shared memory ends, which is where its dynamic shared memory starts.
func (p project) sharedBytes(cubin, kernel string) uint64 {
	f, err := object.ParseELF(testenv.ReadFile(p.t, p.path(cubin)))
	testenv.Check(p.t, err)
	for s := range f.Sections() {
		if string(s.Name) == ".nv.shared."+kernel {
			return s.Size
		}
	}
	return 0
}

func TestDynamicSharedMemoryIsAligned(t *testing.T) {
	for name, inputs := range map[string]func(p project) []string{
		"cubin":  func(p project) []string { return []string{p.nvcc("dynamic")} },
		"sm_80":  func(p project) []string { return []string{p.nvcc("dynamic", "-arch=sm_80")} },
		"sm_100": func(p project) []string { return []string{p.nvcc("dynamic", "-arch=sm_100")} },
		"PTX in an object": func(p project) []string {
			return []string{p.nvcc("dynamic", "-arch=sm_80"), "-arch=sm_90"}
		},
		"PTX beside an object": func(p project) []string {
			return []string{p.compile("dynamic.ptx", p.source("dynamic"), "-ptx", "-rdc=true", "-arch=sm_90"), p.nvcc("math")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.ptxlink(append(inputs(p), "-o", "out.cubin")...)
			for kernel, alignment := range map[string]uint64{"direct": 128, "in_callee": 128, "no_statics": 128, "with_gaps": 1024, "not_its_own": 128} {
				if end := p.sharedBytes("out.cubin", kernel); end == 0 || end%alignment != 0 || end > 2048 {
					t.Errorf("%s asks for %d, and its dynamic shared memory starts at %d", kernel, alignment, end)
				}
			}
			if end := p.sharedBytes("out.cubin", "undemanding"); end%1024 != 32 {
				t.Errorf("a kernel that asks for nothing has %d bytes", end)
			}
		})
	}
}

func TestGPUDynamicSharedMemoryIsAligned(t *testing.T) {
	for _, arch := range []string{"sm_90", "sm_80"} {
		t.Run(arch, func(t *testing.T) {
			checkProgram(t, "0 0 0 0 0 0", func(p project) { p.cc("program", p.staticlib("libout.a", p.nvcc("dynamic", "-arch="+arch))...) })
		})
	}
}
