package join

import (
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/target"
)

// firstWithAlloca is the first architecture whose PTX can move the stack pointer.
const firstWithAlloca = 52

// estimateStacks returns the needs that ptxas cannot tell, as well as they can be known without it.
func (j *joiner) estimateStacks(calls func() *ptxir.CallGraph) map[string]stack.Need {
	if !stack.MayBeOpen(j.ptx) {
		return nil
	}
	limits, needs := j.StackLimits(j.Stack), map[string]stack.Need{}
	// A function spills more for a kernel that has few registers.
	byRegisters := map[int]map[string]stack.Need{}
	for _, kernel := range calls().Kernels {
		registers := kernel.Registers()
		if _, known := byRegisters[registers]; !known {
			byRegisters[registers] = stack.FromPTX(calls(), func(s *ptxir.Symbol) int64 { return stack.Estimate(s, registers) }).Needs(limits)
		}
		if need, open := byRegisters[registers][kernel.Name]; open {
			needs[kernel.Name] = need
		}
	}
	return needs
}

// foldedFrames returns the most that ptxas may add to a function's frame for those that it calls by name.
// It does so for all that no pointer leads to, and the other calls then start below all of that.
func foldedFrames(g *ptxir.CallGraph, s *ptxir.Symbol, known map[*ptxir.Symbol]int64) int64 {
	size, seen := known[s]
	if seen {
		return size
	}
	known[s] = 0
	for _, callee := range g.Callees[s] {
		if len(g.Takers[callee]) == 0 {
			size = max(size, callee.FrameSize+foldedFrames(g, callee, known))
		}
	}
	known[s] = size
	return size
}

// reserves returns the bytes that each kernel's frame must hold for its calls, if the driver's default may be too few.
func (j *joiner) reserves(code Code, picks func(kernel string) bool) (map[string]int64, error) {
	needs := map[string]stack.Need{}
	reserves, folded := map[string]int64{}, map[*ptxir.Symbol]int64{}
	var errs []error
	if len(code.Stacks()) == 0 {
		return nil, nil
	}
	for _, kernel := range code.Calls().Kernels {
		need, open := code.Stacks()[kernel.Name]
		if !open || !picks(kernel.Name) || need.Bytes+foldedFrames(code.Calls(), kernel, folded) <= stack.Default {
			continue
		}
		switch needs[kernel.Name] = need; {
		case j.Arch.SM >= firstWithAlloca:
			reserves[kernel.Name] = need.Bytes - need.Frame
		case !need.Named:
			errs = append(errs, j.ByOutput(kernel.Name).Refusal(
				fmt.Sprintf("it may need %d bytes of stack, and PTX for %s cannot ask the driver for them", need.Bytes, j.Arch),
				fmt.Sprintf("link with --arch sm_%d or later; or link with --stack-size %d, and set CU_LIMIT_STACK_SIZE to that before the launch", firstWithAlloca, need.Bytes)))
		}
	}
	return reserves, errors.Join(append(errs, j.CheckStacks(needs))...)
}

// reserveStacks gives some kernels of m, which is the linked module or a fork of it, their stacks within their frames.
func (j *joiner) reserveStacks(m *ptxir.Module, reserves map[string]int64) error {
	if len(reserves) == 0 {
		return nil
	}
	if err := j.Passes.Loadable(&pass.Module{Module: m, Name: j.Arch.String(), Target: j.PassTarget, Threads: j.Threads, Reserves: reserves}); err != nil {
		return passes.Explain(err)
	}
	for name := range reserves {
		m.Version = target.Newer(m.Version, m.Lookup(name).Needs.PTX)
	}
	return nil
}

// print sets the text of the code. PTX that is assembled here is left until it is needed, and differs from what a driver is given.
func (j *joiner) print(code *Code) error {
	all := func(string) bool { return true }
	isFinal := j.isFinal()
	if isFinal && j.Emit != target.ToPTX {
		code.ForDriver = func() ([]byte, error) {
			reserves, err := j.reserves(*code, all)
			if len(reserves) == 0 || err != nil {
				return j.ptx.Bytes(), err
			}
			m := j.ptx.Fork()
			if err := j.reserveStacks(m, reserves); err != nil {
				return nil, err
			}
			return m.Bytes(), nil
		}
		return nil
	}
	picks := all
	if !isFinal {
		// The last link will see all the calls, but no markers.
		marked := j.StackLimits(stack.Limits{})
		if j.CarriesStack {
			marked = j.StackLimits(j.Stack)
		}
		picks = func(kernel string) bool { return marked(kernel) != stack.Limits{} }
	}
	reserves, err := j.reserves(*code, picks)
	if err == nil {
		err = j.reserveStacks(j.ptx, reserves)
	}
	if err == nil {
		code.Text = j.ptx.Bytes()
	}
	return err
}
