package pack

import (
	"bytes"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/target"
)

// linkMember is the device-link object's name in a static library.
const linkMember = "device_link.o"

// packHost wraps the linked fatbin in a device-link object, and that in a
// library if one is asked for.
func (p *packer) packHost(fatbin []byte) error {
	link := &hostobj.Link{Machine: p.hostMachine(), Fatbin: fatbin, Flags: p.HostFlags}
	link.HasPTX = slices.ContainsFunc(p.programs, func(program Program) bool { return program.Arch.Virtual })
	pending := slices.DeleteFunc(slices.Clone(p.hosts), func(h *input.Host) bool { return !h.IsPending() })
	runtime := p.linkedRuntime()
	for _, h := range append(pending, runtime...) {
		link.Modules, link.Records = append(link.Modules, h.Modules...), append(link.Records, h.Records...)
	}
	p.result.LinkFlags = p.linkFlags(runtime)
	if p.Runner.DryRun {
		return nil
	}
	if p.Relocatable {
		p.result.Data = link.WriteRelocatable()
		return nil
	}
	object, defines, err := link.Write()
	if err != nil || p.Emit == target.ToObject {
		p.result.Data = object
		return err
	}
	members, err := p.libraryMembers(link.Anchor())
	if err != nil {
		return err
	}
	var library bytes.Buffer
	if err := ar.Write(&library, append(members, ar.File{Name: linkMember, Data: object, Symbols: defines})); err != nil {
		return &diag.Error{Message: "cannot make the library: " + err.Error(), Help: "rename that input"}
	}
	p.result.Data = library.Bytes()
	return nil
}

// hostMachine returns the CPU of the objects, and with none that of this machine.
func (p *packer) hostMachine() uint16 {
	if i := slices.IndexFunc(p.hosts, (*input.Host).IsPending); i >= 0 {
		return p.hosts[i].Machine
	} else if len(p.hosts) > 0 {
		return p.hosts[0].Machine
	} else if runtime.GOARCH == "arm64" {
		return object.MachineARM64
	}
	return object.MachineAMD64
}

// linkedRuntime returns cudadevrt's host object if any architecture links it.
func (p *packer) linkedRuntime() []*input.Host {
	for _, program := range p.programs {
		if program.HasRuntime {
			source, _ := p.Runtime() // it has been opened
			return []*input.Host{source.Host}
		}
	}
	return nil
}

// libraryMembers returns the input objects. A library that -l found is copied
// only if it has device code to link, or the C library might be.
func (p *packer) libraryMembers(anchor string) ([]ar.File, error) {
	hasDeviceCode := map[string]bool{}
	for _, h := range p.hosts {
		hasDeviceCode[h.File] = hasDeviceCode[h.File] || h.IsPending()
	}
	var members []ar.File
	for _, h := range p.hosts {
		if h.Searched && !hasDeviceCode[h.File] {
			continue
		}
		member := ar.File{Name: h.BaseName(), Data: h.Data, Symbols: h.Defines}
		if h.IsPending() && len(h.Records) > 0 {
			var err error
			if member.Data, err = hostobj.Require(h.Data, anchor); err != nil {
				return nil, diag.Damaged(h.Origin, err)
			}
		}
		members = append(members, member)
	}
	return members, nil
}

// linkFlags returns what a host linker needs after the output, in the few forms
// that cc, cgo and cargo all take.
func (p *packer) linkFlags(runtime []*input.Host) (flags []string) {
	add := func(file, name string) {
		if path := p.Toolkit.Library(file); path != "" && !slices.Contains(flags, "-L"+filepath.Dir(path)) {
			flags = append(flags, "-L"+filepath.Dir(path))
		}
		flags = append(flags, "-l"+name)
	}
	hosts := slices.Concat(p.hosts, runtime)
	if slices.ContainsFunc(hosts, func(h *input.Host) bool { return h.IsRuntime() || slices.ContainsFunc(h.Registers, input.IsRuntimeID) }) {
		add(provide.RuntimeLibrary, "cudadevrt")
	}
	switch p.CUDARuntime {
	case "shared":
		add("libcudart.so", "cudart")
	case "static":
		add("libcudart_static.a", "cudart_static")
		flags = append(flags, "-lrt", "-lpthread", "-ldl")
	}
	// The code that nvcc generates needs the C++ library, even if its user's does not.
	library := ""
	for _, h := range hosts {
		if library != hostobj.LibCXX && h.CXXLibrary != "" {
			library = h.CXXLibrary
		}
	}
	if library != "" {
		flags = append(flags, "-l"+library)
	}
	return flags
}
