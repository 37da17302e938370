package link

import (
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/isa"
	"github.com/ptxlink/ptxlink/ptx"
)

// suitHeader raises the version of the linked PTX to what its contents need.
func (p *program) suitHeader() error {
	raise := func(v ptx.Version) {
		if p.ptx.Version.Compare(v) < 0 {
			p.ptx.Version = v
		}
	}
	if p.isUnproven() {
		raise(p.versionForUnproven)
	}
	var errs []error
	for _, part := range p.compiled {
		if raise(part.needs.Version()); part.needs.SM > p.arch.SM {
			errs = append(errs, p.byOutput(part.needs.Function).refusal(
				fmt.Sprintf("it uses %s, which needs sm_%d, and this link is for %s", part.needs.Instruction, part.needs.SM, p.arch),
				fmt.Sprintf("link with --arch sm_%d (in Rust, -C target-cpu=sm_%[1]d), or do without it", part.needs.SM)))
		}
	}
	for _, s := range p.ptx.Symbols {
		if s.Kind != ptx.Kernel {
			continue
		}
		switch size := isa.ParamSize(s); {
		case size > isa.MaxParams || size > isa.OldMaxParams && p.arch.SM < baseline.SM:
			most := isa.MaxParams
			if p.arch.SM < baseline.SM {
				most = isa.OldMaxParams
			}
			errs = append(errs, p.byOutput(s.Name).refusal(fmt.Sprintf("its parameters take %d bytes, and %s allows %d", size, p.arch, most),
				"put the data in device memory, and pass a pointer to it"))
		case size > isa.OldMaxParams:
			raise(ptx.Version{Major: 8, Minor: 1})
		}
	}
	return errors.Join(errs...)
}

// checkLimits refuses static memory that no GPU has, unless ptxas is about to judge it.
func (p *program) checkLimits() error {
	if p.makesMachineCode() {
		return nil
	}
	var errs []error
	if use := isa.Constant(p.ptx); use.Size > isa.MaxConstant {
		errs = append(errs, &Error{
			Message: fmt.Sprintf("the program has %d bytes of constant memory, and a module may have %d", use.Size, isa.MaxConstant),
			Notes:   []string{"the largest part is  " + p.byOutput(use.Largest.Name).String()},
			Help:    "move some of it to global memory",
		})
	}
	if kernel, use := isa.OverShared(p.ptx); kernel != nil && p.arch.Suffix == 0 {
		e := p.byOutput(kernel.Name).refusal(fmt.Sprintf("it has %d bytes of static shared memory, and %s allows %d", use.Size, p.arch, isa.MaxShared),
			"use less, or use dynamic shared memory, whose size the launch gives")
		e.Notes = append(e.Notes, "the largest part is in  "+p.byOutput(use.Largest.Name).String())
		errs = append(errs, e)
	}
	return errors.Join(errs...)
}
