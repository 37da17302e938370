package resolve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/wrappers"
)

// An advisor explains why a name is undefined.
type advisor struct {
	Request
	*Graph
	set   *input.Set
	stems map[string]Place // see nearMiss
}

func (a *advisor) reportUndefinedInLTO(name string) error {
	if d := a.externs[name]; d != nil {
		return a.reportUndefined([]*Definition{d})
	}
	d := &Definition{Name: name}
	e := &diag.Error{Message: "undefined symbol: " + d.String()}
	for _, m := range a.Modules {
		if m.Machine != nil && m.Machine.Unlisted {
			e.Notes = append(e.Notes, "perhaps used by  "+m.Short()+", which holds only LTO IR")
		}
	}
	e.Notes = diag.FirstFew(e.Notes)
	a.suggest(e, d)
	return e
}

// Reflects reports whether a function of this name asks LLVM about the target.
func Reflects(name string) bool {
	return name == "__nvvm_reflect" || strings.HasPrefix(name, "llvm.nvvm.reflect")
}

// IsSupplied reports whether the driver defines name as it loads a module, or
// LLVM answers it as it compiles one.
func IsSupplied(name string) bool {
	return ptxir.DriverSupplies(name) || Reflects(name)
}

// mostAsked is far more functions than a release of CUDA adds to the driver.
const mostAsked = 64

// askToolkit has nvlink judge the C functions that CUDA code calls and nothing defines, since a later toolkit's driver may supply them.
func (a *advisor) askToolkit(ctx context.Context) {
	asked := map[string]*Definition{}
	for _, d := range a.Missing() {
		if d.Parent != nil && !d.Parent.Module.IsIR() && !strings.HasPrefix(d.Name, "_Z") && len(asked) < mostAsked &&
			!strings.ContainsFunc(d.Name, func(r rune) bool { return r > 0x7f || !isNameByte(byte(r)) }) {
			asked[d.Name] = d
		}
	}
	if len(asked) == 0 || a.AllowUndefined || !a.Emit.IsMachineCodeFor(a.Arch) {
		return
	}
	if toolkit, err := a.Toolkit(); err == nil {
		for _, name := range toolkit.Supplied(ctx, a.Arch, slices.Sorted(maps.Keys(asked))) {
			asked[name].Supplied = true
		}
	}
}

// isDynamicShared reports whether an undefined symbol is the shared memory
// whose size a kernel's launch gives.
func (at Place) isDynamicShared() bool {
	return at.Module.Bitcode != nil && at.Module.Bitcode.Globals[at.Index].Space() == llvmir.SharedMemory
}

// canDeferUndefined reports whether to compile before judging what is missing.
// The optimiser may remove the last use, and some crates count on that.
func (a *advisor) canDeferUndefined() bool {
	return !a.Emit.IsIR() && !a.DryRun && !slices.ContainsFunc(a.Missing(), func(d *Definition) bool { return d.UsedByName })
}

func (a *advisor) reportUndefined(missing []*Definition) error {
	if a.AllowUndefined || len(missing) == 0 {
		return nil
	}
	users := map[*Definition][]*Definition{}
	for _, d := range missing {
		users[d] = nil
	}
	for _, user := range a.Live {
		for _, d := range user.Uses {
			if list, ok := users[d]; ok && (len(list) == 0 || list[len(list)-1] != user) {
				users[d] = append(list, user)
			}
		}
	}
	var errs []error
	for _, d := range missing {
		errs = append(errs, a.undefinedError(d, users[d]))
	}
	return errors.Join(errs...)
}

func (a *advisor) undefinedError(d *Definition, users []*Definition) *diag.Error {
	e := &diag.Error{Message: "undefined symbol: " + d.String()}
	for _, user := range users {
		verb := "called by"
		if user.Kind == input.Variable || d.Kind == input.Variable || d.Taken && !d.UsedByName {
			verb = "used by"
		}
		e.Notes = append(e.Notes, fmt.Sprintf("%s  %s (%s)", verb, user, user.Module.Short()))
	}
	e.Notes = append(diag.FirstFew(e.Notes), d.ReachedFrom()...)
	a.suggest(e, d)
	return e
}

