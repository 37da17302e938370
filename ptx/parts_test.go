package ptx_test

import (
	"bytes"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/ptx"
)

func TestAPartDeclaresWhatOthersOwnAndDoesNotChangeWithThem(t *testing.T) {
	divide := func(shared string) [][]byte {
		m := parse(t, []byte(header+".global .u32 v;"+shared+calling(".func copied", "shared")+calling(".entry k", "copied")))
		return m.Parts([]ptx.Part{
			{Own: []*ptx.Symbol{m.Lookup("k")}, Copies: []*ptx.Symbol{m.Lookup("copied")}},
			{Own: []*ptx.Symbol{m.Lookup("v"), m.Lookup("shared")}},
		})
	}
	parts := divide(reading(".func shared", "v"))
	for i, want := range []map[string]ptx.Linkage{{"copied": ptx.Private, "shared": ptx.Extern, "k": ptx.Private}, {"v": ptx.Visible, "shared": ptx.Visible}} {
		ptxtest.Assemble(t, parts[i])
		m := parse(t, parts[i])
		for _, s := range m.Symbols {
			if s.Linkage != want[s.Name] || len(m.Symbols) != len(want) {
				t.Errorf("part %d:\n%s", i, parts[i])
			}
		}
	}
	if edited := divide(calling(".func shared")); !bytes.Equal(edited[0], parts[0]) {
		t.Errorf("an edit to the second part made the first\n%s", edited[0])
	}
}
