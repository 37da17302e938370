package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/spare"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// checkHosts refuses a device link for an unknown CPU, or for two.
func (o *opener) checkHosts() error {
	i := slices.IndexFunc(o.Hosts, (*Host).IsPending)
	if i < 0 {
		if err := o.checkLaunchable(); err != nil {
			return err
		}
		if !o.Relocatable || len(o.Sources)+len(o.Modules) == 0 {
			o.log.Warn(o.nothingToLink())
		}
		return nil
	}
	first := o.Hosts[i]
	if !hostobj.Supported(first.Machine) {
		return unsupportedHost(first.Origin, fmt.Sprint("code for ELF machine ", first.Machine))
	}
	var errs []error
	for _, h := range o.Hosts {
		if o.Relocatable && h.IsPending() && len(h.Records) > 0 {
			errs = append(errs, &diag.Error{
				Message: fmt.Sprintf("%s is from clang's new offload driver, whose kernels a later device link could not register", h.Origin),
				Help:    "compile it with --no-offload-new-driver, or leave it for the final device link",
			})
		} else if o.Emit == target.ToObject && h.IsPending() && len(h.Records) > 0 {
			errs = append(errs, &diag.Error{
				Message: fmt.Sprintf("%s is from clang's new offload driver, and does not refer to a device-link object", h.Origin),
				Notes:   []string{"a host linker would leave that object in an archive, and the program would have no GPU code"},
				Help:    "use --emit staticlib and link that in place of the objects, or compile with --no-offload-new-driver",
			})
		}
		if h.Machine != first.Machine && !h.Searched {
			errs = append(errs, &diag.Error{
				Message: fmt.Sprintf("%s: its host code is for another CPU than that of %s", h.Origin, first.Origin),
				Help:    "compile every object for the same host",
			})
		}
	}
	return diag.JoinFirst(errs...)
}

// checkLaunchable refuses a device link of kernels that no host object registers. Only nvcc's
// own inputs may be linked so to an object, whose machine code a build may take out again.
func (o *opener) checkLaunchable() error {
	for _, m := range o.Modules {
		i := slices.IndexFunc(m.Symbols, func(s Symbol) bool { return s.Kind == Kernel && s.Binding >= Local })
		if i >= 0 && !o.Relocatable && !m.Searched && (m.IsIR() || o.Emit == target.ToStaticLib) {
			return &diag.Error{
				Message: fmt.Sprintf("no program could launch %s from this device link, since no input is a host object with relocatable device code", text.Demangle(m.Symbols[i].Name)),
				Notes:   []string{"defined in  " + m.String()},
				Help:    "use --emit fatbin, and load that with cuModuleLoadData or cudaLibraryLoadData",
			}
		}
	}
	return nil
}

// IsPending reports whether this link is the one to register h's device code.
func (h *Host) IsPending() bool { return h.Relocatable && !h.AlreadyLinked }

// A Host is an object file for the CPU, with or without device code.
type Host struct {
	Origin
	hostobj.Object
	Data []byte
	// Relocatable is set if it has device code for a device link, and Complete
	// if it has some that was compiled as a whole program.
	Relocatable, Complete bool
	// AlreadyLinked is set if an earlier device link has taken its device code.
	AlreadyLinked bool

	spare spare.Table
}

// native reads machine code: a host object or a fatbin.
func (o *opener) native(where Origin, kind object.Kind, data []byte) error {
	found, err := fatbin.Find(data)
	switch {
	case err != nil:
		return diag.Damaged(where, err)
	case kind == object.Fatbin:
		return o.addSources(where, nil, found)
	case len(found) == 0 && !o.Emit.IsHost() && object.EmbeddedBitcode(data) != nil:
		return o.bitcode(where, data)
	}
	host, err := o.readHost(where, kind, data)
	if host == nil {
		return err
	}
	relocatable := slices.DeleteFunc(slices.Clone(found), func(f fatbin.Fatbin) bool { return !f.Relocatable })
	host.Relocatable = len(relocatable) > 0
	host.Complete = len(found) > 0 && !host.Relocatable && len(host.Registers) == 0
	switch {
	case host.IsRuntime():
		o.NamedRuntime = o.NewSource(where, host, relocatable[0])
		o.found++
		return nil
	case o.Emit.IsHost() || host.Relocatable:
	case host.Complete && o.host == nil:
		o.host = notRelocatable(where)
	default:
		o.foundHostCode(where, kind.String())
	}
	o.Hosts = append(o.Hosts, host)
	// The host program may launch any kernel, so no member of an archive is left out.
	where.Lazy = false
	return o.addSources(where, host, relocatable)
}

