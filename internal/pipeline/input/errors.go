package input

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
)

// Help that later steps give too.
const (
	HelpRelocatable = "compile with nvcc -dc or -rdc=true (in CMake, CUDA_SEPARABLE_COMPILATION), or with clang -fgpu-rdc"
	HelpMachineCode = "use --emit cubin, fatbin, object or staticlib with an --arch such as sm_90, or give that input as PTX"
)

func notRelocatable(where Origin) *diag.Error {
	return &diag.Error{Message: where.String() + " was compiled without -dc or -fgpu-rdc, so its device code cannot be linked", Help: HelpRelocatable}
}

func unsupportedHost(where Origin, what string) *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("%s: this is %s, and device-link objects are made for Linux on x86-64 and AArch64 only", where, what),
		Help:    "use nvcc -dlink for this host, or --emit fatbin and load that through the driver",
	}
}

func sameModule(a, b *Host) *diag.Error {
	return &diag.Error{
		Message: "two objects were compiled from the same source file",
		Notes:   []string{a.String(), b.String()},
		Help:    "link one of them, or give each a source file of its own: their device code is registered under the same name",
	}
}

// NothingToRegister is the message of a warning that does not apply to one who wants only the machine code.
const NothingToRegister = "no input is a host object with relocatable device code, so the device link registers nothing"

// nothingToLink explains why no host object has relocatable device code. That is no error,
// since a build may device-link a target whatever it holds.
func (o *opener) nothingToLink() *diag.Error {
	e := &diag.Error{Message: NothingToRegister, Help: HelpRelocatable}
	for _, h := range o.Hosts {
		if h.Complete {
			e.Notes = append(e.Notes, h.String()+" was compiled without -dc or -fgpu-rdc")
		} else if h.AlreadyLinked {
			e.Notes = append(e.Notes, h.String()+" is already device-linked")
		}
	}
	if e.Notes = diag.FirstFew(e.Notes); len(o.Sources)+len(o.Modules) > 0 {
		e.Help += "; for code that the driver API loads, use --emit fatbin"
	}
	return e
}
