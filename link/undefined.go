package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/ptx"
)

// isSupplied reports whether the driver defines name as it loads a module, or
// LLVM answers it as it compiles one.
func isSupplied(name string) bool {
	return ptx.DriverSupplies(name) || repair.Reflects(name)
}

// isDynamicShared reports whether an undefined symbol is the shared memory
// whose size a kernel's launch gives.
func (at place) isDynamicShared() bool {
	return at.module.bitcode != nil && at.module.bitcode.Globals[at.index].Space() == ir.SharedMemory
}

// missing returns the externs that nothing will define.
func (p *program) missing() []*definition {
	return slices.DeleteFunc(slices.Clone(p.externs), func(d *definition) bool { return d.supplied || p.opaque })
}

// canDeferUndefined reports whether to compile before judging what is missing.
// The optimiser may remove the last use, and some crates count on that.
func (p *program) canDeferUndefined() bool {
	return !p.Emit.isIR() && !p.DryRun && !slices.ContainsFunc(p.missing(), func(d *definition) bool { return d.foreign })
}

func (p *program) reportUndefined(missing []*definition) error {
	if p.AllowUndefined || len(missing) == 0 {
		return nil
	}
	users := map[*definition][]*definition{}
	for _, d := range missing {
		users[d] = nil
	}
	for _, user := range p.live {
		for _, d := range user.uses {
			if list, ok := users[d]; ok && (len(list) == 0 || list[len(list)-1] != user) {
				users[d] = append(list, user)
			}
		}
	}
	var errs []error
	for _, d := range missing {
		errs = append(errs, p.undefinedError(d, users[d]))
	}
	return errors.Join(errs...)
}

func (p *program) undefinedError(d *definition, users []*definition) *Error {
	e := &Error{Message: "undefined symbol: " + d.String()}
	for _, user := range users {
		verb := "called by"
		if user.kind == variable || d.kind == variable || d.taken && !d.foreign {
			verb = "used by"
		}
		e.Notes = append(e.Notes, fmt.Sprintf("%s  %s (%s)", verb, user, user.module.short()))
	}
	e.Notes = append(firstFew(e.Notes), d.reachedFrom()...)
	p.suggest(e, d)
	return e
}

// reachedFrom returns the note that names d's root, unless d is one.
func (d *definition) reachedFrom() []string {
	if d.parent == nil {
		return nil
	}
	for d.parent != nil {
		d = d.parent
	}
	if d.kind == kernel {
		return []string{"reached from kernel  " + d.String()}
	}
	return []string{"reached from exported symbol  " + d.String()}
}

// suggest gives an error about an undefined symbol its likely cause and its fix.
func (p *program) suggest(e *Error, d *definition) {
	if d.hint != "" {
		e.Notes, e.Help = append(e.Notes, d.hint), "use the name of what it is in, and add the offset"
		return
	}
	if p.suggestNative(e, d.name) {
		return
	}
	plain := d.String()
	switch near, found := p.nearMiss(d.name); {
	case !found && p.explainWrapper(e, d.name):
	case found && near.symbol().binding == local:
		e.Notes = append(e.Notes, near.module.String()+" defines it, but privately")
		e.Help = "export it there: #[unsafe(no_mangle)] pub in Rust, no static in C++, .visible in PTX"
	case found:
		e.Notes = append(e.Notes, fmt.Sprintf("%s defines %s", near.module.origin, text.Demangle(near.symbol().name)))
		e.Help = `declare and define it alike: with the same parameters, or extern "C" (and #[unsafe(no_mangle)]) on both sides`
	case repair.Libdevice(d.name) != "" && d.kind != variable:
		e.Help = "this is in CUDA's libdevice: " + cuda.InstallHelp
		if p.NoLibdevice {
			e.Help = "this is in CUDA's libdevice: drop --no-libdevice"
		}
	case strings.Contains(plain, "rust_begin_unwind"):
		e.Help = "define a #[panic_handler] in one of the crates"
	case strings.Contains(plain, "__rust_alloc") || strings.Contains(plain, "__rust_no_alloc_shim"):
		e.Help = "define a #[global_allocator], and link through rustc, which generates this function"
	case strings.HasPrefix(strings.TrimLeft(plain, "<"), "core::") || strings.Contains(plain, " as core::"):
		e.Help = "add the rlibs of core and compiler_builtins that the crate was built with, or use --allow-undefined"
	case p.suspectComplete(e):
	case p.Emit.isHost():
		e.Help = "add the object or library that defines it to the device link"
	case p.Emit.isMachineCode():
		e.Help = "add the file that defines it, or use --relocatable to leave it for a later link"
	default:
		e.Help = "add the file that defines it, or use --allow-undefined to leave it for a later link"
	}
}

// nearMiss finds a definition that was probably meant to be name: a private
// one, or one that differs only in its mangling.
func (p *program) nearMiss(name string) (place, bool) {
	if p.stems == nil {
		p.stems = map[string]place{}
		for _, m := range p.modules {
			for i, s := range m.symbols {
				if s.binding >= local && !m.isStandardLibrary() {
					p.stems[stem(s.name)] = place{m, i}
				}
			}
		}
	}
	at, ok := p.stems[stem(name)]
	return at, ok && (at.symbol().binding != local || at.symbol().name == name || stem(name) == name)
}

// stem returns a symbol's own name, without its path and its parameters.
func stem(name string) string {
	plain, _, _ := strings.Cut(text.Demangle(name), "(")
	if strings.HasPrefix(name, "_R") && strings.Contains(plain, "<") {
		return plain // methods are too often called alike
	}
	return plain[strings.LastIndex(plain, ":")+1:]
}

func (p *program) missingExport(name string) error {
	if p.AllowUndefined {
		return nil
	}
	e := &Error{Message: "undefined symbol: " + text.Demangle(name), Notes: []string{"asked for by --export-symbol or -u"}}
	p.suggest(e, &definition{name: name})
	return e
}

// firstFew cuts a list of notes to what fits an error.
func firstFew(notes []string) []string {
	const most = 4
	if len(notes) <= most {
		return notes
	}
	return append(notes[:most-1], fmt.Sprintf("and %d more", len(notes)-most+1))
}
