package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

const (
	helpRelocatable = "compile with nvcc -dc or -rdc=true (in CMake, CUDA_SEPARABLE_COMPILATION), or with clang -fgpu-rdc"
	helpMachineCode = "use --emit cubin, fatbin, object or staticlib with an --arch such as sm_90, or give that input as PTX"
)

func notRelocatable(where origin) *Error {
	return &Error{Message: where.String() + " was compiled without -dc or -fgpu-rdc, so its device code cannot be linked", Help: helpRelocatable}
}

func alreadyLinked(where origin) *Error {
	return &Error{
		Message: where.String() + ": this cubin is already linked, and nothing can be added to it",
		Help:    "make it with nvcc -rdc=true, ptxas -c or ptxlink --relocatable",
	}
}

func unsupportedHost(where origin, what string) *Error {
	return &Error{
		Message: fmt.Sprintf("%s: this is %s, and device-link objects are made for Linux on x86-64 and AArch64 only", where, what),
		Help:    "use nvcc -dlink for this host, or --emit fatbin and load that through the driver",
	}
}

func sameModule(a, b *hostObject) *Error {
	return &Error{
		Message: "two objects were compiled from the same source file",
		Notes:   []string{a.String(), b.String()},
		Help:    "link one of them, or give each a source file of its own: their device code is registered under the same name",
	}
}

// nothingToLink explains why no host object has relocatable device code.
func (l *linker) nothingToLink() error {
	var errs []error
	for _, h := range l.hosts {
		if h.complete {
			errs = append(errs, notRelocatable(h.origin))
		}
	}
	switch {
	case len(errs) > 0:
		return errors.Join(firstErrors(errs)...)
	case slices.ContainsFunc(l.hosts, func(h *hostObject) bool { return h.spent }):
		return &Error{Message: "the inputs are already device-linked", Help: "give them to the host linker as they are"}
	}
	return &Error{
		Message: "no input is a host object with relocatable device code",
		Help:    helpRelocatable + "; for code that the driver API loads, use --emit fatbin",
	}
}

// checkRelease refuses machine code from a later toolkit than the one that would link it.
func (p *program) checkRelease(m *module) error {
	if m.machine == nil {
		return nil
	}
	toolkit, err := p.toolkit()
	if err != nil || toolkit.Version.IsZero() || m.machine.toolkit.Compare(toolkit.Version) <= 0 {
		return nil //nolint:nilerr // assemble reports a missing toolkit
	}
	return &Error{
		Message: fmt.Sprintf("%s was built by CUDA %s, which is newer than the toolkit that links it", m.origin, m.machine.toolkit),
		Notes:   []string{fmt.Sprintf("this link uses CUDA %s, in %s", toolkit.Version, toolkit.Root)},
		Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path, or compile it again with CUDA %s", m.machine.toolkit, toolkit.Version),
	}
}

// lackingArch reports the units that have no code for p's architecture, in one
// error for each set of forms.
func (p *program) lackingArch(units []*unit) error {
	var order []string
	alike := map[string][]*unit{}
	for _, u := range units {
		has := u.has()
		if alike[has] == nil {
			order = append(order, has)
		}
		alike[has] = append(alike[has], u)
	}
	var errs []error
	for _, has := range order {
		u := alike[has][0]
		e := &Error{Message: fmt.Sprintf("%s has no code for %s", u.origin, p.arch), Help: p.helpAddArch(u)}
		if u.pick(p.arch.Real(), Object) != nil {
			e.Message = u.String() + ": machine code cannot be linked into PTX or LLVM IR"
			e.Help = helpMachineCode
		}
		for _, other := range alike[has][1:] {
			e.Notes = append(e.Notes, "the same goes for "+other.String())
		}
		e.Notes = append([]string{"it has " + has}, firstFew(e.Notes)...)
		errs = append(errs, e)
	}
	return errors.Join(firstErrors(errs)...)
}

func (p *program) helpAddArch(u *unit) string {
	flag := fmt.Sprintf("-gencode arch=%s,code=%s", p.arch.Compute(), p.arch.Real())
	if u.host != nil && u.host.isFromClang() {
		flag = "--offload-arch=" + p.arch.Real().String()
	}
	help := "add " + flag + " when you compile it"
	if len(u.forms) > 0 {
		help += ", or link with --arch " + u.forms[0].arch.String()
	}
	return help
}

func (h *hostObject) isFromClang() bool {
	return len(h.Modules) == 0 || strings.HasPrefix(h.Modules[0], "__nv_")
}

