// Package assemble is the seventh step of a link. It has ptxas turn the linked PTX
// into machine code, a large program in units, and nvlink link that with the cubins among the inputs.
//
// nvlink ignores archives of cubins, and only warns of a wrong architecture. So it gets loose files, which resolve has picked.
package assemble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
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
	Stack                       stack.Limits
	// OneUnit and SmallestUnits override the units that assemble fastest.
	OneUnit, SmallestUnits bool
	Passes                 passes.Set
	PassTarget             pass.Target
	// SelfCheck makes it an error that a program which ptxas takes whole has failed in units.
	SelfCheck bool

	Toolkit cuda.Finder
	Runner  *tool.Runner
	Cache   *cache.Store
	// Permits has room for the programs that may run at once.
	Permits chan struct{}
}

// Machine is one architecture's machine code. It is empty if none is wanted.
type Machine struct {
	Cubin []byte
	Usage Usage
	// HasRuntime is set if cudadevrt is in it.
	HasRuntime bool
	// IsPadded is set if nvlink by itself would have misaligned dynamic shared memory.
	IsPadded bool
	// HasDeepStack is set if a kernel was given more stack than the driver's own link would give it.
	HasDeepStack bool
}

// An assembler makes one architecture's cubin.
type assembler struct {
	Request
	*resolve.Graph
	code join.Code
	log  *diag.Log

	tools         *cuda.Toolkit
	ptxasIdentity string
	stamps        string // of the source files that ptxas is to look at
	gpu           target.Arch
	debug         bool                     // the PTX is marked so, which nvlink must be told too
	constantsMove bool                     // so a kernel that uses one cannot be assembled as a whole program
	bound         int                      // on the registers of functions that machine code calls, or 0
	padded        bool                     // see Machine.IsPadded
	printed       string                   // by the tools
	linked        bool                     // the cubin is nvlink's
	openUnits     []ptxir.Unit             // those of -ewp whose kernels may recurse
	inputOf       map[string]*input.Module // by the file that nvlink is given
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
	if path, err := toolkit.Tool("ptxas"); err == nil && a.Cache != nil {
		a.ptxasIdentity = cache.Programs(ctx, path)
	}
	cubin, err := a.run(ctx, graph.MachineModules())
	for a.tightenBound(err) {
		cubin, err = a.run(ctx, graph.MachineModules())
	}
	if err == nil {
		cubin, err = a.keepBlockSizes(ctx, cubin)
	}
	if tool.IsMachineFault(err) {
		return Machine{}, cuda.Explain("cannot make the machine code for "+a.gpu.String(), err)
	} else if err != nil {
		return Machine{}, a.blameArch(err)
	}
	printed := cuda.ParseLog(a.printed)
	for _, line := range printed.Warnings {
		// The notices from C7500 on are of wgmma and setmaxnreg. They follow from a debug build, whose speed is no concern.
		isOfDebugBuild := a.debug && strings.Contains(line, " info    : (C75")
		if !strings.Contains(line, mixedUnits) && !doubtsStack(line) && !isOfDebugBuild {
			log.Warn(&diag.Error{Message: line})
		}
	}
	stacks, err := a.settleStacks(cubin, printed.Usage)
	if err != nil {
		return Machine{}, err
	}
	deep := false
	for name, size := range stacks {
		deep = deep || size > stack.Default
		usage := printed.Usage[name]
		usage.Stack = int(size)
		printed.Usage[name] = usage
	}
	return Machine{Cubin: cubin, Usage: Usage{Arch: a.gpu, BySymbol: printed.Usage}, HasRuntime: a.linksRuntime(cubin), IsPadded: a.padded, HasDeepStack: deep}, nil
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
	if !hasPTX {
		return a.nvlink(ctx, files, flags)
	}
	ptxasFlags, err := a.ptxasFlags()
	if err != nil {
		return nil, err
	}
	var unitsErr error
	if units := a.plan(); units != nil {
		cubin, err := a.inUnits(ctx, units, ptxasFlags, files, flags)
		if errors.Is(err, errConstantsMoved) {
			a.printed, a.constantsMove = "", true
			if units = a.plan(); units != nil {
				cubin, err = a.inUnits(ctx, units, ptxasFlags, files, flags)
			}
		}
		if _, isBound := errors.AsType[*boundError](err); err == nil || isBound || ctx.Err() != nil || tool.IsMachineFault(err) {
			return cubin, err
		}
		// If the program is at fault, the whole of it gives the better message.
		a.printed, a.linked, a.openUnits, unitsErr = "", false, nil, err
		a.log.Say(fmt.Sprintf("%s: assembling it whole, since its units failed: %v", a.Arch, err))
	}
	cubin, err := a.asWhole(ctx, needsNvlink, ptxasFlags, files, flags)
	if err == nil && a.SelfCheck && unitsErr != nil && !errors.Is(unitsErr, errIndivisible) {
		return nil, &diag.Error{Message: "the program assembles whole, but not in units: " + unitsErr.Error(), Help: "this is a fault in ptxlink; --split none avoids it"}
	}
	return cubin, err
}

// asWhole has ptxas assemble all of the PTX at once.
func (a *assembler) asWhole(ctx context.Context, needsNvlink bool, ptxasFlags, files, flags []string) ([]byte, error) {
	// A report on PTX that still has externs can only be had as if for a later link.
	if needsNvlink || a.Relocatable || !a.Emit.IsMachineCode() && a.AllowUndefined {
		if ptxasFlags = append(ptxasFlags, "-c"); a.bound != 0 && !a.limitsRegisters(ptxasFlags) {
			ptxasFlags = append(ptxasFlags, limitTo(a.bound))
		}
	} else if a.code.Module != nil {
		ptxasFlags = append(ptxasFlags, a.frameFlags(a.code.Module.Symbols)...)
	}
	text := a.code.Print()
	if a.code.Module != nil {
		for _, path := range a.code.Module.SourceFiles() {
			a.stamps += fmt.Sprint(stampOf(path))
		}
	}
	whole, err := a.ptxas(ctx, a.Arch.String(), text, ptxasFlags)
	if err != nil && strings.Contains(whole.log, "with max regcount of") && !a.limitsRegisters(ptxasFlags) {
		// ptxas -c does not hold a function to the bounds of the kernels that call it.
		whole, err = a.ptxas(ctx, a.Arch.String()+".limited", text, append(ptxasFlags, limitTo(leastRegisters(a.code.Module))))
	}
	if a.record(whole.log, a.PtxasArgs); err != nil {
		return nil, a.ptxasError(err, whole.log, text)
	} else if !needsNvlink {
		return whole.cubin, nil
	}
	file, err := whole.file(a.Runner)
	if err != nil {
		return nil, err
	}
	return a.nvlink(ctx, append(files, file), flags)
}

// isFinished reports whether a lone cubin can go into the output as it is.
func (a *assembler) isFinished(m *input.Module) bool {
	return m.Machine.Finished == a.gpu.String() && !a.Relocatable && !a.Report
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
