// Package assemble is the seventh step of a link. It has ptxas turn the linked PTX
// into machine code, and nvlink link that with the cubins among the inputs.
package assemble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Request says what machine code is wanted.
type Request struct {
	Target choose.Target
	Emit   target.Format
	// Report asks for the Usage, even of output that is PTX.
	Report                      bool
	Relocatable, AllowUndefined bool
	PtxasArgs, NvlinkArgs       []string
	Toolkit                     cuda.Finder
	Runner                      *tool.Runner
}

// Machine is one architecture's machine code. It is empty if none is wanted.
type Machine struct {
	Cubin []byte
	Usage Usage
	// HasRuntime is set if cudadevrt is in it.
	HasRuntime bool
}

// An assembler makes one architecture's cubin.
type assembler struct {
	Request
	*resolve.Graph
	code join.Code
	log  *diag.Log

	tools   *cuda.Toolkit
	gpu     target.Arch
	debug   bool                     // the PTX is marked so, which nvlink must be told too
	printed string                   // by the tools
	inputOf map[string]*input.Module // by the file that nvlink is given
}

// Assemble makes machine code, if the output or a report needs it.
func Assemble(ctx context.Context, graph *resolve.Graph, code join.Code, request Request, log *diag.Log) (Machine, error) {
	if !request.Emit.IsMachineCodeFor(graph.Arch) && !request.Report {
		return Machine{}, nil
	}
	toolkit, err := request.Toolkit.Need("--report needs ptxas")
	if err != nil {
		return Machine{}, err
	}
	a := &assembler{Request: request, Graph: graph, code: code, log: log, tools: toolkit, gpu: graph.Arch.Real()}
	if lowest := toolkit.LowestArch(); a.gpu.SM < lowest.SM {
		a.gpu = lowest // only a report on PTX gets here
	}
	cubin, err := a.run(ctx, graph.MachineModules())
	if err != nil {
		return Machine{}, a.blameArch(err)
	}
	printed := cuda.ParseLog(a.printed)
	for _, line := range printed.Warnings {
		log.Warn(&diag.Error{Message: line})
	}
	return Machine{Cubin: cubin, Usage: Usage{Arch: a.gpu, BySymbol: printed.Usage}, HasRuntime: a.linksRuntime(cubin)}, nil
}

func (a *assembler) run(ctx context.Context, cubins []*input.Module) ([]byte, error) {
	needsNvlink := len(cubins) > 0
	hasPTX := !needsNvlink || slices.ContainsFunc(a.Linked, func(m *input.Module) bool { return m.Machine == nil })
	if !hasPTX && len(cubins) == 1 && a.isFinished(cubins[0]) {
		return bytes.Clone(cubins[0].Machine.Data), nil // the result outlives the input's mapping
	}
	files, flags, err := a.nvlinkInputs(cubins)
	if err != nil {
		return nil, err
	}
	if hasPTX {
		// A report on PTX that still has externs can only be had as if for a later link.
		file, err := a.ptxas(ctx, needsNvlink || a.Relocatable || !a.Emit.IsMachineCode() && a.AllowUndefined)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if !needsNvlink {
		return a.Runner.ReadFile(files[0])
	}
	return a.nvlink(ctx, files, flags)
}

// isFinished reports whether a lone cubin can go into the output as it is.
func (a *assembler) isFinished(m *input.Module) bool {
	return m.Machine.Finished == a.gpu.String() && !a.Relocatable && !a.Report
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
	input, err := a.Runner.WriteFile(a.Arch.String()+".ptx", a.code.Text)
	if err != nil {
		return "", err
	}
	output, err := a.Runner.Path(a.Arch.String() + ".cubin")
	if err != nil {
		return "", err
	}
	log, err := a.tools.Ptxas(ctx, a.Runner, a.gpu, input, output, slices.Concat(flags, a.reportFlags(), a.PtxasArgs)...)
	a.record(log, a.PtxasArgs)
	return output, a.ptxasError(err, log)
}

// ptxasError adds the first line that ptxas cites, since its file will be gone.
func (a *assembler) ptxasError(err error, log string) error {
	err = cuda.Explain("cannot assemble the linked PTX for "+a.gpu.String(), err)
	e, ok := errors.AsType[*diag.Error](err)
	_, cited, _ := strings.Cut(log, ".ptx, line ")
	cited, _, _ = strings.Cut(cited, ";")
	if number, _ := strconv.Atoi(cited); ok && number > 0 {
		if lines := bytes.SplitN(a.code.Text, []byte("\n"), number+1); number <= len(lines) {
			e.Notes = append(e.Notes, fmt.Sprintf("line %d is  %.200s", number, bytes.Join(bytes.Fields(lines[number-1]), []byte(" "))))
		}
	}
	return err
}

// ptxasFlags returns what the PTX itself calls for.
func (a *assembler) ptxasFlags() ([]string, error) {
	if a.Runner.DryRun {
		return nil, nil
	}
	m := a.code.Module
	if version := m.Version; !a.tools.Version.IsZero() && version.Compare(target.MaxPTX(a.tools.Version)) > 0 {
		return nil, &diag.Error{
			Message: fmt.Sprintf("the linked PTX has version %s, and %s reads only up to %s", version, a.tools, target.MaxPTX(a.tools.Version)),
			Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path, or compile the inputs for an older PTX", target.ReleaseFor(version)),
		}
	}
	switch a.debug = m.Debug; {
	case m.Debug:
		return []string{"-g"}, nil
	case a.DebugInfo != ir.NoDebug:
		return []string{"-lineinfo"}, nil
	}
	return nil, nil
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
	a.printed += log
	if log != "" && (slices.Contains(userArgs, "-v") || slices.Contains(userArgs, "--verbose")) {
		a.log.Print(strings.Split(strings.TrimSpace(log), "\n")...)
	}
}

// blameArch makes a usage error of a tool's failure, if the tool refused an
// unproven architecture.
func (a *assembler) blameArch(err error) error {
	if a.Target.Unproven && cuda.RefusesArch(a.printed) && !errors.Is(err, context.Canceled) {
		return a.tools.UnknownArch(a.Arch)
	}
	return err
}
