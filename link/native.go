package link

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// nativeInputs are the inputs that were compiled for particular GPUs.
type nativeInputs struct {
	units []*unit
	hosts []*hostObject
	// runtime returns cudadevrt, which takes part only if something calls it.
	runtime      func() (*unit, error)
	namedRuntime *unit // the one among the inputs
	// bare finds a cubin's siblings for other architectures, by what they define.
	bare map[string]*unit
	// found counts fatbins and cubins, so that open can tell an input that has none.
	found int
	room  atomic.Int64 // left of MaxUnpacked
}

// A unit is the device code of one source file, in each form that it was
// compiled to. A link for one architecture takes one form.
type unit struct {
	origin
	host  *hostObject // nil for a bare cubin or fatbin
	forms []*form
}

// A hostObject is an object file for the CPU, with or without device code.
type hostObject struct {
	origin
	hostobj.Object
	data []byte
	// relocatable is set if it has device code for a device link, and complete
	// if it has some that was compiled as a whole program.
	relocatable, complete bool
	// spent is set if an earlier device link has taken its device code.
	spent bool
}

// native reads machine code: a host object or a fatbin.
func (o *opener) native(where origin, kind object.Kind, data []byte) error {
	found, err := fatbin.Find(data)
	switch {
	case err != nil:
		return damaged(where, err)
	case kind == object.Fatbin:
		o.addUnits(where, nil, found)
		return nil
	case len(found) == 0 && !o.Emit.isHost() && object.EmbeddedBitcode(data) != nil:
		return o.bitcode(where, data)
	}
	host, err := o.readHost(where, kind, data)
	if host == nil {
		return err
	}
	relocatable := slices.DeleteFunc(slices.Clone(found), func(f fatbin.Fatbin) bool { return !f.Relocatable })
	host.relocatable = len(relocatable) > 0
	host.complete = len(found) > 0 && !host.relocatable && len(host.Registers) == 0
	switch {
	case host.isRuntime():
		o.namedRuntime = o.newUnit(where, host, relocatable[0])
		o.found++
		return nil
	case o.Emit.isHost() || host.relocatable:
	case host.complete && o.host == nil:
		o.host = notRelocatable(where)
	default:
		o.foundHostCode(where, kind.String())
	}
	o.hosts = append(o.hosts, host)
	// The host program may launch any kernel, so no member of an archive is left out.
	where.lazy = false
	o.addUnits(where, host, relocatable)
	return nil
}

// readHost returns nil for a shared library or a program, which is past linking.
func (o *opener) readHost(where origin, kind object.Kind, data []byte) (*hostObject, error) {
	host := &hostObject{origin: where, data: data}
	if kind != object.HostELF {
		if o.Emit.isHost() {
			return nil, unsupportedHost(where, kind.String())
		}
		return host, nil
	}
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, damaged(where, err)
	}
	if f.Type != object.TypeRelocatable {
		if o.Emit.isHost() {
			o.say(fmt.Sprintf("ignoring %s, since device code cannot call into a shared library", where))
		} else {
			o.foundHostCode(where, "a program or shared library")
		}
		return nil, nil
	}
	read, err := hostobj.Read(f)
	if err != nil {
		return nil, damaged(where, err)
	}
	host.Object = *read
	return host, nil
}

func (h *hostObject) isRuntime() bool {
	return h.relocatable && len(h.Modules) == 1 && isRuntimeID(h.Modules[0])
}

func isRuntimeID(id string) bool { return strings.Contains(id, "_22_cuda_device_runtime_cu_") }

func (o *opener) addUnits(where origin, host *hostObject, found []fatbin.Fatbin) {
	for i, f := range found {
		u := o.newUnit(where, host, f)
		o.found++
		// clang's new driver makes a container for each architecture. An object
		// from ld -r repeats an architecture where its next source file starts.
		if i > 0 && f.Section == fatbin.OffloadSection && !o.units[len(o.units)-1].overlaps(u) {
			last := o.units[len(o.units)-1]
			last.forms = append(last.forms, u.forms...)
			continue
		}
		o.units = append(o.units, u)
	}
}

func (u *unit) overlaps(other *unit) bool {
	return slices.ContainsFunc(other.forms, func(f *form) bool {
		return slices.ContainsFunc(u.forms, func(own *form) bool { return own.arch == f.arch })
	})
}

// cubin reads a bare cubin. Those that define the same names for different
// architectures are the forms of one unit.
func (o *opener) cubin(where origin, data []byte) error {
	info, err := fatbin.ParseCubin(data)
	if err != nil {
		return damaged(where, err)
	}
	arch, ok := cuda.ScanArch(info.Arch)
	if !ok {
		return damaged(where, errors.New("the cubin names no architecture"))
	}
	m := cubinModule(where, data, info)
	u := &unit{origin: where, forms: []*form{{kind: fatbin.Cubin, arch: arch, module: func(bool) (*module, error) { return m, nil }}}}
	var names []string
	for _, s := range m.symbols {
		if s.binding == strong {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	key := fmt.Sprint(where.lazy, where.whole, names)
	o.found++
	if sibling := o.bare[key]; sibling != nil && !sibling.overlaps(u) {
		sibling.forms = append(sibling.forms, u.forms...)
		return nil
	}
	if o.bare == nil {
		o.bare = map[string]*unit{}
	}
	o.bare[key], o.units = u, append(o.units, u)
	return nil
}

// checkHostCode refuses the inputs that hold no GPU code, and leaves out the
// units that must not be linked again.
func (l *linker) checkHostCode() error {
	var errs []error
	for _, e := range l.hostOnly {
		errs = append(errs, e)
	}
	if l.Emit.isHost() && len(errs) == 0 {
		errs = append(errs, l.dropRepeats(), l.checkHosts())
	}
	return errors.Join(errs...)
}

// dropRepeats leaves out a second copy of an object, and the device code that
// an earlier device link among the inputs registers.
func (l *linker) dropRepeats() error {
	registered := map[string]bool{}
	for _, h := range l.hosts {
		for _, id := range h.Registers {
			registered[id] = true
		}
	}
	var errs []error
	first, copies := map[string]*hostObject{}, map[*hostObject]bool{}
	for _, h := range l.hosts {
		if !h.relocatable {
			continue
		}
		for _, id := range h.identities() {
			switch earlier := first[id]; {
			case earlier == nil:
				first[id] = h
			case bytes.Equal(earlier.data, h.data):
				copies[h] = true
			default:
				errs = append(errs, sameModule(earlier, h))
			}
		}
		if h.spent = h.Anchored || len(h.Modules) > 0 && registered[h.Modules[0]]; h.spent {
			l.say(fmt.Sprintf("%s is already device-linked", h.origin))
		}
	}
	l.hosts = slices.DeleteFunc(l.hosts, func(h *hostObject) bool { return copies[h] })
	l.units = slices.DeleteFunc(l.units, func(u *unit) bool { return u.host != nil && (u.host.spent || copies[u.host]) })
	return errors.Join(errs...)
}

// identities returns the object's module IDs. clang's new driver gives it none,
// so there its bytes have to do.
func (h *hostObject) identities() []string {
	if len(h.Modules) > 0 {
		return h.Modules
	}
	return []string{string(h.data)}
}
