package resolve

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// addBuiltin puts compiler_builtins' definition of name, if it has one, in the symbol table.
func (r *resolver) addBuiltin(name string) error {
	if r.set.Builtins == nil {
		return nil
	}
	m, err := r.set.Builtins.Defining(name)
	if m != nil && !slices.Contains(r.addedBuiltins, m) {
		r.addedBuiltins = append(r.addedBuiltins, m)
		r.table.add(m)
	}
	return err
}

// lookUp returns the definition that wins for an external name.
func (r *resolver) lookUp(name string) (at Place, ok bool, err error) {
	if at, ok = r.table.winners[name]; !ok {
		err = r.addBuiltin(name)
		at, ok = r.table.winners[name]
	}
	return at, ok, err
}

func (r *resolver) use(ref reference) error {
	at := Place{ref.from.Module, ref.index}
	target, ok := r.targets[at]
	if !ok {
		if s := at.Symbol(); s.Binding == input.WeakUndefined && !r.willLink(s.Name) {
			r.optional = append(r.optional, ref)
			return nil
		}
		var err error
		if target, err = r.bind(at, ref.from); err != nil {
			return err
		}
		r.targets[at] = target
	}
	if target == nil {
		return nil
	}
	switch user := ref.from; {
	case user.code == nil || target.Module == nil:
	case target.Kind == input.Variable && target.Marker() != nil && target.Space() == llvmir.SharedMemory:
		user.bind(ref.index, Bound{Shared: true})
	case target.isMarkedKernel() && !user.IsList():
		// To the program it is a function like any other, which may be called through a pointer.
		target.IsCopy = true
		target = r.bodyOf(target, user)
		target.Body, r.targets[at] = target, target
		fallthrough
	case target.Body == target:
		user.bindOwnCalls(ref.index)
	case target.Kind == input.Kernel && target.Module.Bitcode != nil:
		for range user.callsOf(ref.index) {
			user.bind(ref.index, Bound{Kernel: true})
			user.link(r.bodyOf(target, user), reference{called: true})
			ref.called = false
			break
		}
	}
	ref.from.link(target, ref)
	return nil
}

// bindOwnCalls sends a kernel's calls of itself to its body. They alone do not go by name.
func (d *Definition) bindOwnCalls(global int) {
	if d.Kind == input.Kernel && d.Source == global {
		d.bind(global, Bound{Kernel: true})
	}
}

// willLink reports whether name is defined by a module that is linked in any case.
func (r *resolver) willLink(name string) bool {
	at, ok := r.table.winners[name]
	return ok && (!at.Module.Lazy || r.isLinked[at.Module])
}

// bind returns what a symbol stands for. It is nil for an intrinsic that LLVM compiles.
func (r *resolver) bind(at Place, from *Definition) (*Definition, error) {
	s := at.Symbol()
	switch code := at.Module.Bitcode; {
	case s.Binding == input.Local:
		return r.reach(at, from), nil
	case code != nil && code.Globals[at.Index].Intrinsic():
		return r.replacement(s.Name, from)
	case at.Module.Helper != nil:
		return r.maths(s.Name, from)
	}
	// Only a function can come from a maths library, whatever a variable is called.
	if winner, ok := r.table.winners[s.Name]; s.Kind != input.Variable && (!ok || winner.Module.IsBuiltins()) {
		if d, err := r.fromLibraries(s.Name, from); d != nil || err != nil {
			return d, err
		}
	}
	winner, ok, err := r.lookUp(s.Name)
	switch {
	case err != nil:
		return nil, err
	case !ok || winner.Module.IsBuiltins() && (s.Kind == input.Variable) != (winner.Symbol().Kind == input.Variable):
		return r.undefined(at, from), nil
	case from.Module.IsIR():
		return r.reach(winner, from), nil
	}
	return r.reachByName(winner, from), nil
}

// undefined returns the extern for a declaration that nothing defines.
func (r *resolver) undefined(at Place, from *Definition) *Definition {
	s := at.Symbol()
	name := s.Name
	if name == "" && at.isDynamicShared() {
		name = "__dynamic_shared" // rustc leaves it unnamed, and all of them are at one address
	}
	d := r.extern(name, from)
	if d.declared.Module == nil {
		d.declared, d.Kind = at, s.Kind
	}
	if code := at.Module.Bitcode; code != nil {
		d.Supplied, d.Align = d.Supplied || at.isDynamicShared(), max(d.Align, code.Globals[at.Index].Align())
	}
	return d
}

func (r *resolver) extern(name string, from *Definition) *Definition {
	d, ok := r.externs[name]
	if !ok {
		d = &Definition{Name: name, Parent: from, Number: len(r.Externs), Supplied: IsSupplied(name) || r.InAssembly[name]}
		r.externs[name] = d
		r.Externs = append(r.Externs, d)
	}
	return d
}