// readHost returns nil for a shared library or a program, which is past linking.
func (o *opener) readHost(where Origin, kind object.Kind, data []byte) (*Host, error) {
	host := &Host{Origin: where, Data: data}
	if kind != object.HostELF {
		if o.Emit.IsHost() {
			return nil, unsupportedHost(where, kind.String())
		}
		return host, nil
	}
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, diag.Damaged(where, err)
	}
	if f.Type != object.TypeRelocatable {
		if o.Emit.IsHost() {
			o.log.Say(fmt.Sprintf("ignoring %s, since device code cannot call into a shared library", where))
		} else {
			o.foundHostCode(where, "a program or shared library")
		}
		return nil, nil
	}
	read, err := hostobj.Read(f)
	if err == nil {
		host.spare, err = spare.Read(f)
	}
	if err != nil {
		return nil, diag.Damaged(where, err)
	}
	host.Object = *read
	return host, nil
}

// IsRuntime reports whether h is cudadevrt.
func (h *Host) IsRuntime() bool {
	return h.Relocatable && len(h.Modules) == 1 && IsRuntimeID(h.Modules[0])
}

// IsRuntimeID reports whether a module ID is that of cudadevrt.
func IsRuntimeID(id string) bool { return strings.Contains(id, "_22_cuda_device_runtime_cu_") }

func (o *opener) addSources(where Origin, host *Host, found []fatbin.Fatbin) error {
	for i, f := range found {
		source := o.NewSource(where, host, f)
		if err := o.addSpare(source, f); err != nil {
			return err
		}
		o.found++
		// clang's new driver makes a container for each architecture. An object
		// from ld -r repeats an architecture where its next source file starts.
		if i > 0 && f.Section == fatbin.OffloadSection && !o.Sources[len(o.Sources)-1].overlaps(source) {
			last := o.Sources[len(o.Sources)-1]
			last.absorb(source)
			continue
		}
		o.Sources = append(o.Sources, source)
	}
	return nil
}

// cubin reads a bare cubin. Those that define the same names for different
// architectures are the images of one source.
func (o *opener) cubin(where Origin, data []byte) error {
	info, err := fatbin.ParseCubin(data)
	if err != nil {
		return diag.Damaged(where, err)
	}
	arch, ok := target.ScanArch(info.Arch)
	if !ok {
		return diag.Damaged(where, errors.New("the cubin names no architecture"))
	}
	m, err := fromCubin(where, data, info, nil)
	if err != nil {
		return err
	}
	source := &Source{Origin: where, Images: []*Image{{Kind: fatbin.Cubin, Arch: arch, Open: func(bool) (*Module, error) { return m, nil }}}}
	if err := o.addSpareAfter(source, data); err != nil {
		return err
	}
	var names []string
	for _, s := range m.Symbols {
		if s.Binding == Strong {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	key := fmt.Sprint(where.Lazy, where.Whole, names)
	o.found++
	if sibling := o.bare[key]; sibling != nil && !sibling.overlaps(source) {
		sibling.absorb(source)
		return nil
	}
	if o.bare == nil {
		o.bare = map[string]*Source{}
	}
	o.bare[key], o.Sources = source, append(o.Sources, source)
	return nil
}

// checkHostCode refuses the inputs that hold no GPU code, and leaves out the
// sources that must not be linked again.
func (o *opener) checkHostCode() error {
	var errs []error
	for _, e := range o.hostOnly {
		errs = append(errs, e)
	}
	if o.Emit.IsHost() && len(errs) == 0 {
		errs = append(errs, o.dropRepeats(), o.checkHosts())
	}
	return errors.Join(errs...)
}

// dropRepeats leaves out a second copy of an object, and the device code that
// an earlier device link among the inputs registers.
func (o *opener) dropRepeats() error {
	registered := map[string]bool{}
	for _, h := range o.Hosts {
		for _, id := range h.Registers {
			registered[id] = true
		}
	}
	var errs []error
	first, copies := map[string]*Host{}, map[*Host]bool{}
	for _, h := range o.Hosts {
		if !h.Relocatable {
			continue
		}
		for _, id := range h.identities() {
			switch earlier := first[id]; {
			case earlier == nil:
				first[id] = h
			case bytes.Equal(earlier.Data, h.Data):
				copies[h] = true
			default:
				errs = append(errs, sameModule(earlier, h))
			}
		}
		if h.AlreadyLinked = h.Anchored || len(h.Modules) > 0 && registered[h.Modules[0]]; h.AlreadyLinked {
			o.log.Say(fmt.Sprintf("%s is already device-linked", h.Origin))
		}
	}
	o.Hosts = slices.DeleteFunc(o.Hosts, func(h *Host) bool { return copies[h] })
	o.Sources = slices.DeleteFunc(o.Sources, func(source *Source) bool {
		return source.Host != nil && (source.Host.AlreadyLinked || copies[source.Host])
	})
	return errors.Join(errs...)
}

// identities returns the object's module IDs. clang's new driver gives it none,
// so there its bytes have to do.
func (h *Host) identities() []string {
	if len(h.Modules) > 0 {
		return h.Modules
	}
	return []string{string(h.Data)}
}

// IsFromClang reports whether clang, and not nvcc, compiled h.
func (h *Host) IsFromClang() bool {
	return len(h.Modules) == 0 || strings.HasPrefix(h.Modules[0], "__nv_")
}
