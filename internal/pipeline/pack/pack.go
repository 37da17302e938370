// Package pack is the last step of a link. It makes the one output out of what
// each architecture's link has made.
package pack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/pipeline/assemble"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Program is all that the link has made for one architecture.
type Program struct {
	*resolve.Graph
	join.Code
	assemble.Machine
}

// A Request says what the output is.
type Request struct {
	Emit        target.Format
	Relocatable bool
	// CUDARuntime is the one to name in LinkFlags: static, shared or none.
	CUDARuntime string
	FatbinArgs  []string
	Toolkit     cuda.Finder
	Runner      *tool.Runner
	// HostFlags are symbols for a device-link object to define.
	HostFlags []string
	// Runtime returns cudadevrt, which has been opened if any program has it.
	Runtime func() (*input.Source, error)
}

// An Output is the result of a link.
type Output struct {
	Data []byte
	// LinkFlags are what a host linker needs after an object or a static library.
	LinkFlags []string
}

type packer struct {
	Request
	programs []Program
	hosts    []*input.Host
	result   Output
}

// Pack returns the output.
func Pack(ctx context.Context, set *input.Set, programs []Program, request Request) (_ Output, err error) {
	p := &packer{Request: request, programs: programs, hosts: set.Hosts}
	switch p.Emit {
	case target.ToCubin:
		p.result.Data = programs[0].Cubin
	case target.ToFatbin:
		p.result.Data, err = p.packFatbin(ctx)
	case target.ToObject, target.ToStaticLib:
		var fatbin []byte
		if fatbin, err = p.packFatbin(ctx); err == nil {
			err = p.packHost(fatbin)
		}
	default:
		p.result.Data = programs[0].Text
	}
	return p.result, err
}

// packFatbin returns a fatbin of every architecture's machine code, and of PTX
// for the GPUs that have none.
func (p *packer) packFatbin(ctx context.Context) ([]byte, error) {
	toolkit, err := p.Toolkit.Need("a fatbin is made by CUDA's fatbinary")
	if err != nil {
		return nil, err
	}
	var images []cuda.Image
	add := func(arch target.Arch, extension string, data []byte) {
		if err == nil {
			image := cuda.Image{Arch: arch}
			image.Path, err = p.Runner.WriteFile("image."+arch.String()+extension, data)
			images = append(images, image)
		}
	}
	forward := p.forwardProgram()
	for _, program := range p.programs {
		if !program.Arch.Virtual {
			add(program.Arch, ".cubin", program.Cubin)
		}
		if program.Arch.Virtual || program.Graph == forward || p.keepsForLaterLink(program) {
			text := program.Text
			if program.ForDriver != nil && err == nil {
				text, err = program.ForDriver()
			}
			add(program.ptxArch(), ".ptx", text)
		}
	}
	if err != nil {
		return nil, err
	}
	output, err := p.Runner.Path("linked.fatbin")
	if err != nil {
		return nil, err
	}
	if err := toolkit.Fatbinary(ctx, p.Runner, images, output, p.fatbinFlags(toolkit)...); err != nil {
		return nil, cuda.Explain("cannot make the fatbin", err)
	}
	data, err := p.Runner.ReadOutput("fatbinary", output, checkFatbin)
	return data, cuda.Explain("cannot make the fatbin", err)
}

func checkFatbin(data []byte) error {
	_, err := fatbin.Parse(data)
	return err
}

// keepsForLaterLink reports whether a program's PTX goes into an object for a later device link, which may be asked for that of any architecture.
func (p *packer) keepsForLaterLink(program Program) bool {
	return p.Relocatable && p.Emit.IsHost() && len(program.Live) > 0 && len(program.MachineModules()) == 0 &&
		!slices.ContainsFunc(p.programs, func(other Program) bool { return other.Arch == program.Arch.Compute() })
}

// fatbinFlags leaves compression to fatbinary, as nvcc does. It compresses PTX, and code that is for a debugger or a later link.
func (p *packer) fatbinFlags(toolkit *cuda.Toolkit) (flags []string) {
	if p.Relocatable {
		flags = append(flags, "--device-c")
	}
	isDebug := func(program Program) bool { return program.Module != nil && program.Module.Debug }
	if slices.ContainsFunc(p.programs, isDebug) || slices.Contains(p.FatbinArgs, "-g") {
		flags = append(flags, "-g")
	}
	hasModes := toolkit.Version.IsZero() || toolkit.Version.Compare(target.CUDA{Major: 12, Minor: 8}) >= 0
	for _, arg := range p.FatbinArgs {
		if mode, ok := strings.CutPrefix(arg, "--compress-mode="); ok && !hasModes {
			arg = cmp.Or(map[string]string{"none": "--compress=false", "size": "--compress-all"}[mode], "--compress=true")
		}
		if !slices.Contains(flags, arg) {
			flags = append(flags, arg)
		}
	}
	return flags
}

// ptxArch returns the target of the linked PTX, which an input may have tied to its family.
func (program Program) ptxArch() target.Arch {
	if program.Module != nil {
		if arch, ok := target.ScanArch(program.Module.Target); ok {
			return arch.Compute()
		}
	}
	return program.Arch.Compute()
}

// forwardProgram returns the program whose PTX is kept for later GPUs: the
// newest that they can run, and whose PTX is the whole program. It is nil if
// there is none, or if the user chose by naming compute_NN.
func (p *packer) forwardProgram() *resolve.Graph {
	if slices.ContainsFunc(p.programs, func(program Program) bool { return program.Arch.Virtual }) {
		return nil
	}
	if p.Emit.IsHost() && (p.programs[0].Whole != nil && !p.Relocatable || len(p.programs[0].Live) == 0) {
		return nil // it stays in the objects, as in any device link
	}
	// A family's PTX serves only that family, so it is the last resort.
	for _, suffix := range [...]byte{0, 'f'} {
		for _, program := range slices.Backward(p.programs) {
			if program.ptxArch().Suffix == suffix && len(program.MachineModules()) == 0 {
				return program.Graph
			}
		}
	}
	return nil
}
