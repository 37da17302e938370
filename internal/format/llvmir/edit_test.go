package llvmir_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func everything(t *testing.T) *llvmir.Module {
	return parse(t, withoutNames(t, "testdata", "everything.bc"))
}

// copyEverywhere adds a value before each instruction, which moves every later one.
func copyEverywhere(d *llvmir.Definition) {
	for op, in := range d.Instructions() {
		if op != llvmir.Phi && op != llvmir.DebugRecord {
			in.Before().Copy(llvmir.Int(llvmir.Integer(23), 5))
		}
	}
}

func TestAddedInstructionsLeaveTheRestAsItWas(t *testing.T) {
	for _, debug := range []llvmir.Debug{llvmir.NoDebug, llvmir.FullDebug} {
		plain, err := extract(everything(t), llvmir.Extract{Debug: debug}, nil)
		testenv.Check(t, err)
		edited, err := extract(everything(t), llvmir.Extract{Debug: debug}, copyEverywhere)
		testenv.Check(t, err)
		checkText(t, disassemble(t, edited), "freeze i23 5")
		got, want := bodies(disassemble(t, edited, "-passes=dce")), bodies(disassemble(t, plain, "-passes=dce"))
		for name, body := range want {
			if got[name] != body {
				t.Errorf("debug level %d: without what was added, %s is\n%s\nwant\n%s", debug, name, got[name], body)
			}
		}
	}
}

func TestAForkKeepsItsEditsToItself(t *testing.T) {
	m := everything(t)
	original, err := m.Read(slices.IndexFunc(m.Globals, func(g llvmir.Global) bool { return g.Name == "leaf" }), false, copyEverywhere)
	testenv.Check(t, err)
	write := func(d *llvmir.Definition) string {
		data, err := m.Extract(&llvmir.Extract{Triple: m.Triple, DataLayout: m.DataLayout, Bind: asItIs(m), Define: []*llvmir.Definition{d}})
		testenv.Check(t, err)
		return string(data)
	}
	before, edited, sibling := write(original), original.Fork(), original.Fork()
	copyEverywhere(edited)
	if write(edited) == before {
		t.Error("the fork lacks its own edits")
	}
	if write(original) != before || write(sibling) != before {
		t.Error("a fork's edits show in the original or in another fork, or a fork lacks the original's")
	}
}

func TestAtomicsCanBeRelaxedAndFenced(t *testing.T) {
	data, err := extract(everything(t), llvmir.Extract{}, func(d *llvmir.Definition) {
		for op, in := range d.Instructions() {
			if op == llvmir.AtomicUpdate || op == llvmir.CompareExchange || op == llvmir.AtomicLoad || op == llvmir.AtomicStore {
				orderings, scope := in.Orderings()
				in.Relax()
				in.After().Fence(orderings[0], scope)
			}
		}
	}, "control")
	testenv.Check(t, err)
	checkText(t, disassemble(t, data),
		`atomicrmw add ptr @count, i64 1 monotonic, align 8 fence acq_rel`, `cmpxchg [^=]* monotonic monotonic, align 8 fence`,
		`load atomic i64, ptr @count monotonic, align 8 fence acquire store atomic [^=]* monotonic, align 8 fence seq_cst`)
}

func TestASignatureCanChange(t *testing.T) {
	data, err := extract(everything(t), llvmir.Extract{Debug: llvmir.FullDebug}, func(d *llvmir.Definition) {
		d.SetParams([]*llvmir.Type{llvmir.Integer(64)}, func(b llvmir.Builder, given llvmir.Value, expected *llvmir.Type) llvmir.Value {
			return b.Cast(llvmir.Truncate, given, expected)
		})
	}, "leaf")
	testenv.Check(t, err)
	checkText(t, disassemble(t, data), `@leaf\(i64 %0\)[^{]*\{ %2 = trunc i64 %0 to i32 .*i32 %2`)
}

func TestAVariableCanMove(t *testing.T) {
	m := everything(t)
	data, err := extract(m, llvmir.Extract{Bind: func(i int) llvmir.Binding {
		binding := asItIs(m)(i)
		if binding.Name == "count" {
			binding.Space = llvmir.ConstantMemory
		}
		return binding
	}}, nil, "control", "count")
	testenv.Check(t, err)
	checkText(t, disassemble(t, data), `@count = [^=]*addrspace\(4\) global`, `atomicrmw add ptr addrspacecast \(ptr addrspace\(4\) @count to ptr\)`)
}

func TestImagesHoldTheBytesOfMemory(t *testing.T) {
	m := parse(t, testenv.ReadFile(t, "testdata", "values.bc"))
	for i, g := range m.Globals {
		_, want, ok := strings.Cut(g.Name, ".")
		if !ok {
			continue
		}
		image, err := m.Image(i, m.Layout())
		testenv.Check(t, err)
		got := make([]byte, image.Size)
		for _, p := range image.Pieces {
			copy(got[p.At:], p.Bytes)
		}
		if hex.EncodeToString(got) != want {
			t.Errorf("%s holds %x", g.Name, got)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, name := range []string{"everything.bc", "rewrites.bc", "values.bc"} {
		for debug := range llvmir.FullDebug + 1 {
			f.Add(testenv.ReadFile(f, "testdata", name), uint8(debug))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, debug uint8) {
		m, err := llvmir.Parse(data)
		if err != nil {
			return
		}
		m.Target()
		_ = m.CheckLayout("e-i64:64")
		for i := range m.Globals {
			_ = m.Passed(i).String()
			m.HasDebugInfo(i)
			m.Aliasee(i)
		}
		out, err := extract(m, llvmir.Extract{Debug: llvmir.Debug(debug % 3)}, func(d *llvmir.Definition) {
			divertPanics(d)
			copyEverywhere(d)
			if image, err := m.Image(d.Index(), m.Layout()); err == nil && !slices.ContainsFunc(image.Pieces, func(p llvmir.Piece) bool { return len(p.Bytes) > 1<<20 }) {
				d.SetImage(image)
			}
		})
		if err != nil {
			return
		}
		if _, err := llvmir.Parse(out); err != nil {
			t.Fatalf("an extract does not parse: %v", err)
		}
	})
}
