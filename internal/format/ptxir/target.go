package ptxir

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// A Version is a release of the PTX language. It has the fields Major and Minor,
// and the methods String and Compare.
type Version = target.PTX

// MinVersion returns the first version of PTX that has the given target, and
// whether the target is a known one.
func MinVersion(name string) (Version, bool) {
	arch, _ := target.ScanArch(name)
	return arch.MinPTX(), arch.Known()
}

// DriverSupplies reports whether the driver defines name when it loads a module,
// so that a linked module may leave it undefined. It knows the names of CUDA 13.2.
func DriverSupplies(name string) bool {
	switch name {
	case "vprintf", "malloc", "free", "__assertfail", "vfprintf", "__profile", "cudaGraphLaunch", "cudaGraphSetConditional",
		"cudaGraphKernelNodeSetParam", "cudaGraphKernelNodeSetGridDim", "cudaGraphKernelNodeSetEnabled", "cudaGraphKernelNodeUpdatesApply":
		return true
	}
	// The device runtime's system calls, such as cnpLaunchDevice.
	call, ok := strings.CutPrefix(name, "cnp")
	return ok && call != "" && 'A' <= call[0] && call[0] <= 'Z' || strings.HasPrefix(name, "__cuda_syscall")
}
