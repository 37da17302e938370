package lower

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// TableInShared is needed since an initialiser cannot hold such an address, and rustc makes such a table of a match.
var TableInShared = &pass.Pass{
	Name: "table-in-shared", Kind: pass.Lower,
	Summary: "fills at run time a table of addresses in shared memory",
	Example: pass.Example{Before: "table = {&A, &B}", After: "table[0] = &A; …"},
	Steps:   []pass.Step{{Stage: pass.Binding, Definition: fillTables}},
}

// SharedTable is needed for the same reason: the optimiser makes such tables too.
var SharedTable = &pass.Pass{
	Name: "shared-table", Kind: pass.Lower,
	Summary: "keeps a switch over addresses in shared memory from becoming a table",
	Example: pass.Example{Before: "switch.table[i]", After: "switch i"},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Switch), Instruction: keepSwitch}},
}

// Cycle is needed since LLVM aborts on those.
var Cycle = &pass.Pass{
	Name: "cycle", Kind: pass.Lower,
	Summary: "declares ahead the variables whose initialisers lead back to themselves",
	Example: pass.Example{Before: "ring = {ring}", After: ".extern ring; ring = {ring}"},
	When:    pass.MakesPTX,
	Steps: []pass.Step{
		{Stage: pass.Binding, Definition: breakCycle},
		{Stage: pass.Emitted, Module: closeCycles},
	},
}

func keepSwitch(s *pass.Site, _ llvmir.Inst) {
	if slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool { return s.IsShared(ref.Global) }) {
		s.SetAttribute("no-jump-tables", "true")
	}
}

// breakCycle hides the cycle from LLVM behind another name. The optimiser must
// not see that name, since it would take it for another variable.
func breakCycle(s *pass.Site) {
	if s.Global().Kind != llvmir.Variable || !slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool { return s.Bound[ref.Global].ClosesCycle }) {
		return
	}
	image := s.Image()
	if image == nil {
		return
	}
	for i, p := range image.Pieces {
		if p.Bytes == nil && s.Bound[p.Global].ClosesCycle {
			s.Variant(pass.Forward, p.Global)
			image.Pieces[i].Variant = pass.Forward
		}
	}
	image.Opaque = true
	s.SetImage(image)
}

// fillTables has a function write the whole of a table each time that it runs.
// All threads write the same, so it does not matter whose write a thread reads.
func fillTables(s *pass.Site) {
	for _, global := range slices.Sorted(maps.Keys(s.Bound)) {
		if !s.Bound[global].Table {
			continue
		}
		image, err := s.Module().Image(global, s.Layout)
		switch {
		case err != nil:
			s.Refusal, s.Help = err.Error(), "work its addresses out in a function"
		case global == s.Index():
			s.SetImage(&llvmir.Image{Size: image.Size, Align: max(image.Align, 8), Unset: true})
		default:
			fill(s.Start(), llvmir.Address{Global: global, Space: s.Module().Globals[global].Space()}, image)
		}
	}
}

func fill(b llvmir.Builder, table llvmir.Address, image *llvmir.Image) {
	bytes, addresses := make([]byte, image.Size), map[uint64]llvmir.Address{}
	for _, p := range image.Pieces {
		if copy(bytes[p.At:], p.Bytes); p.Bytes == nil {
			addresses[p.At] = p.Address
		}
	}
	for at := uint64(0); at < image.Size; at++ {
		table.Offset = int64(at)
		if a, ok := addresses[at]; ok {
			b.Store(b.Address(table), b.Address(a), 1<<min(bits.TrailingZeros64(at), 3))
			at += 7
		} else {
			b.Store(b.Address(table), llvmir.Int(llvmir.Integer(8), int64(int8(bytes[at]))), 1)
		}
	}
}

// closeCycles gives the variables their own names again. The link then drops the declarations that stood for them.
func closeCycles(m *pass.Module) {
	if len(m.Forwards) > 0 {
		m.Rename(func(name string) string { return cmp.Or(m.Forwards[name], name) })
	}
}
