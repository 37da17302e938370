package ptxir_test

import (
	"bytes"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

func TestAUnitDeclaresWhatOthersOwnAndDoesNotChangeWithThem(t *testing.T) {
	partition := func(sharedBody string) func(int) *ptxir.Module {
		m, err := ptxir.Parse([]byte(".version 7.8\n.target sm_90\n.address_size 64\n.global .u32 v;\n" +
			".func shared() { " + sharedBody + " ret; }\n.func copied() { call shared; ret; }\n.entry k() { call copied; ret; }"))
		testenv.Check(t, err)
		return m.Partition([]ptxir.Unit{
			{Own: []*ptxir.Symbol{m.Lookup("k")}, Copies: []*ptxir.Symbol{m.Lookup("copied")}},
			{Own: []*ptxir.Symbol{m.Lookup("v"), m.Lookup("shared")}},
		})
	}
	unit := partition(".reg .b32 %r; ld.global.u32 %r, [v];")
	for i, want := range []map[string]ptxir.Linkage{
		{"copied": ptxir.Private, "shared": ptxir.Extern, "k": ptxir.Private},
		{"v": ptxir.Visible, "shared": ptxir.Visible},
	} {
		text := unit(i).Bytes()
		ptxtest.Assemble(t, text)
		m, err := ptxir.Parse(text)
		testenv.Check(t, err)
		for _, s := range m.Symbols {
			if s.Linkage != want[s.Name] || len(m.Symbols) != len(want) {
				t.Errorf("unit %d:\n%s", i, text)
			}
		}
	}
	if edited := partition("")(0).Bytes(); !bytes.Equal(edited, unit(0).Bytes()) {
		t.Errorf("an edit to the second unit made the first\n%s", edited)
	}
}
