package ptxir

import (
	"slices"
	"testing"
)

func TestInitialiser(t *testing.T) {
	for declaration, want := range map[string][]Datum{
		".global .u32 x;":                          nil,
		".global .s16 x = -2;":                     {{Size: 2, Value: 1<<64 - 2}},
		".const .f32 x[] = {0f7FC00001, -1.5, 2};": {{Size: 4, Value: 0x7fc00001}, {Offset: 4, Size: 4, Value: 0xbfc00000}, {Offset: 8, Size: 4, Value: 0x40000000}},
		".global .u8 x[2][3] = {{1}, {2, 3}};":     {{Size: 1, Value: 1}, {Offset: 3, Size: 1, Value: 2}, {Offset: 4, Size: 1, Value: 3}},
		".global .v2 .u16 x[2] = {{1}, {2}};":      {{Size: 2, Value: 1}, {Offset: 4, Size: 2, Value: 2}},
		".global .u64 x[2] = {f, generic(y)+-2};":  {{Size: 8, Symbol: "f"}, {Offset: 8, Size: 8, Symbol: "y", Generic: true, Value: 1<<64 - 2}},
		".global .u8 x[1] = {0xFF00(y+4)};":        {{Size: 1, Symbol: "y", Value: 4, Mask: 0xff00}},
	} {
		if got, err := NewVariableSymbol(Private, declaration).Initialiser(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s\ngot %+v, %v\nwant %+v", declaration, got, err, want)
		}
	}
	for _, declaration := range []string{".global .u8 x[1] = {1, 2};", ".global .u8 x[1] = 1;", ".global .u8 x = {1};", ".global .u32 x = 0fZZ;"} {
		if got, err := NewVariableSymbol(Private, declaration).Initialiser(); err == nil {
			t.Errorf("%s gave %+v", declaration, got)
		}
	}
	if got := (Datum{Value: 4, Mask: 0xff00}).Bits(0x1234fe); got != 0x35 {
		t.Errorf("the second byte of a sum is %#x", got)
	}
}

func TestNegativeNumbersAreNotExpressions(t *testing.T) {
	operands := parseSymbol(".func f() { .reg .b64 a; st.b64 [a+-8], -1; }").Body().Statements[1].Operands
	if a, b := operands[0], operands[1]; a.Kind != Address || a.Value != -8 || b.Kind != Integer || b.Value != -1 {
		t.Errorf("got %+v", operands)
	}
}
