package join

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

// suitHeader raises the version of the linked PTX to what its contents need.
func (j *joiner) suitHeader() error {
	raise := func(v target.PTX) { j.ptx.Version = target.Newer(j.ptx.Version, v) }
	raise(j.Target.PTX)
	var errs []error
	for _, unit := range j.compiled {
		raise(unit.Module.SectionNeeds().PTX)
	}
	for _, s := range j.ptx.Symbols {
		// Another compiler's header says what its code needs. LLVM's says nothing of assembly.
		if s.FromLLVM {
			raise(s.Needs.PTX)
		}
		if s.Kind != ptxir.Kernel {
			continue
		}
		switch size := s.ParamSize(); {
		case size > ptxir.MaxParams || size > ptxir.OldMaxParams && j.Arch.SM < target.Baseline.SM:
			most := ptxir.MaxParams
			if j.Arch.SM < target.Baseline.SM {
				most = ptxir.OldMaxParams
			}
			errs = append(errs, j.ByOutput(s.Name).Refusal(fmt.Sprintf("its parameters take %d bytes, and %s allows %d", size, j.Arch, most),
				"put the data in device memory, and pass a pointer to it"))
		case size > ptxir.OldMaxParams:
			raise(target.PTX{Major: 8, Minor: 1})
		}
	}
	return errors.Join(errs...)
}

// checkInstructions refuses those that the architecture lacks. It comes after the optimiser, which drops the branches for others.
func (j *joiner) checkInstructions() error {
	var errs []error
	said := map[string]bool{}
	for _, s := range j.ptx.Symbols {
		if !s.FromLLVM {
			continue
		}
		for _, lack := range s.Lacks(j.Arch) {
			// Where no line can be named, one error does.
			if said[lack.Site] {
				continue
			}
			said[lack.Site] = true
			why := fmt.Sprintf("uses %s, which needs %s, and this link is for %s", lack.What, lack.Needs, j.Arch)
			help := fmt.Sprintf("link with --arch %s (in Rust, -C link-arg=--arch=%[1]s), or do without it", lack.Needs)
			d := j.ByOutput(cmp.Or(s.Original, s.Name))
			if lack.Site == "" {
				errs = append(errs, d.Refusal("it "+why, help))
				continue
			}
			errs = append(errs, &diag.Error{
				Message: lack.Site + ": this line " + why,
				Notes:   append([]string{"in  " + d.String()}, d.ReachedFrom()...),
				Help:    fmt.Sprintf(`link with --arch %s (in build.rs, .arch("%[1]s")), or put it in a branch on arch::sm()`, lack.Needs),
			})
		}
	}
	return diag.JoinFirst(errs...)
}

var lockstep = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[^/\n]*\b(shfl|vote)\.(?:up|down|bfly|idx|all|any|uni|ballot)\.`)
})

// checkLockstep refuses older PTX that counts on a warp's threads keeping step. The driver sees to that only while
// its target is older too. Under a later one, ptxas warns of unpredictable results, or from PTX 6.4 refuses it.
func (j *joiner) checkLockstep() error {
	var errs []error
	for _, d := range j.Live {
		if d.Module.PTX == nil || d.Kind == input.Variable || j.Arch.SM < target.Baseline.SM {
			continue
		}
		if own, ok := target.ScanArch(d.Module.PTX.Target); ok && own.SM < target.Baseline.SM {
			if match := lockstep().FindStringSubmatch(d.Module.PTX.Symbols[d.Index].Text()); match != nil {
				errs = append(errs, d.Refusal(fmt.Sprintf("it uses %s without .sync, whose result is unpredictable in PTX for %s", match[1], j.Arch),
					fmt.Sprintf("use %s.sync, or link to PTX with --arch %s, which later GPUs run too", match[1], own)))
			}
		}
	}
	return diag.JoinFirst(errs...)
}

// checkLimits refuses static memory that no GPU has, unless ptxas is about to judge it.
func (j *joiner) checkLimits() error {
	if j.Emit.IsMachineCodeFor(j.Arch) {
		return nil
	}
	var errs []error
	if use := j.ptx.ConstantUse(); use.Size > ptxir.MaxConstant {
		errs = append(errs, &diag.Error{
			Message: fmt.Sprintf("the program has %d bytes of constant memory, and a module may have %d", use.Size, ptxir.MaxConstant),
			Notes:   []string{"the largest part is  " + j.ByOutput(use.Largest.Name).String()},
			Help:    "move some of it to global memory",
		})
	}
	if kernel, use := j.ptx.OverShared(); kernel != nil && j.Arch.Suffix == 0 {
		e := j.ByOutput(kernel.Name).Refusal(fmt.Sprintf("it has %d bytes of static shared memory, and %s allows %d", use.Size, j.Arch, ptxir.MaxShared),
			"use less, or use dynamic shared memory, whose size the launch gives")
		e.Notes = append(e.Notes, "the largest part is in  "+j.ByOutput(use.Largest.Name).String())
		errs = append(errs, e)
	}
	return errors.Join(errs...)
}
