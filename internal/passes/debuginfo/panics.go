package debuginfo

import (
	"hash/fnv"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// PanicKernel is needed since a function cannot ask which kernel it runs in. A panic in a kernel's own body
// passes the name's hash, at no cost. For one in a function, the kernel leaves the hash in a table, under its %gridid.
var PanicKernel = &pass.Pass{
	Name: "panic-kernel", Kind: pass.DebugInfo,
	Summary: "tells the report of a panic which kernel is running",
	Example: pass.Example{Before: "report(…, 0)", After: "report(…, HASH)"},
	Steps: []pass.Step{
		{Stage: pass.Emitted, Function: passKernel},
		{Stage: pass.Linked, Module: noteKernels},
	},
}

// The table, as library/panic.ll has it.
const tableOffset, tableEntries = 16, 128

// hashOf is the launcher's too: 32-bit FNV-1a, made odd so that it is never 0.
func hashOf(kernel *ptxir.Symbol) ptxir.Operand {
	hash := fnv.New32a()
	hash.Write([]byte(kernel.Name))
	return ptxir.Int(int64(hash.Sum32() | 1))
}

func passKernel(f pass.Function) {
	if f.Kind != ptxir.Kernel {
		return
	}
	body := f.Body()
	stores := map[*ptxir.Local]*ptxir.Statement{}
	for _, in := range body.Statements {
		if in.Is("st") && in.Op.Space == ptxir.ParamSpace {
			stores[in.Operands[0].Local] = in
		} else if call, ok := in.Call(); ok && helper.IsPanicSite(call.Callee.Symbol()) && len(call.Args) == 4 {
			if store := stores[call.Args[3].Local]; store != nil {
				store.Operands[1] = hashOf(f.Symbol)
				body.Touch()
			}
		}
	}
}

func noteKernels(m *pass.Module) {
	if m.Lookup(device.PanicState) == nil {
		return
	}
	panics := mayPanic(m.Module)
	mayReturn := map[string]bool{}
	needsNote := func(name string) bool { return panics[name] && name != device.PanicState && !helper.IsPanicSite(name) }
	kernels := map[*ptxir.Symbol]bool{}
	for _, s := range m.Symbols {
		if s.Kind != ptxir.Kernel || !s.FromLLVM || !s.HasBody() || !panics[s.Name] || !s.CallsIndirectly() && !slices.ContainsFunc(s.Refs, needsNote) {
			continue
		}
		kernels[s] = true
		for _, name := range s.Refs {
			if _, known := mayReturn[name]; !known && needsNote(name) {
				// A debug build has many callees, and no need to be fast.
				callee := m.Lookup(name)
				mayReturn[name] = m.Debug || !callee.HasBody() || slices.ContainsFunc(callee.Body().Statements, isReturn)
			}
		}
	}
	_ = m.Each(m.Threads, func(s *ptxir.Symbol) bool { return kernels[s] }, func(kernel *ptxir.Symbol) error {
		if kernel.CallsIndirectly() || slices.ContainsFunc(kernel.Refs, func(name string) bool { return mayReturn[name] }) {
			noteAtEntry(kernel)
			return nil
		}
		kernel.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
			if call, ok := in.Call(); ok && needsNote(call.Callee.Symbol()) {
				note(w, kernel)
				w.Add(in)
			}
		})
		return nil
	})
}

func isReturn(in *ptxir.Statement) bool { return in.Kind == ptxir.Instruction && in.Op.Name == "ret" }

// mayPanic returns the names of the symbols that can reach the report.
func mayPanic(m *ptxir.Module) map[string]bool {
	users := map[string][]string{}
	work := []string{device.PanicState}
	for _, s := range m.Symbols {
		for _, name := range s.Refs {
			users[name] = append(users[name], s.Name)
		}
		if s.CallsIndirectly() {
			work = append(work, s.Name)
		}
	}
	found := map[string]bool{}
	for ; len(work) > 0; work = work[1:] {
		if name := work[0]; !found[name] {
			found[name], work = true, append(work, users[name]...)
		}
	}
	return found
}

// noteAtEntry leaves the store to the grid's first thread, which starts long before a report gets as far as the table.
func noteAtEntry(kernel *ptxir.Symbol) {
	w := &ptxir.Builder{Body: kernel.Body()}
	position := ptxir.Int(0)
	for _, register := range []string{"%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z"} {
		position = w.Compute(ptxir.B32, "or.b32", w.Compute(ptxir.B32, "mov.u32", ptxir.SpecialNamed(register)), position)
	}
	noted := w.NewLabel("noted")
	w.EmitIf(w.Compute(ptxir.Pred, "setp.ne.u32", position, ptxir.Int(0)), "bra", noted.Operand())
	note(w, kernel)
	w.Add(ptxir.Declare(noted))
	w.AtEntry(w.Code)
}

// note stores the hash, below the low half of the launch's number.
func note(w *ptxir.Builder, kernel *ptxir.Symbol) {
	launch := w.Compute(ptxir.B64, "mov.u64", ptxir.SpecialNamed("%gridid"))
	entry := w.Compute(ptxir.B64, "or.b64", w.Compute(ptxir.B64, "shl.b64", launch, ptxir.Int(32)), hashOf(kernel))
	state := w.Compute(ptxir.B64, "mov.u64", ptxir.SymbolNamed(device.PanicState))
	place := w.Compute(ptxir.B64, "mad.lo.u64", w.Compute(ptxir.B64, "and.b64", launch, ptxir.Int(tableEntries-1)), ptxir.Int(8), state)
	w.Emit("st.volatile.global.u64", ptxir.At(place, tableOffset), entry)
}
