package link

import (
	"context"
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// pack makes the output out of what each architecture's link made.
func (l *linker) pack(ctx context.Context) (err error) {
	if l.Report && !l.DryRun {
		l.printReport()
	}
	switch l.Emit {
	case Cubin:
		l.result.Data = l.programs[0].cubin
	case Fatbin:
		var flags []string
		if l.Relocatable {
			flags = append(flags, "--device-c")
		}
		l.result.Data, err = l.packFatbin(ctx, flags...)
	case Object, StaticLib:
		var fatbin []byte
		if fatbin, err = l.packFatbin(ctx); err == nil {
			err = l.packHost(fatbin)
		}
	default:
		l.result.Data = l.programs[0].text
	}
	return err
}

// packFatbin returns a fatbin of every architecture's machine code, and of PTX
// for the GPUs that have none.
func (l *linker) packFatbin(ctx context.Context, flags ...string) ([]byte, error) {
	toolkit, err := l.needToolkit("a fatbin is made by CUDA's fatbinary")
	if err != nil {
		return nil, err
	}
	var images []cuda.Image
	add := func(arch cuda.Arch, extension string, data []byte) {
		if err == nil {
			image := cuda.Image{Arch: arch}
			image.Path, err = l.runner.WriteFile("image."+arch.String()+extension, data)
			images = append(images, image)
		}
	}
	forward := l.forwardProgram()
	for _, p := range l.programs {
		if !p.arch.Virtual {
			add(p.arch, ".cubin", p.cubin)
		}
		if p.arch.Virtual || p == forward {
			add(p.ptxArch(), ".ptx", p.text)
		}
	}
	if err != nil {
		return nil, err
	}
	output, err := l.runner.Path("linked.fatbin")
	if err != nil {
		return nil, err
	}
	if err := toolkit.Fatbinary(ctx, l.runner, images, output, flags...); err != nil {
		return nil, toolError("cannot make the fatbin", err)
	}
	return l.runner.ReadFile(output)
}

// ptxArch returns the target of the linked PTX, which an input may have tied to its family.
func (p *program) ptxArch() cuda.Arch {
	if p.ptx != nil {
		if arch, ok := cuda.ScanArch(p.ptx.Target); ok {
			return arch.Compute()
		}
	}
	return p.arch.Compute()
}

// forwardProgram returns the program whose PTX is kept for later GPUs: the
// newest that they can run, and whose PTX is the whole program. It is nil if
// there is none, or if the user chose by naming compute_NN.
func (l *linker) forwardProgram() *program {
	if slices.ContainsFunc(l.programs, func(p *program) bool { return p.arch.Virtual }) {
		return nil
	}
	for _, p := range slices.Backward(l.programs) {
		if p.arch.Suffix != 'a' && len(p.machineModules()) == 0 {
			return p
		}
	}
	return nil
}
