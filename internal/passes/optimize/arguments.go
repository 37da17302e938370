package optimize

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// GlobalArguments is needed since rustc passes such a pointer as an integer, which LLVM cannot tell
// from an address in shared memory or on the stack.
var GlobalArguments = &pass.Pass{
	Name: "global-arguments", Kind: pass.Optimize,
	Summary: "tells LLVM that the pointers in a kernel's slices and structs are to global memory",
	Example: pass.Example{Before: "ld.b32", After: "ld.global.b32"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.MakePointer), Instruction: placeInGlobalMemory}},
}

// ArgumentsInPlace spares the copy that rustc makes on each thread's stack, to index an argument or to lend it.
var ArgumentsInPlace = &pass.Pass{
	Name: "arguments-in-place", Kind: pass.Optimize,
	Summary: "reads a kernel's arguments where they are",
	Example: pass.Example{Before: "st.local; ld.local", After: "ld.param"},
	When:    func(t pass.Target) bool { return pass.Optimises(t) && t.LLVM >= 22 && t.SM >= 70 },
	Steps: []pass.Step{
		{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Store), Instruction: askForParamAddresses},
		{Stage: pass.AfterOptimiser, Definition: readArgumentsInPlace},
	},
}

// argumentOf returns the parameter of a kernel that v is, or is a member of, and where in it v lies.
func argumentOf(s *pass.Site, v llvmir.Value) (param int, offset uint64, ok bool) {
	op, in := s.Source(v)
	if op == llvmir.Reinterpret {
		v = in.Arg(0)
		op, in = s.Source(v)
	}
	if op == llvmir.ExtractValue {
		v, offset = in.Arg(0), s.Layout.Offset(in.Arg(0).Type, in.Indexes())
	}
	param, ok = s.Param(v)
	return param, offset, ok && s.Kernel && (v.Type.Kind == llvmir.ArrayType || v.Type.Kind == llvmir.StructType)
}

// placeInGlobalMemory holds for all that a host can pass, as LLVM assumes of a parameter that is one pointer.
func placeInGlobalMemory(s *pass.Site, in llvmir.Inst) {
	if !s.Kernel || in.Type().Kind != llvmir.PointerType || in.Type().Space != llvmir.Generic {
		return
	}
	if _, _, ok := argumentOf(s, in.Arg(0)); ok {
		b := in.Replace()
		b.Cast(llvmir.ChangeSpace, b.Cast(llvmir.IntToPointer, in.Arg(0), llvmir.Pointer(llvmir.GlobalMemory)), in.Type())
	}
}

// A spill is a local that holds nothing but a copy of a kernel's argument, or of a part of one.
type spill struct {
	local      llvmir.Inst
	param      int
	start, end int64         // within the argument
	setup      []llvmir.Inst // the stores that fill it, and the marks of its lifetime
	// passed is set if its address is used for more than loads, and so must be a generic one.
	passed bool
}

// couldBeTakenFor reports whether code that has the addresses of both would find them to overlap, as two locals never do.
func (found *spill) couldBeTakenFor(other *spill) bool {
	return other.passed && other.param == found.param && other.start < found.end && found.start < other.end
}

// paramAddresses is the version that has cvta.param.
var paramAddresses = target.PTX{Major: 7, Minor: 7}

// askForParamAddresses looks ahead, since the version is settled before the optimiser runs.
func askForParamAddresses(s *pass.Site, store llvmir.Inst) {
	const slice = 16 // bytes, which are as well copied
	if !s.Kernel {
		return
	}
	if param, _, ok := argumentOf(s, store.Arg(1)); ok && s.Layout.Size(s.Type().Params()[param]) > slice {
		if op, _ := s.Source(store.Arg(0)); op == llvmir.Local {
			s.PTX = target.Newer(s.PTX, paramAddresses)
		}
	}
}

