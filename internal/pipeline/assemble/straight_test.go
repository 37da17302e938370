package assemble

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

func TestOnlyALongRunThatFitsItsRegistersIsSetApart(t *testing.T) {
	// rounds mixes so many values of 64 bits, with a statement after every hundredth instruction.
	rounds := func(values int, between string) string {
		var code strings.Builder
		for i := range 1600 {
			if fmt.Fprintf(&code, "xor.b64 %%r%d, %%r%d, 5;\n", i%values, (i+1)%values); i%100 == 0 {
				code.WriteString(between)
			}
		}
		return code.String()
	}
	for name, c := range map[string]struct {
		code  string
		apart bool
	}{
		"a hash":        {rounds(20, ""), true},
		"branches":      {rounds(20, "@%p bra end;\n"), false},
		"many values":   {rounds(80, ""), false},
		"a barrier":     {rounds(20, "bar.sync 0;\n"), false},
		"shared memory": {rounds(20, "mov.b64 %r0, tile;\n"), false},
	} {
		m := ptxtest.Parse(t, []byte(".version 7.8\n.target sm_90\n.shared .b32 tile;\n.func f() { .reg .b64 %r<80>; .reg .pred %p;\n"+c.code+"end: ret; }\n"))
		f, l := m.Lookup("f"), &layout{Module: m, apart: map[*ptxir.Symbol]bool{}, registers: map[*ptxir.Symbol]int{}}
		f.FromLLVM = true
		l.setStraightApart()
		if l.limitRegisters(); l.apart[f] != c.apart || (l.registers[f] == registersToRunStraight) != c.apart {
			t.Errorf("%s: apart is %t, with %d registers", name, l.apart[f], l.registers[f])
		}
	}
}
