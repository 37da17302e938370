package optimize

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
)

// WgmmaPanics is needed since ptxas waits for every wgmma of a kernel that can call the driver, as a panic does
// to print (C7510), or that can trap while one is in flight (C7518). So such a kernel gets the report of a
// panic inline and without the printing, and stops with brkpt, which is the same machine instruction as trap.
var WgmmaPanics = &pass.Pass{
	Name: "wgmma-panics", Kind: pass.Optimize,
	Summary: "keeps panics and traps from serialising a kernel's wgmma",
	Example: pass.Example{Before: "call report; trap", After: "st …; brkpt"},
	When:    func(t pass.Target) bool { return t.SM == 90 && pass.Optimises(t) },
	Steps:   []pass.Step{{Stage: pass.Linked, Module: spareWgmma}},
}

const printAssertion = "__assertfail"

func spareWgmma(m *pass.Module) {
	if !strings.HasSuffix(m.Module.Target, "a") {
		return
	}
	kernels := slices.DeleteFunc(slices.Clone(m.Symbols), func(s *ptxir.Symbol) bool {
		return s.Kind != ptxir.Kernel || !s.FromLLVM || !s.HasBody() || !strings.Contains(s.Text(), "wgmma.mma_async")
	})
	q := quieter{Module: m.Module, claim: m.NewNames(), names: map[string]string{}, inlined: map[string]bool{}}
	for _, kernel := range kernels {
		if q.callsOnlyToPrint(kernel) {
			q.redirect(kernel)
		}
	}
	m.Index()
	inline.Calls(m.Module, func(s *ptxir.Symbol) bool { return q.inlined[s.Name] }, m.Threads)
	for _, kernel := range kernels {
		stopWithoutExit(kernel.Body())
	}
}

// A quieter copies the functions that may panic or never return, and leaves out the printing.
type quieter struct {
	*ptxir.Module
	claim   func(string) string
	names   map[string]string // what to call in place of each function
	inlined map[string]bool   // the copies that never return
}

// callsOnlyToPrint reports false if ptxas would serialise the kernel in any case.
func (q *quieter) callsOnlyToPrint(kernel *ptxir.Symbol) bool {
	for s := range q.Reach(map[*ptxir.Symbol]bool{}, reportsPanic, kernel) {
		if s.CallsIndirectly() || s.Kind == ptxir.Function && !s.Defined {
			return false
		}
	}
	return true
}

func reportsPanic(s *ptxir.Symbol) bool { return strings.HasPrefix(s.Name, device.ReportPanic) }

func (q *quieter) redirect(s *ptxir.Symbol) {
	refs := slices.Clone(s.Refs)
	for _, name := range refs {
		q.quieten(q.Lookup(name))
	}
	s.Redirect(func(name string, called bool) string {
		if quiet := q.names[name]; quiet != "" && called {
			return quiet
		}
		return name
	})
}

func (q *quieter) quieten(f *ptxir.Symbol) {
	if _, done := q.names[f.Name]; done || f.Kind != ptxir.Function || !f.HasBody() {
		return
	}
	returns := slices.ContainsFunc(f.Body().Statements, func(in *ptxir.Statement) bool { return isInstruction(in, "ret") })
	if q.names[f.Name] = ""; returns && !slices.ContainsFunc(slices.Collect(q.Reach(map[*ptxir.Symbol]bool{}, nil, f)), reportsPanic) {
		return
	}
	for _, shared := range f.HoistStatics(q.claim) {
		q.Add(shared)
	}
	quiet := f.Copy(q.claim(f.Name + "$quiet"))
	quiet.Linkage, quiet.Original, q.names[f.Name] = ptxir.Private, f.Name, quiet.Name
	q.Add(quiet)
	q.redirect(quiet)
	body := quiet.Body()
	if reportsPanic(f) {
		body.Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
			if call, ok := in.Call(); ok && call.Callee.Symbol() == printAssertion {
				w.Emit("trap")
			}
		})
		body.Set(slices.DeleteFunc(slices.Clone(body.Statements), func(in *ptxir.Statement) bool {
			return in.Is("st") && in.Op.Space == ptxir.ParamSpace || in.Kind == ptxir.Declaration && in.Local.Space == ptxir.ParamSpace
		}))
	}
	q.inlined[quiet.Name] = !returns
}

// isInstruction is true within assembly too.
func isInstruction(in *ptxir.Statement, name string) bool {
	return in.Kind == ptxir.Instruction && in.Op.Name == name
}

// stopWithoutExit turns each trap into a brkpt that repeats for ever, so that ptxas sees no way out of the kernel there.
func stopWithoutExit(b *ptxir.Body) {
	w := &ptxir.Builder{Body: b}
	for _, in := range b.Statements {
		if !isInstruction(in, "trap") {
			w.Add(in)
			continue
		}
		again := w.NewLabel("stop")
		stop := []*ptxir.Statement{ptxir.Declare(again), ptxir.NewInstruction("brkpt"), ptxir.NewInstruction("bra", again.Operand())}
		stop[1].Guard, stop[2].Guard = in.Guard, in.Clone().Guard
		for _, own := range stop {
			own.Assembly = in.Assembly
		}
		w.Add(stop...)
	}
	b.Set(w.Code)
}
