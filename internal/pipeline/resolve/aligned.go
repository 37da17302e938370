package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/tools/rustc"
)

// checkAligned refuses Rust code in which the compiler may have copied an aligned instruction into
// branches, or a call that leads to one. A warp's threads must all run such an instruction at one place.
//
// Copies cannot be told from what the author wrote, but they always leave a branch whose sides lead to
// different calls. A function with no such branch is right however it was compiled. So is a kernel that
// branches on its parameters alone, as an unrolled loop does, since all its threads go one way. Any other
// needs a compiler that makes no copies.
func (c *checker) checkAligned() error {
	a := c.findAligned()
	if len(a.leadsTo) == 0 {
		return nil
	}
	// A generic or inline function is optimised first in the crate that defines it, which may have no code of its own.
	firstCopier := sync.OnceValue(func() int { return slices.IndexFunc(c.Modules, a.mayCopy) })
	var errs []error
	for _, d := range c.Live {
		if a.leadsTo[d] == "" || d.code == nil || d.Kind == input.Variable || rustVersion(d.Module) == 0 {
			continue
		}
		sites := a.sitesOf(d)
		if sites.pureAsm != "" {
			errs = append(errs, d.Refusal("rustc may have moved its "+sites.pureAsm+" into a branch, but all threads of a warp must run it together",
				"take pure out of the options of that asm!"))
			continue
		}
		name := cmp.Or(sites.pureIntrinsic, sites.divergent(d.code))
		if name == "" || sites.pureIntrinsic == "" && d.Kind == input.Kernel && d.code.BranchOnParams(sites.forks(d.code)) {
			continue
		}
		copier := d.Module
		if a.keepsCalls(d.Module) || d.Module.Bitcode.Has(d.Source, llvmir.NoRedZone) {
			if firstCopier() < 0 {
				continue
			}
			copier = c.Modules[firstCopier()]
		}
		e := d.Refusal("rustc may have copied its "+name+" into branches, but all threads of a warp must run one copy",
			"with cargo, set RUSTC_WRAPPER=ptxlink; without it, compile every crate with ptxlink rustc in place of rustc")
		e.Notes = append(e.Notes, "not compiled through ptxlink  "+copier.Short())
		errs = append(errs, e)
	}
	return diag.JoinFirst(errs...)
}

// An alignment says where a program has aligned instructions.
type alignment struct {
	*Graph
	// leadsTo names an aligned instruction for each definition that has one, or uses something that does.
	leadsTo map[*Definition]string
	// byPointer names one that a call through a pointer may lead to.
	byPointer string
	// inRustAssembly is set if an asm! has one.
	inRustAssembly bool
	// rustCallsMachineCode is set if it may, and so that code is worth reading.
	rustCallsMachineCode bool
}

