package repair

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// isIrregular reports whether a type has a member that LLVM may misprint.
func (w *Rewriter) isIrregular(t *llvmir.Type) bool {
	switch t.Kind {
	case llvmir.IntegerType:
		return !isUsualWidth(t.Bits) || t.Bits > 64
	case llvmir.FloatType:
		return t.Bits != 32 && t.Bits != 64
	case llvmir.VectorType:
		return true
	case llvmir.ArrayType, llvmir.StructType:
		irregular, known := w.irregular[t]
		if !known {
			irregular = slices.ContainsFunc(t.Elems, w.isIrregular)
			w.irregular[t] = irregular
		}
		return irregular
	default:
		return false
	}
}

// Declared returns the type with which to declare a variable that is defined
// elsewhere with type t.
func (w *Rewriter) Declared(t *llvmir.Type) *llvmir.Type {
	if w.isIrregular(t) {
		return llvmir.Bytes(w.layout.Size(t))
	}
	return t
}

// image returns a variable's first value, or nil after a refusal.
func (s *site) image() *llvmir.Image {
	image, err := s.Module().Image(s.Index(), s.layout)
	if err != nil {
		s.Refusal, s.Help = err.Error(), "set it from a kernel, or from the host"
		return nil
	}
	for _, p := range image.Pieces {
		if p.Bytes != nil {
			continue
		}
		switch g := &s.Module().Globals[p.Global]; {
		case s.isShared(p.Global):
			s.Refusal = "its first value holds an address in shared memory, which PTX cannot express"
			s.Help = "work that address out in a function; if clang made this table from a switch, compile with -fno-jump-tables"
		case g.Kind == llvmir.Function && p.Offset != 0:
			s.Refusal, s.Help = "its first value holds an address within a function, which PTX cannot express", "add the offset where it is used"
		}
	}
	return image
}

func flattenInitialiser(s *site) {
	g := s.global()
	if g.Kind != llvmir.Variable || s.HasImage() {
		return
	}
	flatten := s.Computed || s.isIrregular(s.typ())
	if flatten || slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool {
		return s.isShared(ref.Global) || s.Module().Globals[ref.Global].Kind == llvmir.Function && s.Stepped
	}) {
		if image := s.image(); image != nil {
			s.SetImage(image)
		}
	}
}

// breakCycle hides the cycle from LLVM behind another name. The optimiser must
// not see that name, since it would take it for another variable.
func breakCycle(s *site) {
	if s.global().Kind != llvmir.Variable || !slices.ContainsFunc(s.Globals, func(ref llvmir.Reference) bool { return s.Bound[ref.Global].ClosesCycle }) {
		return
	}
	image := s.image()
	if image == nil {
		return
	}
	for i, p := range image.Pieces {
		if p.Bytes == nil && s.Bound[p.Global].ClosesCycle {
			s.Variant(Forward, p.Global)
			image.Pieces[i].Variant = Forward
		}
	}
	image.Opaque = true
	s.SetImage(image)
}

// fillTables has a function write the whole of a table each time that it runs.
// All threads write the same, so it does not matter whose write a thread reads.
func fillTables(s *site) {
	for _, global := range slices.Sorted(maps.Keys(s.Bound)) {
		if !s.Bound[global].Table {
			continue
		}
		image, err := s.Module().Image(global, s.layout)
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
