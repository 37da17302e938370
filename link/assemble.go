package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// An assembler makes one architecture's cubin.
type assembler struct {
	*program
	toolkit *cuda.Toolkit
	target  cuda.Arch
	debug   bool   // the PTX is marked so, which nvlink must be told too
	log     string // all that the tools printed
}

// assemble turns the linked PTX into machine code and links that with the
// cubins, if the output or a report needs it.
func (p *program) assemble(ctx context.Context) error {
	cubins := p.machineModules()
	if !p.makesMachineCode() && !p.Report {
		return nil
	}
	toolkit, err := p.needToolkit("--report needs ptxas")
	if err != nil {
		return err
	}
	a := &assembler{program: p, toolkit: toolkit, target: p.arch.Real()}
	if lowest := toolkit.LowestArch(); a.target.SM < lowest.SM {
		a.target = lowest // only a report on PTX gets here
	}
	cubin, err := a.run(ctx, cubins)
	if err != nil {
		return a.blameArch(err)
	}
	log := cuda.ParseLog(a.log)
	for _, line := range log.Warnings {
		p.warn(&Error{Message: line})
	}
	p.cubin, p.usage = cubin, kernelUsage{arch: a.target, bySymbol: log.Usage}
	return nil
}

func (a *assembler) run(ctx context.Context, cubins []*module) ([]byte, error) {
	needsNvlink := len(cubins) > 0
	hasPTX := !needsNvlink || slices.ContainsFunc(a.linked, func(m *module) bool { return m.machine == nil })
	if !hasPTX && len(cubins) == 1 && a.isFinished(cubins[0]) {
		return bytes.Clone(cubins[0].machine.data), nil // the result outlives the input's mapping
	}
	files, flags, err := a.nvlinkInputs(cubins)
	if err != nil {
		return nil, err
	}
	if hasPTX {
		// A report on PTX that still has externs can only be had as if for a later link.
		file, err := a.ptxas(ctx, needsNvlink || a.Relocatable || !a.Emit.isMachineCode() && a.AllowUndefined)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if !needsNvlink {
		return a.runner.ReadFile(files[0])
	}
	return a.nvlink(ctx, files, flags)
}

// isFinished reports whether a lone cubin can go into the output as it is.
func (a *assembler) isFinished(m *module) bool {
	return m.machine.finished == a.target.String() && !a.Relocatable && !a.Report
}

// ptxas assembles the linked PTX, and returns the cubin's path.
func (a *assembler) ptxas(ctx context.Context, relocatable bool) (string, error) {
	flags, err := a.ptxasFlags()
	if err != nil {
		return "", err
	}
	if relocatable {
		flags = append(flags, "-c")
	}
	input, err := a.runner.WriteFile(a.arch.String()+".ptx", a.text)
	if err != nil {
		return "", err
	}
	output, err := a.runner.Path(a.arch.String() + ".cubin")
	if err != nil {
		return "", err
	}
	log, err := a.toolkit.Ptxas(ctx, a.runner, a.target, input, output, slices.Concat(flags, a.reportFlags(), a.PtxasArgs)...)
	a.record(log, a.PtxasArgs)
	return output, a.ptxasError(err, log)
}

// ptxasError adds the first line that ptxas cites, since its file will be gone.
func (a *assembler) ptxasError(err error, log string) error {
	err = toolError("cannot assemble the linked PTX for "+a.target.String(), err)
	e, ok := errors.AsType[*Error](err)
	_, cited, _ := strings.Cut(log, ".ptx, line ")
	cited, _, _ = strings.Cut(cited, ";")
	if number, _ := strconv.Atoi(cited); ok && number > 0 {
		if lines := bytes.SplitN(a.text, []byte("\n"), number+1); number <= len(lines) {
			e.Notes = append(e.Notes, fmt.Sprintf("line %d is  %.200s", number, bytes.Join(bytes.Fields(lines[number-1]), []byte(" "))))
		}
	}
	return err
}

// ptxasFlags returns what the PTX itself calls for.
func (a *assembler) ptxasFlags() ([]string, error) {
	if a.DryRun {
		return nil, nil
	}
	m := a.ptx
	if version := cuda.Version(m.Version); !a.toolkit.Version.IsZero() && version.Compare(cuda.MaxPTX(a.toolkit.Version)) > 0 {
		return nil, &Error{
			Message: fmt.Sprintf("the linked PTX has version %s, and %s reads only up to %s", version, a.toolkit, cuda.MaxPTX(a.toolkit.Version)),
			Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path, or compile the inputs for an older PTX", cuda.ReleaseFor(version)),
		}
	}
	switch a.debug = m.Debug; {
	case m.Debug:
		return []string{"-g"}, nil
	case a.program.debug:
		return []string{"-lineinfo"}, nil
	}
	return nil, nil
}

func (a *assembler) nvlink(ctx context.Context, files, flags []string) ([]byte, error) {
	output, err := a.runner.Path(a.arch.String() + ".linked.cubin")
	if err != nil {
		return nil, err
	}
	flags = append(flags, a.reportFlags()...)
	for _, arg := range a.PtxasArgs {
		flags = append(flags, "-Xptxas="+arg) // for the PTX and LTO IR in fatbins
	}
	if a.Relocatable {
		flags = append(flags, "-r")
	}
	if a.debug && !slices.Contains(a.NvlinkArgs, "-g") {
		flags = append(flags, "-g")
	}
	log, err := a.toolkit.Nvlink(ctx, a.runner, a.target, files, output, slices.Concat(flags, a.NvlinkArgs)...)
	if a.record(log, a.NvlinkArgs); err != nil {
		return nil, a.nvlinkError(err)
	}
	return a.runner.ReadFile(output)
}

func (a *assembler) reportFlags() []string {
	if a.Report {
		return []string{"-v"}
	}
	return nil
}

// record keeps a tool's log for its statistics and warnings, or shows all of it
// to a user who asked the tool for it.
func (a *assembler) record(log string, userArgs []string) {
	a.log += log
	if log != "" && (slices.Contains(userArgs, "-v") || slices.Contains(userArgs, "--verbose")) {
		a.print(strings.Split(strings.TrimSpace(log), "\n")...)
	}
}