func (g *Graph) findAligned() *alignment {
	a := &alignment{Graph: g, leadsTo: map[*Definition]string{}}
	if !slices.ContainsFunc(g.Linked, func(m *input.Module) bool { return m.Bitcode != nil }) {
		return a
	}
	isMachineCode := func(d *Definition) bool {
		return d.Kind == input.Function && d.Module != nil && d.Module.Machine != nil
	}
	a.rustCallsMachineCode = slices.ContainsFunc(g.Linked, func(m *input.Module) bool { return m.Machine != nil }) && slices.ContainsFunc(g.Live, func(d *Definition) bool {
		return d.code != nil && (d.code.CallsPointer || slices.ContainsFunc(d.Uses, isMachineCode)) && rustVersion(d.Module) != 0
	})
	var work []*Definition
	reach := func(d *Definition, name string) {
		if name != "" && a.leadsTo[d] == "" {
			a.leadsTo[d], work = name, append(work, d)
		}
	}
	for _, d := range g.Live {
		reach(d, a.ownInstruction(d))
	}
	if len(work) == 0 {
		return a
	}
	users := map[*Definition][]*Definition{}
	for _, d := range g.Live {
		for _, used := range d.Uses {
			users[used] = append(users[used], d)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		d := work[0]
		for _, user := range users[d] {
			reach(user, a.leadsTo[d])
		}
		if d.Taken && d.Kind == input.Function && a.byPointer == "" {
			a.byPointer = a.leadsTo[d]
			for _, caller := range g.Live {
				if caller.code != nil && caller.code.CallsPointer {
					reach(caller, a.byPointer)
				}
			}
		}
	}
	return a
}

// ownInstruction names an aligned instruction in d itself. Machine code is known by the PTX that came with it.
func (a *alignment) ownInstruction(d *Definition) string {
	switch {
	case d.Kind == input.Variable:
	case d.Module.Helper != nil:
		return alignedInPTX(device.Inlined(d.Name, a.Arch.SM))
	case d.Module.PTX != nil && d.Kind == input.Function:
		return alignedInPTX(d.Module.PTX.Symbols[d.Index].Text())
	case d.Module.Machine != nil && d.Kind == input.Function && a.rustCallsMachineCode:
		if s := d.Module.Machine.InPTX(d.Name); s != nil {
			return alignedInPTX(s.Text())
		}
	case d.code != nil:
		for _, text := range d.code.Assembly {
			if name := alignedInPTX(text); name != "" {
				a.inRustAssembly = a.inRustAssembly || rustVersion(d.Module) != 0 && hasAlignedAsm(d.code)
				return name
			}
		}
		for _, ref := range d.code.Globals {
			if name := alignedIntrinsic(d.Module.Symbols[ref.Global].Name); name != "" {
				return name
			}
		}
	}
	return ""
}

// hasAlignedAsm leaves out a ptx!, which to rustc is a call of a function by its name.
func hasAlignedAsm(code *llvmir.Definition) bool {
	for op, in := range code.Instructions() {
		if op != llvmir.Call {
			continue
		}
		if asm, ok := in.Asm(); ok && alignedInPTX(asm.Text) != "" {
			return true
		}
	}
	return false
}

// A block's barriers are aligned when they are spelt bar, and any other instruction when it says so.
var alignedOpcode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(bar(?:\.cta)?\.(?:sync|red|arrive))\b|\b([a-z]\w*)[\w.:]*\.aligned\b`)
})

func alignedInPTX(text string) string {
	if !strings.Contains(text, ".aligned") && !strings.Contains(text, "bar.") {
		return ""
	}
	if match := alignedOpcode().FindStringSubmatch(text); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// alignedIntrinsic leaves out the one for __syncthreads, which is compiled so that threads can meet from different copies.
func alignedIntrinsic(name string) string {
	rest, ok := strings.CutPrefix(name, "llvm.nvvm.")
	if !ok || strings.HasPrefix(rest, "barrier.cta.sync.") {
		return ""
	}
	opcode, _, _ := strings.Cut(rest, ".")
	if opcode == "mma" || opcode == "wmma" || strings.HasPrefix(rest, "barrier0.") || strings.Contains(rest, ".aligned") {
		return opcode
	}
	return ""
}

// A function's sites are where it runs an aligned instruction, or makes a call that leads to one.
type sites struct {
	// inBlock names an instruction for each basic block that has a site.
	inBlock map[int]string
	// LLVM runs a pure computation only where its result is used, so its copies may have left no trace.
	pureAsm, pureIntrinsic string
}

func (a *alignment) sitesOf(d *Definition) sites {
	s := sites{inBlock: map[int]string{}}
	for op, in := range d.code.Instructions() {
		if op != llvmir.Call {
			continue
		}
		name := a.byPointer
		if callee, direct := in.Callee(); direct {
			if name = alignedIntrinsic(in.CalleeName()); name == "mma" || name == "wmma" {
				s.pureIntrinsic = name
			}
			name = cmp.Or(name, a.leadsTo[d.StandIn(a.targets[Place{d.Module, callee}])])
		} else if asm, ok := in.Asm(); ok {
			if name = alignedInPTX(asm.Text); name != "" && in.IsPureAsm() {
				s.pureAsm = name
			}
		}
		if name != "" {
			s.inBlock[in.Block()] = name
		}
	}
	for in, asm := range d.code.NewAssembly() {
		if name := alignedInPTX(asm.Text); name != "" {
			s.inBlock[in.Block()] = name
		}
	}
	return s
}

// divergent names an instruction if, from the end of some block, the next site may be either of two.
func (s sites) divergent(code *llvmir.Definition) string {
	predecessors, next := code.Predecessors(), map[int]int{}
	for _, site := range slices.Sorted(maps.Keys(s.inBlock)) {
		for work := slices.Clone(predecessors[site]); len(work) > 0; work = work[1:] {
			block := work[0]
			other, seen := next[block]
			if seen && other != site {
				return s.inBlock[site]
			}
			if next[block] = site; !seen && s.inBlock[block] == "" {
				work = append(work, predecessors[block]...)
			}
		}
	}
	return ""
}

// forks returns the blocks from which more than one way leads on to a site. At any other, threads that part have no more to meet at.
func (s sites) forks(code *llvmir.Definition) map[int]bool {
	predecessors, seen, ways, forks := code.Predecessors(), map[int]bool{}, map[int]int{}, map[int]bool{}
	for work := slices.Collect(maps.Keys(s.inBlock)); len(work) > 0; work = work[1:] {
		if seen[work[0]] {
			continue
		}
		seen[work[0]] = true
		for _, from := range predecessors[work[0]] {
			ways[from]++
			forks[from], work = ways[from] > 1, append(work, from)
		}
	}
	return forks
}

// firstConvergentRust is the minor version from which rustc copies no call of a function by its name.
// It may still copy inline assembly, and calls through pointers.
const firstConvergentRust = 97

// mayCopy reports whether a module's compiler may have copied one of the program's sites.
func (a *alignment) mayCopy(m *input.Module) bool {
	return rustVersion(m) != 0 && !m.Bitcode.HasFlag(rustc.ModuleFlag) && !a.keepsCalls(m)
}

// keepsCalls reports whether a module's compiler needs no flags for this program.
func (a *alignment) keepsCalls(m *input.Module) bool {
	return rustVersion(m) >= firstConvergentRust && !a.inRustAssembly && a.byPointer == ""
}

// rustVersion returns the minor version of the Rust that compiled m, or 0 if another compiler did. It is 0 for
// the standard library too, which comes compiled. A nightly may lack what its release has, so it counts as the one before.
func rustVersion(m *input.Module) (minor int) {
	if m.Bitcode == nil || m.IsStandardLibrary() || strings.HasPrefix(filepath.Base(m.File), "librustc_std_workspace_") {
		return 0
	}
	for _, compiler := range m.Bitcode.Compilers() {
		if _, err := fmt.Sscanf(compiler, "rustc version 1.%d", &minor); err == nil {
			if strings.Contains(compiler, "-nightly") {
				minor--
			}
			break
		}
	}
	return minor
}