func (l *linker) noSharedArch(units []*unit) *Error {
	e := &Error{Message: "the inputs share no architecture", Help: "compile them all for the GPUs that you want, with the same -gencode or --offload-arch flags"}
	seen := map[string]bool{}
	for _, u := range units {
		if has := u.has(); !seen[has] {
			seen[has] = true
			e.Notes = append(e.Notes, fmt.Sprintf("%s has %s", u.origin, has))
		}
	}
	e.Notes = firstFew(e.Notes)
	if !l.Emit.isMachineCode() {
		e.Message, e.Help = "machine code cannot be linked into PTX or LLVM IR", helpMachineCode
	}
	return e
}

// suggestNative explains an undefined symbol by what was left out of the link,
// and reports whether it could.
func (p *program) suggestNative(e *Error, name string) bool {
	for _, u := range p.units {
		if u.pick(p.arch, p.Emit) == nil && u.defines(name) {
			e.Notes = append(e.Notes, fmt.Sprintf("%s defines it for %s only; this link is for %s", u.short(), u.has(), p.arch))
			e.Help = p.helpAddArch(u)
			return true
		}
	}
	// nvcc leaves a host symbol for each device function and variable.
	i := slices.IndexFunc(p.hosts, func(h *hostObject) bool { return (h.complete || h.spent) && slices.Contains(h.Defines, name) })
	switch {
	case i >= 0 && p.hosts[i].complete:
		e.Notes = append(e.Notes, p.hosts[i].short()+" defines it, but was compiled without -dc or -fgpu-rdc")
		e.Help = helpRelocatable
	case i >= 0:
		e.Notes = append(e.Notes, p.hosts[i].short()+" defines it, but is already device-linked")
		e.Help = "device code cannot call from one device link into another: link all the objects at once"
	case isRuntimeName(name) && p.toolkitLibrary(runtimeLibrary) == "":
		e.Help = "this may be in CUDA's " + runtimeLibrary + ": " + cuda.InstallHelp
	default:
		return false
	}
	return true
}

// suspectComplete names the objects whose device functions cannot be seen, as
// the likely home of an undefined one, and reports whether there are any.
func (p *program) suspectComplete(e *Error) bool {
	var notes []string
	for _, h := range p.hosts {
		if h.complete {
			notes = append(notes, h.short()+" may define it, but was compiled without -dc or -fgpu-rdc")
		}
	}
	if len(notes) == 0 {
		return false
	}
	e.Notes, e.Help = append(e.Notes, firstFew(notes)...), helpRelocatable+"; or add the file that defines it"
	return true
}

func (u *unit) defines(name string) bool {
	if len(u.forms) == 0 || u.forms[0].kind == fatbin.LTO {
		return false
	}
	m, err := u.forms[0].module(false)
	return err == nil && slices.ContainsFunc(m.symbols, func(s symbol) bool { return s.name == name && s.binding >= weak })
}

// firstErrors cuts errors that have one cause, and may number hundreds, to a screenful.
func firstErrors(errs []error) []error {
	const most = 3
	if errs = flatten(errors.Join(errs...)); len(errs) > most+1 {
		return append(errs[:most], &Error{Message: fmt.Sprintf("%d more inputs cannot be linked either", len(errs)-most)})
	}
	return errs
}

// nvlinkError presents nvlink's failure in terms of the user's files and names.
// Only LTO IR can have left it symbols to find undefined.
func (a *assembler) nvlinkError(err error) error {
	var e *Error
	if err = toolError("cannot link the machine code for "+a.target.String(), err); !errors.As(err, &e) {
		return err
	}
	var missing []error
	for i, line := range e.Notes {
		parts := strings.Split(line, "'")
		if len(parts) > 2 && (strings.Contains(line, "Undefined reference to") || strings.Contains(line, "Unresolved extern")) {
			missing = append(missing, a.undefinedInLTO(parts[1]))
		}
		for j := 1; j < len(parts); j++ {
			if m := a.inputOf[parts[j]]; m != nil {
				parts[j] = m.String()
			} else {
				parts[j] = text.Demangle(parts[j])
			}
		}
		if e.Notes[i] = strings.Join(parts, "'"); strings.Contains(line, "doesn't match for") {
			e.Help = "make the declaration agree with the definition"
		}
	}
	if len(missing) > 0 {
		return joinDistinct(missing)
	}
	return e
}

func (p *program) undefinedInLTO(name string) error {
	if d := p.byName[name]; d != nil {
		return p.reportUndefined([]*definition{d})
	}
	d := &definition{name: name}
	e := &Error{Message: "undefined symbol: " + d.String()}
	for _, m := range p.modules {
		if m.machine != nil && m.machine.opaque {
			e.Notes = append(e.Notes, "perhaps used by  "+m.short()+", which holds only LTO IR")
		}
	}
	e.Notes = firstFew(e.Notes)
	p.suggest(e, d)
	return e
}
