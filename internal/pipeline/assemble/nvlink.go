package assemble

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// quietAboutStack is for a warning that settleStacks makes untrue.
const quietAboutStack = "--suppress-stack-size-warning"

func (a *assembler) runNvlink(ctx context.Context, files, flags []string) ([]byte, error) {
	defer a.log.Job("nvlink")()
	output, err := a.Runner.Path(a.Arch.String() + ".linked.cubin")
	if err != nil {
		return nil, err
	}
	// nvlink takes nothing after cudadevrt.
	if i := slices.IndexFunc(files, func(path string) bool { return a.Runtime != nil && a.inputOf[path] == a.Runtime }); i >= 0 {
		files = slices.Concat(files[:i], files[i+1:], files[i:i+1])
	}
	launched, err := a.launchFlags()
	if err != nil {
		return nil, err
	}
	flags = slices.Concat(flags, a.reportFlags(), launched)
	for _, arg := range a.PtxasArgs {
		flags = append(flags, "-Xptxas="+arg) // for the PTX and LTO IR in fatbins
	}
	if a.Relocatable {
		flags = append(flags, "-r")
	} else if !slices.Contains(a.NvlinkArgs, quietAboutStack) {
		flags = append(flags, quietAboutStack)
	}
	if a.debug && !slices.Contains(a.NvlinkArgs, "-g") {
		flags = append(flags, "-g")
	}
	log, err := a.tools.Nvlink(ctx, a.Runner, a.gpu, files, output, slices.Concat(flags, a.NvlinkArgs)...)
	var cubin []byte
	if a.record(log, a.NvlinkArgs); err == nil {
		cubin, err = a.Runner.ReadOutput("nvlink", output, cuda.CheckCubin)
	}
	if tool.IsMachineFault(err) {
		return nil, err
	} else if err != nil {
		return nil, a.nvlinkError(err)
	}
	if a.linked = true; !a.Relocatable {
		fixUnwindTables(cubin)
	}
	return cubin, nil
}

func alreadyLinked(where input.Origin) *diag.Error {
	return &diag.Error{
		Message: where.String() + ": this cubin is already linked, and nothing can be added to it",
		Help:    "make it with nvcc -rdc=true, ptxas -c or ptxlink --relocatable",
	}
}

// nvlinkError presents nvlink's failure in terms of the user's files and names.
// Only LTO IR can have left it symbols to find undefined.
func (a *assembler) nvlinkError(err error) error {
	var e *diag.Error
	if err = cuda.Explain("cannot link the machine code for "+a.gpu.String(), err); !errors.As(err, &e) {
		return err
	}
	var explained []error
	for i, line := range e.Notes {
		units := strings.Split(line, "'")
		if len(units) > 2 && (strings.Contains(line, "Undefined reference to") || strings.Contains(line, "Unresolved extern")) {
			explained = append(explained, a.ReportUndefinedInLTO(units[1]))
		}
		if overBound := a.explainBound(line); overBound != nil {
			explained = append(explained, overBound)
		}
		if before, quoted, ok := strings.Cut(line, " doesn't match for '"); ok {
			explained = append(explained, a.disagreement(strings.TrimSpace(before[strings.LastIndex(before, ":")+1:]), strings.Split(quoted, "'")))
		}
		for j := 1; j < len(units); j++ {
			if m := a.inputOf[units[j]]; m != nil {
				units[j] = m.String()
			} else {
				units[j] = text.Demangle(units[j])
			}
		}
		e.Notes[i] = strings.Join(units, "'")
	}
	if len(explained) > 0 {
		return diag.JoinDistinct(explained...)
	}
	return e
}

// disagreement names the inputs behind nvlink's line "WHAT doesn't match for 'NAME' in 'FILE', first defined in 'FILE'", which comes
// from NAME on, cut at its quotes. Those files are temporary, one may hold many inputs, and nvlink may name the same one twice.
func (a *assembler) disagreement(what string, quoted []string) *diag.Error {
	d := a.ByOutput(quoted[0])
	e := &diag.Error{
		Message: fmt.Sprintf("a declaration of %s does not match its definition", d),
		Help:    "make the declaration agree with the definition",
	}
	if what == "Prototype" {
		e.Message = fmt.Sprintf("a call of %s does not match its definition", d)
	} else {
		e.Notes = []string{"they differ in their " + strings.ToLower(what)}
	}
	var uses []string
	named := map[*input.Module]bool{d.Module: true, nil: true}
	for _, user := range a.Live {
		if !named[user.Module] && slices.Contains(user.Uses, d) {
			named[user.Module], uses = true, append(uses, fmt.Sprintf("used by     %s (%s)%s", user, user.Module.Short(), a.spelling(user.Module, d)))
		}
	}
	for _, file := range quoted[1:] {
		if m := a.inputOf[file]; !named[m] {
			named[m], uses = true, append(uses, "declared in "+m.Short()+a.spelling(m, d))
		}
	}
	if e.Notes = append(e.Notes, diag.FirstFew(uses)...); d.Module != nil {
		e.Notes = append(e.Notes, "defined in  "+d.Module.Short()+a.spelling(d.Module, d))
	}
	return e
}

// spelling says how a module has d in PTX, if that is known.
func (a *assembler) spelling(m *input.Module, d *resolve.Definition) string {
	var s *ptxir.Symbol
	if m.Machine != nil {
		s = m.Machine.InPTX(d.Name)
	} else if a.code.Module != nil {
		s = a.code.Module.Lookup(d.Output)
	}
	if s == nil {
		return ""
	}
	return ", as  " + s.String()
}

// nvlinkInputs writes the machine code to loose files, since nvlink passes over
// an archive's cubins in silence. It also returns the flags that they need.
func (a *assembler) nvlinkInputs(modules []*input.Module) (files, flags []string, err error) {
	lto := slices.ContainsFunc(modules, func(m *input.Module) bool { return m.Machine.LTO })
	written := map[*byte]bool{}
	a.inputOf = map[string]*input.Module{}
	for _, m := range modules {
		path, start := m.File, &m.Machine.Data[0]
		switch {
		case m.Machine.Finished != "":
			return nil, nil, alreadyLinked(m.Origin)
		case written[start]:
			continue // an object from ld -r holds several modules, and nvlink takes them all
		case lto && m == a.Runtime:
			// Only as a library does it leave the optimiser a whole program.
			if m.InMemory {
				path = a.Toolkit.Library(provide.RuntimeLibrary)
			}
		default:
			name := fmt.Sprintf("%s.%d.%s%s", a.Arch, len(files), m.Stem(), m.Machine.Extension)
			if path, err = a.Runner.WriteFile(name, m.Machine.Data); err != nil {
				return nil, nil, err
			}
		}
		files, written[start] = append(files, path), true
		a.inputOf[path] = m
	}
	if lto {
		flags, err = a.ltoFlags(slices.Contains(modules, a.Runtime))
	}
	return files, flags, err
}

func (a *assembler) ltoFlags(hasRuntime bool) ([]string, error) {
	nvvm, err := a.tools.NVVMPath(a.Runner)
	if err != nil {
		return nil, cuda.Explain("cannot compile LTO IR", err)
	}
	flags := []string{"-dlto", "-nvvmpath=" + nvvm}
	if !hasRuntime {
		// Otherwise nvlink looks for cudadevrt, to drop it, and fails to find it.
		flags = append(flags, "--keep-system-libraries")
	}
	return flags, nil
}