func readArgumentsInPlace(s *pass.Site) {
	isAggregate := func(t *llvmir.Type) bool { return t.Kind == llvmir.ArrayType || t.Kind == llvmir.StructType }
	if !s.Kernel || s.Type().Kind != llvmir.FunctionType || s.HasNewParams() || !slices.ContainsFunc(s.Type().Params(), isAggregate) {
		return
	}
	var spills []*spill
	params := map[int]bool{}
	hasParamAddresses := s.Target.PTX == target.PTX{} || s.Target.PTX.Compare(paramAddresses) >= 0
	for op, in := range s.Instructions() {
		if op != llvmir.Local {
			continue
		}
		found := spillIn(s, in)
		if found == nil || found.passed && (!hasParamAddresses || slices.ContainsFunc(spills, found.couldBeTakenFor)) {
			continue
		}
		spills, params[found.param] = append(spills, found), true
	}
	if len(spills) == 0 {
		return
	}
	addresses := s.PassInPlace(s.Layout, params)
	for _, found := range spills {
		found.local.Replace().Step(addresses[found.param], found.start)
		for _, in := range found.setup {
			in.Remove()
		}
		if found.passed {
			s.PTX = target.Newer(s.PTX, paramAddresses)
		}
	}
}

// spillIn returns nil unless all that is ever stored in a local is one argument, each member in its place.
func spillIn(s *pass.Site, local llvmir.Inst) *spill {
	t, align, ok := local.Allocated()
	found := &spill{local: local, param: -1}
	if !ok || !onlyFilled(s, found, local.Result(), 0, true, map[uint32]bool{}) || found.param < 0 {
		return nil
	}
	whole := s.Type().Params()[found.param]
	if align == 0 || align > s.Layout.Align(whole) || found.start < 0 || uint64(found.start)%align != 0 || uint64(found.start)+s.Layout.Size(t) > s.Layout.Size(whole) {
		return nil
	}
	found.end = found.start + int64(s.Layout.Size(t))
	return found
}

// onlyFilled follows an address within a local, whose offset may be known.
func onlyFilled(s *pass.Site, found *spill, address llvmir.Value, offset int64, known bool, seen map[uint32]bool) bool {
	const mostSteps = 1 << 12 // which bounds the recursion
	if seen[address.Number()] || len(seen) > mostSteps {
		return len(seen) <= mostSteps
	}
	seen[address.Number()] = true
	for _, user := range s.Users(address) {
		ok := false
		switch op := user.Opcode(); {
		case user.Replaced():
		case op == llvmir.Load:
			ok = true
		case op == llvmir.Compare:
			ok, found.passed = true, true
		case op == llvmir.Step:
			distance, constant := user.Offset(s.Layout)
			ok = onlyFilled(s, found, user.Result(), offset+distance, known && constant, seen)
		case op == llvmir.Phi, op == llvmir.Select:
			ok, found.passed = onlyFilled(s, found, user.Result(), 0, false, seen), true
		case op == llvmir.Store:
			ok = known && user.Arg(1).Number() != address.Number() && found.fill(s, user, offset)
		case op == llvmir.Call && strings.HasPrefix(user.CalleeName(), "llvm.lifetime."):
			ok, found.setup = true, append(found.setup, user)
		case op == llvmir.Call:
			// What it returns may be the same address.
			result := user.Type()
			ok = user.OnlyReadsThrough(address) && (len(result.Elems) == 0 && result.Kind != llvmir.PointerType || onlyFilled(s, found, user.Result(), 0, false, seen))
			found.passed = true
		}
		if !ok {
			return false
		}
	}
	return true
}

func (found *spill) fill(s *pass.Site, store llvmir.Inst, offset int64) bool {
	param, member, ok := argumentOf(s, store.Arg(1))
	start := int64(member) - offset
	if found.param < 0 {
		found.param, found.start = param, start
	}
	found.setup = append(found.setup, store)
	return ok && param == found.param && start == found.start
}
