package thunk

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// C++ passes __half2 and __nv_bfloat162 by address, since they have copy constructors, and returns one through
// an address that it passes first. Rust and C can only pass the four bytes themselves.

var address = ptxir.Param{Type: ptxir.B64, Size: 8, Align: 8}

// IsPair reports whether a parameter has the layout of a pair of 16-bit floats.
func IsPair(p ptxir.Param) bool { return p.Array && p.Size == 4 && p.Align == 4 }

// PassesPairsByAddress reports whether two signatures differ, and only in that the second has addresses for pairs.
func PassesPairsByAddress(byValue, byAddress ptxir.Signature) bool {
	if !byValue.IsInParamSpace() || !byAddress.IsInParamSpace() || byValue.Matches(byAddress) {
		return false
	}
	want := ptxir.Signature{Results: byValue.Results, Params: slices.Clone(byValue.Params)}
	if len(byAddress.Results) == 0 && len(want.Results) == 1 && IsPair(want.Results[0]) {
		want = ptxir.Signature{Params: slices.Insert(want.Params, 0, address)}
	}
	for i := range min(len(want.Params), len(byAddress.Params)) {
		if IsPair(want.Params[i]) && !IsPair(byAddress.Params[i]) {
			want.Params[i] = address
		}
	}
	return want.Matches(byAddress)
}

// LoadingPairs returns a function that takes pairs by address, and calls one that takes them by value.
func LoadingPairs(name string, byAddress ptxir.Signature, callee string, byValue ptxir.Signature) *ptxir.Symbol {
	t := New(name, byAddress)
	hidden := len(byAddress.Params) - len(byValue.Params)
	args, results := slices.Clone(t.args[hidden:]), t.results
	for i, p := range byValue.Params {
		if IsPair(p) && !IsPair(byAddress.Params[hidden+i]) {
			args[i] = []word{{0, ptxir.B32, t.Compute(ptxir.B32, "ld.b32", ptxir.At(args[i][0].register, 0))}}
		}
	}
	if hidden > 0 {
		results = t.words(byValue.Results)
	}
	t.call(callee, byValue, args, results)
	if hidden > 0 {
		t.Emit("st.b32", ptxir.At(t.args[0][0].register, 0), results[0][0].register)
	}
	return t.Return()
}

// StoringPairs returns a function that takes pairs by value, and calls one that takes them by address.
func StoringPairs(name string, byValue ptxir.Signature, callee string, byAddress ptxir.Signature) *ptxir.Symbol {
	t := New(name, byValue)
	temporary := func() []word {
		pair := ptxir.NewVariable(t.NewName("%pair"), ptxir.LocalSpace, ptxir.Param{Type: ".b8", Array: true, Size: 4, Align: 4})
		t.Add(ptxir.Declare(pair))
		return []word{{0, ptxir.B64, t.Compute(ptxir.B64, "cvta.local.u64", t.Compute(ptxir.B64, "mov.u64", pair.Operand()))}}
	}
	hidden := len(byAddress.Params) - len(byValue.Params)
	args, results := slices.Clone(t.args), t.results
	for i, p := range byValue.Params {
		if IsPair(p) && !IsPair(byAddress.Params[hidden+i]) {
			args[i] = temporary()
			t.Emit("st.b32", ptxir.At(args[i][0].register, 0), t.args[i][0].register)
		}
	}
	if hidden > 0 {
		args, results = slices.Insert(args, 0, temporary()), nil
	}
	t.call(callee, byAddress, args, results)
	if hidden > 0 {
		t.Emit("ld.b32", t.results[0][0].register, ptxir.At(args[0][0].register, 0))
	}
	return t.Return()
}