// suggest gives an error about an undefined symbol its likely cause and its fix.
func (a *advisor) suggest(e *diag.Error, d *Definition) {
	if d.hint != "" {
		e.Notes, e.Help = append(e.Notes, d.hint), "use the name of what it is in, and add the offset"
		return
	}
	if a.suggestNative(e, d.Name) {
		return
	}
	plain := d.String()
	switch near, found := a.nearMiss(d.Name); {
	case !found && a.explainWrapper(e, d.Name):
	case found && near.Symbol().Binding == input.Local:
		e.Notes = append(e.Notes, near.Module.String()+" defines it, but privately")
		e.Help = "export it there: #[unsafe(no_mangle)] pub in Rust, no static in C++, .visible in PTX"
	case found:
		e.Notes = append(e.Notes, fmt.Sprintf("%s defines %s", near.Module.Origin, text.Demangle(near.Symbol().Name)))
		e.Help = `declare and define it alike: with the same parameters, or extern "C" (and #[unsafe(no_mangle)]) on both sides`
	case device.IsUnknown(d.Name):
		e.Message = "this ptxlink is older than the crate ptxlink-device, and lacks " + plain
		e.Help = "upgrade it: go install github.com/ptxlink/ptxlink/cmd/ptxlink@latest"
	case helper.Libdevice(d.Name) != "" && d.Kind != input.Variable:
		e.Help = "this is in CUDA's libdevice: " + cuda.InstallHelp
		if a.NoLibdevice {
			e.Help = "this is in CUDA's libdevice: drop --no-libdevice"
		}
	case strings.Contains(plain, "rust_begin_unwind"):
		e.Help = "define a #[panic_handler] in one of the crates"
	case strings.Contains(plain, "__rust_alloc") || strings.Contains(plain, "__rust_no_alloc_shim"):
		e.Help = "define a #[global_allocator], and link through rustc, which generates this function"
	case strings.HasPrefix(strings.TrimLeft(plain, "<"), "core::") || strings.Contains(plain, " as core::"):
		e.Help = "add the rlibs of core and compiler_builtins that the crate was built with, or use --allow-undefined"
	case a.suspectComplete(e):
	case a.Emit.IsHost():
		e.Help = "add the object or library that defines it to the device link"
	case a.Emit.IsMachineCode():
		e.Help = "add the file that defines it, or use --relocatable to leave it for a later link"
	default:
		e.Help = "add the file that defines it, or use --allow-undefined to leave it for a later link"
	}
}

// nearMiss finds a definition that was probably meant to be name: a private
// one, or one that differs only in its mangling.
func (a *advisor) nearMiss(name string) (Place, bool) {
	if a.stems == nil {
		a.stems = map[string]Place{}
		for _, m := range a.Modules {
			for i, s := range m.Symbols {
				if s.Binding >= input.Local && !m.IsStandardLibrary() {
					a.stems[stem(s.Name)] = Place{m, i}
				}
			}
		}
	}
	at, ok := a.stems[stem(name)]
	return at, ok && (at.Symbol().Binding != input.Local || at.Symbol().Name == name || stem(name) == name)
}

// stem returns a symbol's own name, without its path and its parameters.
func stem(name string) string {
	plain, _, _ := strings.Cut(text.Demangle(name), "(")
	if strings.HasPrefix(name, "_R") && strings.Contains(plain, "<") {
		return plain // methods are too often called alike
	}
	return plain[strings.LastIndex(plain, ":")+1:]
}

func (a *advisor) missingExport(name string) error {
	if a.AllowUndefined {
		return nil
	}
	e := &diag.Error{Message: "undefined symbol: " + text.Demangle(name), Notes: []string{"asked for by --export-symbol or -u"}}
	a.suggest(e, &Definition{Name: name})
	return e
}

// explainWrapper rewrites the error for an undefined symbol that is, or was
// meant to be, a wrapper, and reports whether it did.
func (a *advisor) explainWrapper(e *diag.Error, name string) bool {
	switch f, ok := wrappers.Lookup(name); {
	case ok && f.MinSM > a.Arch.SM:
		e.Message = fmt.Sprintf("%s needs sm_%d, and this link is for %s", name, f.MinSM, a.Arch)
		e.Help = fmt.Sprintf("link with --arch sm_%d (in Rust, -C link-arg=--arch=sm_%[1]d), or do without it", f.MinSM)
	case !ok && strings.HasPrefix(name, "cg_"):
		e.Help = "cooperative groups have no such function: ptxlink wrappers --emit header lists them"
	default:
		return false
	}
	return true
}
