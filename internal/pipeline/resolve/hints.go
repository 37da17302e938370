package resolve

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// lackingArch reports the sources that have no code for the architecture, in one
// error for each set of images.
func (a *advisor) lackingArch(sources []*input.Source) error {
	var order []string
	alike := map[string][]*input.Source{}
	for _, source := range sources {
		has := source.Describe()
		if alike[has] == nil {
			order = append(order, has)
		}
		alike[has] = append(alike[has], source)
	}
	var errs []error
	for _, has := range order {
		source := alike[has][0]
		e := &diag.Error{Message: fmt.Sprintf("%s has no code for %s", source.Origin, a.Arch), Help: a.helpAddArch(source)}
		if source.Pick(a.Arch.Real(), target.ToObject) != nil {
			e.Message = source.String() + ": machine code cannot be linked into PTX or LLVM IR"
			e.Help = input.HelpMachineCode
		}
		for _, other := range alike[has][1:] {
			e.Notes = append(e.Notes, "the same goes for "+other.String())
		}
		e.Notes = append([]string{"it has " + has}, diag.FirstFew(e.Notes)...)
		errs = append(errs, e)
	}
	return diag.JoinFirst(errs...)
}

func (a *advisor) helpAddArch(source *input.Source) string {
	flag := fmt.Sprintf("-gencode arch=%s,code=%s", a.Arch.Compute(), a.Arch.Real())
	if source.Host != nil && source.Host.IsFromClang() {
		flag = "--offload-arch=" + a.Arch.Real().String()
	}
	help := "add " + flag + " when you compile it"
	if len(source.Images) > 0 {
		help += ", or link with --arch " + source.Images[0].Arch.String()
	}
	return help
}

// suggestNative explains an undefined symbol by what was left out of the link,
// and reports whether it could.
func (a *advisor) suggestNative(e *diag.Error, name string) bool {
	for _, source := range a.set.Sources {
		if source.Pick(a.Arch, a.Emit) == nil && source.Defines(name) {
			e.Notes = append(e.Notes, fmt.Sprintf("%s defines it for %s only; this link is for %s", source.Short(), source.Describe(), a.Arch))
			e.Help = a.helpAddArch(source)
			return true
		}
	}
	// nvcc leaves a host symbol for each device function and variable.
	i := slices.IndexFunc(a.set.Hosts, func(h *input.Host) bool { return (h.Complete || h.AlreadyLinked) && slices.Contains(h.Defines, name) })
	switch {
	case i >= 0 && a.set.Hosts[i].Complete:
		e.Notes = append(e.Notes, a.set.Hosts[i].Short()+" defines it, but was compiled without -dc or -fgpu-rdc")
		e.Help = input.HelpRelocatable
	case i >= 0:
		e.Notes = append(e.Notes, a.set.Hosts[i].Short()+" defines it, but is already device-linked")
		e.Help = "device code cannot call from one device link into another: link all the objects at once"
	case isRuntimeName(name) && a.Toolkit.Library(provide.RuntimeLibrary) == "":
		e.Help = "this may be in CUDA's " + provide.RuntimeLibrary + ": " + cuda.InstallHelp
	default:
		return false
	}
	return true
}

// suspectComplete names the objects whose device functions cannot be seen, as
// the likely home of an undefined one, and reports whether there are any.
func (a *advisor) suspectComplete(e *diag.Error) bool {
	var notes []string
	for _, h := range a.set.Hosts {
		if h.Complete {
			notes = append(notes, h.Short()+" may define it, but was compiled without -dc or -fgpu-rdc")
		}
	}
	if len(notes) == 0 {
		return false
	}
	e.Notes, e.Help = append(e.Notes, diag.FirstFew(notes)...), input.HelpRelocatable+"; or add the file that defines it"
	return true
}
