package stubs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const source = `#![no_std]
#[repr(u8)] pub enum Shape { Point = 200, Line([f32; 2], Kind) }
#[repr(i16)] pub enum Kind { Low = -2, High }
pub struct Node { pub next: Option<&'static Node>, pub pair: (u8, u64), pub shapes: *const [Shape] }
#[unsafe(no_mangle)] pub extern "C" fn visit(node: Node, counts: &[core::sync::atomic::AtomicU32]) {}`

func bitcode(tb testing.TB) []byte {
	archive, err := ar.Parse(testenv.ReadFile(tb, testenv.CompileRust(tb, testenv.Crate{Type: "rlib", Source: source, Debug: true, Flags: []string{"-Awarnings"}}).Path))
	testenv.Check(tb, err)
	for name, offset := range archive.Symbols() {
		if member, err := archive.MemberAt(offset); err == nil && string(name) == "visit" {
			return member.Data
		}
	}
	tb.Fatal("the rlib does not define visit")
	return nil
}

// asKernels returns the C++ for each function of a module, as if it were a kernel.
func asKernels(data []byte) string {
	code, err := llvmir.Parse(data)
	if err != nil {
		return ""
	}
	var items []*item
	for i := range code.Globals {
		if d := code.Describe(i); d != nil {
			items = append(items, &item{kind: input.Kernel, symbol: "visit", namespace: "k", name: "visit", params: d.Params})
		}
	}
	types := newTypes(items)
	return string(writeSource(writeHeader(items, types), items, types, nil))
}

func TestTypesComeFromDebugInformation(t *testing.T) {
	text := asKernels(bitcode(t))
	for _, want := range []string{"Point = 200,", "Line = 201,", "Low = -2,", "::Node *next;", "::Shape> shapes;", "::ptxlink::slice<uint32_t> counts", "launch.shares"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func FuzzDamagedDebugInformation(f *testing.F) {
	sound, random := bitcode(f), rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		data := slices.Clone(sound)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text := asKernels(data); strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
			t.Errorf("a name has reached the source as it is:\n%s", text)
		}
	})
}
