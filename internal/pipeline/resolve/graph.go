package resolve

import (
	"bytes"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Graph is a program for one architecture: its definitions, and what each uses.
type Graph struct {
	// Workspaces are the folders in which the roots were compiled, if debug information tells. They
	// hold the user's own source, since cargo compiles each crate from outside a workspace in another.
	Workspaces map[string]bool
	Arch       target.Arch
	// Modules are all that took part. Linked are those with a live definition, in the order reached.
	Modules, Linked []*input.Module
	// Live is all that the roots reach, in the order reached, and Externs what that uses and nothing defines.
	Live, Externs []*Definition
	// SharedZeros are the variables in shared memory that start as zeros.
	SharedZeros []*Definition
	// Runtime is cudadevrt, if it may be needed.
	Runtime *input.Module

	// Assembly is the text of all module-level assembly, and InAssembly the names in it.
	Assembly   string
	InAssembly map[string]bool
	DebugInfo  llvmir.Debug
	// Indivisible is set if a declaration and its definition must meet in LLVM.
	Indivisible bool
	// HasOptNone is set if a live function refuses to be optimised.
	HasOptNone bool
	// Flushes is set if float controls flush denormals anywhere.
	Flushes bool
	// Whole is nil unless separately compiled files are to be made one.
	Whole *WholeProgram
	// Unlisted is set if some module's symbols are unknown, so that only nvlink can tell what is used.
	Unlisted bool
	// Unlaunched are the kernels that nothing launches.
	Unlaunched Unlaunched

	table        symbolTable
	isLinked     map[*input.Module]bool
	externs      map[string]*Definition
	targets      map[Place]*Definition
	replacements map[string]*Definition
	advisor      *advisor
}

// Bound returns what a symbol in use stands for. It is nil for an intrinsic that
// LLVM compiles, and for a weak reference that nothing defines.
func (g *Graph) Bound(at Place) *Definition { return g.targets[at] }

// Replacement returns the function that stands in for an intrinsic or a pass's need, or nil.
func (g *Graph) Replacement(name string) *Definition { return g.replacements[name] }

// Definer returns the module whose definition of an external name wins, or nil.
func (g *Graph) Definer(name string) *input.Module { return g.table.winners[name].Module }

// Winner returns the place of that definition.
func (g *Graph) Winner(name string) (Place, bool) {
	at, ok := g.table.winners[name]
	return at, ok
}

// IsLinked reports whether a module has a live definition.
func (g *Graph) IsLinked(m *input.Module) bool { return g.isLinked[m] }

// ReportUndefined returns an error for each of some externs, with its likely cause, unless they are allowed.
func (g *Graph) ReportUndefined(missing []*Definition) error {
	return g.advisor.reportUndefined(missing)
}

// ReportUndefinedInLTO returns the error for a name that nvlink has found missing.
func (g *Graph) ReportUndefinedInLTO(name string) error { return g.advisor.reportUndefinedInLTO(name) }

// takeBodies moves the code out of the definitions, and leaves their traits.
func (g *Graph) takeBodies() Bodies {
	bodies := make(Bodies, len(g.Live))
	g.Workspaces = map[string]bool{}
	for _, d := range g.Live {
		if d.Root && d.code != nil {
			file, folder := d.code.SourceFile()
			if folder != "" {
				g.Workspaces[folder] = true
			}
			if file.IsUnder(map[string]bool{"": true}) { // as --remap-path-prefix=FOLDER= leaves it
				g.Workspaces[""] = true
			}
		}
	}
	for _, d := range g.Live {
		if d.code != nil {
			d.Traits = g.traitsOf(d)
			g.HasOptNone = g.HasOptNone || d.Kind != input.Variable && d.Module.Bitcode.Has(d.Source, llvmir.OptimizeNone)
			bodies[d], d.code = d.code, nil
		}
	}
	return bodies
}

func (g *Graph) traitsOf(d *Definition) Traits {
	code, m := d.code, d.Module.Bitcode
	t := Traits{
		Size: code.Size, CallsPointer: code.CallsPointer, IndexedLocals: code.IndexedLocals, BranchesOnPhi: code.BranchesOnPhi, MustInline: code.InlineForced(),
		Optimised: code.TailCalls && m.FromRust(), NoInline: m.Has(d.Source, llvmir.NoInline), Constant: d.Global().Constant,
		Loops: code.Loops(), Cold: m.Has(d.Source, llvmir.Cold),
	}
	if d.Kind == input.Function {
		params := m.TypeOf(d.Source).Params()
		t.OnlyFloats = len(params) > 0 && !slices.ContainsFunc(params, func(p *llvmir.Type) bool { return p.Kind != llvmir.FloatType })
	}
	const bulky = 1 << 20 // bytes
	t.Bulk = d.Kind == input.Variable && len(code.Globals) == 0 && d.Space() <= llvmir.GlobalMemory && !code.Undefined() && !code.Zeroed() &&
		!d.IsList() && m.Layout().Size(d.VariableType()) >= bulky
	file, _ := code.SourceFile()
	t.InWorkspace, t.IsLocation = file.IsUnder(g.Workspaces), isLocation(d)
	for _, ref := range code.Globals {
		t.Reflects = t.Reflects || Reflects(d.Module.Symbols[ref.Global].Name)
		callee := g.targets[Place{d.Module, ref.Global}]
		if ref.WithConstant && callee != nil {
			t.PassesConstantTo = append(t.PassesConstantTo, d.StandIn(callee))
		}
		if ref.Sites > 1 && callee != nil {
			if t.Sites == nil {
				t.Sites = map[*Definition]int{}
			}
			t.Sites[d.StandIn(callee)] = ref.Sites
		}
	}
	return t
}

// isLocation reports whether d is a constant that holds the name of a Rust source file, its length, a line and a column.
func isLocation(d *Definition) bool {
	const size = 24
	m := d.Module.Bitcode
	if d.Kind != input.Variable || !d.Global().Constant || len(d.code.Globals) != 1 || !m.FromRust() || m.Layout().Size(d.VariableType()) != size {
		return false
	}
	const longestPath = 4096
	file := d.code.Globals[0].Global
	if g := &m.Globals[file]; g.Kind != llvmir.Variable || !g.Defined || m.Layout().Size(m.TypeOf(file)) > longestPath {
		return false
	}
	name, err := m.Image(file, m.Layout())
	return err == nil && len(name.Pieces) == 1 && bytes.HasSuffix(bytes.TrimRight(name.Pieces[0].Bytes, "\x00"), []byte(".rs"))
}

// Losers returns the names that m defines and another module's definition stands for.
func (g *Graph) Losers(m *input.Module) (names []string) {
	for i, s := range m.Symbols {
		if at := (Place{m, i}); s.Binding >= input.Weak && g.table.winner(at) != at {
			names = append(names, s.Name)
		}
	}
	return names
}

// MachineModules returns the modules to hand to nvlink. It picks among weak
// definitions itself, and drops the functions that nothing reaches.
func (g *Graph) MachineModules() []*input.Module {
	return slices.DeleteFunc(slices.Clone(g.Modules), func(m *input.Module) bool {
		// LTO IR may call anything, and cudadevrt is linked in case it does.
		return m.Machine == nil || m.Lazy && !g.isLinked[m] && (!g.Unlisted || m != g.Runtime)
	})
}

// UsedByMachineCode returns the names in the PTX that nvlink must be able to see.
func (g *Graph) UsedByMachineCode() (names []string) {
	for _, user := range g.Live {
		if user.Module.Machine == nil {
			continue
		}
		for _, d := range user.Uses {
			if d.Module != nil && d.Module.Machine == nil {
				names = append(names, d.Output)
			}
		}
	}
	return names
}

// ByOutput returns the definition that has a name in the output. For one that
// LLVM made, it has only that name.
func (g *Graph) ByOutput(name string) *Definition {
	if i := slices.IndexFunc(g.Live, func(d *Definition) bool { return d.Output == name }); i >= 0 {
		return g.Live[i]
	}
	return &Definition{Name: name}
}

// Missing returns the externs that nothing will define.
func (g *Graph) Missing() []*Definition {
	return slices.DeleteFunc(slices.Clone(g.Externs), func(d *Definition) bool { return d.Supplied || g.Unlisted })
}

// Kernels returns the names of the live kernels, sorted.
func (g *Graph) Kernels() (names []string) {
	for _, d := range g.Live {
		if d.Kind == input.Kernel {
			names = append(names, d.Output)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
