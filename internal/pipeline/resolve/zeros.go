package resolve

import (
	"errors"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

const helpUninitialised = "leave it uninitialised (in Rust, MaybeUninit::uninit()), and have the kernel write it before a barrier"

// findSharedValues lists the shared variables that start as zeros, for kernels to clear, and refuses those with any other value.
// If isOpen is set, a later link may bring kernels that call the exported functions.
func (c *checker) findSharedValues(isOpen bool) error {
	var errs []error
	for _, d := range c.Live {
		if d.code == nil || d.Kind != input.Variable || c.emit.IsIR() || d.IsTable() || d.Space() != llvmir.SharedMemory || d.code.Undefined() {
			continue
		}
		if image, err := d.Module.Bitcode.Image(d.Source, d.Module.Bitcode.Layout()); err != nil || len(image.Pieces) > 0 {
			errs = append(errs, d.Refusal("it is in shared memory, which cannot have a first value", helpUninitialised))
		} else if image.Size > 0 {
			d.UsedByName = true // LLVM will not see the stores
			c.SharedZeros = append(c.SharedZeros, d)
		}
	}
	if len(c.SharedZeros) == 0 {
		return errors.Join(errs...)
	}
	outside := c.reachedFromOutside(isOpen)
	for _, d := range c.SharedZeros {
		if entry := outside[d]; entry != nil {
			e := d.Refusal("it is in shared memory and starts as zeros, but a kernel that this link does not compile cannot be made to clear it", helpUninitialised)
			e.Notes = append(e.Notes, "such a kernel can reach it through  "+entry.String())
			errs = append(errs, e)
		}
	}
	return errors.Join(errs...)
}

// reachedFromOutside maps what a kernel that is not in the linked PTX may use to where it would start.
func (c *checker) reachedFromOutside(isOpen bool) map[*Definition]*Definition {
	hasKernel := func(isMachineCode bool) bool {
		return slices.ContainsFunc(c.Live, func(d *Definition) bool { return d.Kind == input.Kernel && (d.Module.Machine != nil) == isMachineCode })
	}
	inMachineCode := hasKernel(true)
	isOpen = isOpen || c.Unlisted || !inMachineCode && !hasKernel(false)
	through := map[*Definition]*Definition{}
	var work []*Definition
	for _, d := range c.Live {
		if d.Kind == input.Kernel && d.Module.Machine != nil || d.Kind == input.Function && (d.Root && isOpen || d.Taken && (isOpen || inMachineCode)) {
			through[d], work = d, append(work, d)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, d := range work[0].Uses {
			if through[d] == nil && d.Kind != input.Kernel {
				through[d], work = through[work[0]], append(work, d)
			}
		}
	}
	return through
}
