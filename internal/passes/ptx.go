package passes

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// A Unit is the PTX that LLVM has made of a codegen unit, before or after its passes.
type Unit struct {
	Text []byte
	// Module is all but the code itself.
	pass.Module
}

// waits reports whether a function that calls another must wait for the link to be finished, since inlining may change it.
func waits(m *pass.Module, callee string) bool { return m.WholeProgram || m.IsWrapper(callee) }

// Emit parses a unit, and runs on it the passes of the stage Emitted. It runs those of
// the stage Final too on the functions that need not wait, so that no body is parsed twice.
func (s Set) Emit(u Unit) (*ptxir.Module, error) {
	m := &u.Module
	emitted, final := s.steps(m.Target, pass.Emitted), s.steps(m.Target, pass.Final)
	both := slices.Concat(emitted, final)
	for _, own := range emitted {
		if own.Text == nil {
			continue
		}
		if u.Text = own.Text(u.Text); s.dumpsAfter(own.pass) {
			s.dump("//", own.pass.Name, m.Name, u.Text)
		}
	}
	module, err := ptxir.Transform(u.Text, func(partial *ptxir.Module, f *ptxir.Symbol) error {
		if m.Module == nil && !m.WholeProgram {
			supply(partial, final, ptxir.Weak) // so that all units share one
		}
		m.Module, f.FromLLVM = partial, true
		if m.WholeProgram || slices.ContainsFunc(f.Body().Statements, func(in *ptxir.Statement) bool {
			call, isCall := in.Call()
			return isCall && waits(m, call.Callee.Symbol())
		}) {
			return s.onFunction(emitted, pass.Function{Symbol: f, Module: m})
		}
		return s.onFunction(both, pass.Function{Symbol: f, Module: m})
	})
	if err != nil {
		return nil, err
	}
	m.Module = module
	if err := s.onModule(emitted, m, func() {}); err != nil {
		return nil, err
	}
	if err := module.Commit(1); err != nil {
		return nil, err
	}
	recordHistory(m, true)
	return module, nil
}

// Restore parses a unit that Emit has returned before.
func Restore(u Unit) (_ *ptxir.Module, err error) {
	if u.Module.Module, err = ptxir.Parse(u.Text); err == nil {
		recordHistory(&u.Module, false)
	}
	return u.Module.Module, err
}

func recordHistory(m *pass.Module, fresh bool) {
	for _, f := range m.Symbols {
		f.FromLLVM, f.Fresh, f.Finished = true, fresh, !m.WholeProgram
		for name, called := range f.Uses() {
			f.Finished = f.Finished && (!called || !waits(m, name))
		}
	}
}

// Link runs the passes over a whole program, and commits their changes.
func (s Set) Link(m *pass.Module, relocatable bool) error {
	size := len(m.Symbols)
	tidy := func() {
		if len(m.Symbols) != size || m.HasChanges() {
			m.DropUnreached(m.Roots)
			size = len(m.Symbols)
		}
	}
	if err := s.onModule(s.steps(m.Target, pass.Linked), m, tidy); err != nil {
		return err
	}
	if err := s.finish(m); err != nil {
		return err
	}
	tidy()
	if relocatable {
		return s.Relocatable(m)
	}
	return m.Commit(m.Threads)
}

// Relocatable runs the passes over a module that nvlink is to link, and commits their changes.
func (s Set) Relocatable(m *pass.Module) error { return s.commitStage(pass.Relocatable, m, m.Index) }

// Complete runs the passes over a program that needs no later link, and commits their changes.
func (s Set) Complete(m *pass.Module) error { return s.commitStage(pass.Complete, m, func() {}) }

// Loadable runs the passes over PTX that a driver is to compile, and commits their changes.
func (s Set) Loadable(m *pass.Module) error { return s.commitStage(pass.Loadable, m, func() {}) }

func (s Set) commitStage(stage pass.Stage, m *pass.Module, tidy func()) error {
	if err := s.onModule(s.steps(m.Target, stage), m, tidy); err != nil {
		return err
	}
	return m.Commit(m.Threads)
}

// finish runs the passes of the stage Final on the functions that have waited.
func (s Set) finish(m *pass.Module) error {
	isWaiting := func(f *ptxir.Symbol) bool {
		return f.HasBody() && !f.Finished && !f.InAssembly && (f.FromLLVM || m.WholeProgram && !m.Debug)
	}
	if !slices.ContainsFunc(m.Symbols, isWaiting) {
		return nil
	}
	forLLVM := s.steps(m.Target, pass.Final)
	forOthers := slices.DeleteFunc(slices.Clone(forLLVM), func(own step) bool { return !own.AnyCompiler })
	supply(m.Module, forLLVM, ptxir.Private)
	return m.Each(m.Threads, isWaiting, func(f *ptxir.Symbol) error {
		if f.Finished = true; f.FromLLVM {
			return s.onFunction(forLLVM, pass.Function{Symbol: f, Module: m})
		}
		return s.onFunction(forOthers, pass.Function{Symbol: f, Module: m})
	})
}

// supply adds the functions that some steps may call, unless the module has them.
func supply(m *ptxir.Module, steps []step, linkage ptxir.Linkage) {
	for _, own := range steps {
		if own.Supply == nil {
			continue
		}
		if f := own.Supply(); m.Lookup(f.Name) == nil {
			f.Linkage, f.Finished = linkage, true
			m.Add(f)
		}
	}
}

func (s Set) onFunction(steps []step, f pass.Function) error {
	for _, own := range steps {
		if own.Function == nil {
			continue
		}
		if own.Function(f); s.dumpsAfter(own.pass) {
			s.dump("//", own.pass.Name, f.Name, []byte(f.Text()))
		}
		if s.options.VerifyEach {
			if err := f.Module.VerifyFunction(f.Symbol); err != nil {
				return fmt.Errorf("after the pass %s: %w", own.pass.Name, err)
			}
		}
	}
	return nil
}

func (s Set) onModule(steps []step, m *pass.Module, tidy func()) error {
	for _, own := range steps {
		if own.Module == nil {
			continue
		}
		own.Module(m)
		if tidy(); s.dumpsAfter(own.pass) {
			s.dump("//", own.pass.Name, m.Name, m.Bytes())
		}
		if s.options.VerifyEach {
			if err := m.Verify(m.Threads); err != nil {
				return fmt.Errorf("after the pass %s: %w", own.pass.Name, err)
			}
		}
	}
	return nil
}

// Explain turns the verifier's errors into one for users.
func Explain(err error) error {
	return &diag.Error{
		Message: "the link has made invalid PTX: " + diag.Flatten(err)[0].Error(),
		Help:    "this is a fault in ptxlink or in an input's PTX; for a bug report, --reproduce FILE.tar saves the link",
	}
}
