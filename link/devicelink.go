package link

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// linkMember is the device-link object's name in a static library.
const linkMember = "device_link.o"

// isHost reports whether the output is for a host linker.
func (f Format) isHost() bool { return f == Object || f == StaticLib }

// checkHosts refuses a device link with nothing to link, or for an unknown CPU.
func (l *linker) checkHosts() error {
	i := slices.IndexFunc(l.hosts, (*hostObject).isPending)
	if i < 0 {
		return l.nothingToLink()
	}
	first := l.hosts[i]
	if !hostobj.Supported(first.Machine) {
		return unsupportedHost(first.origin, fmt.Sprint("code for ELF machine ", first.Machine))
	}
	var errs []error
	for _, h := range l.hosts {
		if h.Machine != first.Machine && !h.searched {
			errs = append(errs, &Error{
				Message: fmt.Sprintf("%s: its host code is for another CPU than that of %s", h.origin, first.origin),
				Help:    "compile every object for the same host",
			})
		}
	}
	return errors.Join(firstErrors(errs)...)
}

// isPending reports whether this link is the one to register h's device code.
func (h *hostObject) isPending() bool { return h.relocatable && !h.spent }

// hostArchs returns the architectures for a device link that was asked for
// archs. It makes machine code only: the PTX for later GPUs stays in the
// objects, where the driver finds it.
func hostArchs(archs []cuda.Arch) []cuda.Arch {
	if machine := slices.DeleteFunc(slices.Clone(archs), func(a cuda.Arch) bool { return a.Virtual }); len(machine) > 0 {
		return machine
	}
	for i := range archs {
		archs[i] = archs[i].Real()
	}
	return archs
}

// packHost wraps the linked fatbin in a device-link object, and that in a
// library if one is asked for.
func (l *linker) packHost(fatbin []byte) error {
	link := &hostobj.Link{Fatbin: fatbin}
	pending := slices.DeleteFunc(slices.Clone(l.hosts), func(h *hostObject) bool { return !h.isPending() })
	runtime := l.linkedRuntime()
	for _, h := range append(pending, runtime...) {
		link.Machine = pending[0].Machine
		link.Modules, link.Records = append(link.Modules, h.Modules...), append(link.Records, h.Records...)
	}
	l.result.LinkFlags = l.linkFlags(runtime)
	if l.DryRun {
		return nil
	}
	object, defines, err := link.Write()
	if err != nil || l.Emit == Object {
		l.result.Data = object
		return err
	}
	members, err := l.libraryMembers(link.Anchor())
	if err != nil {
		return err
	}
	var library bytes.Buffer
	if err := ar.Write(&library, append(members, ar.File{Name: linkMember, Data: object, Symbols: defines})); err != nil {
		return &Error{Message: "cannot make the library: " + err.Error(), Help: "rename that input"}
	}
	l.result.Data = library.Bytes()
	return nil
}

// linkedRuntime returns cudadevrt's host object if any architecture links it.
func (l *linker) linkedRuntime() []*hostObject {
	for _, p := range l.programs {
		if p.linksRuntime() {
			u, _ := l.runtime() // it has been opened
			return []*hostObject{u.host}
		}
	}
	return nil
}

// libraryMembers returns the input objects. A library that -l found is copied
// only if it has device code to link, or the C library might be.
func (l *linker) libraryMembers(anchor string) ([]ar.File, error) {
	hasDeviceCode := map[string]bool{}
	for _, h := range l.hosts {
		hasDeviceCode[h.file] = hasDeviceCode[h.file] || h.isPending()
	}
	var members []ar.File
	for _, h := range l.hosts {
		if h.searched && !hasDeviceCode[h.file] {
			continue
		}
		member := ar.File{Name: h.baseName(), Data: h.data, Symbols: h.Defines}
		if h.isPending() && len(h.Records) > 0 {
			var err error
			if member.Data, err = hostobj.Require(h.data, anchor); err != nil {
				return nil, damaged(h.origin, err)
			}
		}
		members = append(members, member)
	}
	return members, nil
}

// linkFlags returns what a host linker needs after the output, in the few forms
// that cc, cgo and cargo all take.
func (l *linker) linkFlags(runtime []*hostObject) (flags []string) {
	add := func(file, name string) {
		if path := l.toolkitLibrary(file); path != "" && !slices.Contains(flags, "-L"+filepath.Dir(path)) {
			flags = append(flags, "-L"+filepath.Dir(path))
		}
		flags = append(flags, "-l"+name)
	}
	hosts := slices.Concat(l.hosts, runtime)
	if slices.ContainsFunc(hosts, func(h *hostObject) bool { return h.isRuntime() || slices.ContainsFunc(h.Registers, isRuntimeID) }) {
		add(runtimeLibrary, "cudadevrt")
	}
	switch l.CUDARuntime {
	case SharedRuntime:
		add("libcudart.so", "cudart")
	case StaticRuntime:
		add("libcudart_static.a", "cudart_static")
		flags = append(flags, "-lrt", "-lpthread", "-ldl")
	case NoRuntime:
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
