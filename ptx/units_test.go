package ptx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/ptx"
)

// abridged has a kernel, and a unit of DWARF whose name is a token for "abcde".
func abridged() string {
	g := dwarf.NewNameTable(1)
	token := g.Shorten([]byte("abcde"))
	return fmt.Sprintf(`.entry k() { ret; }
.section .debug_abbrev { .b8 1,17,0,3,8,0,0,0 }
.section .debug_info { .b32 10 .b8 2,0 .b32 .debug_abbrev .b8 8, 1, %d, 0 }
.section %s { %s }
`, token[0], dwarf.NameTableSection, g.Section().Text)
}

func TestAbridgedDWARFIsWrittenInFull(t *testing.T) {
	for name, texts := range map[string][]string{
		"alone":                    {abridged()},
		"after DWARF in full":      {".entry a() { ret; }\n.section .debug_info { }", abridged()},
		"before DWARF that is bad": {abridged(), ".entry z() { ret; }\n.section .debug_info { .b8 1 }"},
	} {
		m, err := ptx.Link(inputs(t, texts...), ptx.LinkOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if text := string(m.Bytes()); !strings.Contains(text, "97,98,99,100,101,0") || strings.Contains(text, dwarf.NameTableSection) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestAMisplacedOrDamagedNameTableIsRefused(t *testing.T) {
	for _, text := range []string{abridged() + ".entry after() { ret; }", strings.Replace(abridged(), ".b32 10", ".b32 99", 1), ".section " + dwarf.NameTableSection + " { BG4 }"} {
		if _, err := ptx.Parse([]byte(header + text)); err == nil || !strings.Contains(err.Error(), "ptxlink's own section") {
			t.Errorf("got %v for\n%s", err, text)
		}
	}
}
