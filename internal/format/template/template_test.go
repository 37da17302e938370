package template

import (
	"errors"
	"strings"
	"testing"
)

func TestFill(t *testing.T) {
	for text, want := range map[string]string{
		"add {}, {}, {n};":       "add A, B, C;",
		"{{ {1} {0} { 1 } }}":    "{ B A B }",
		"{{{0}}}\n$L: bra $L;":   "{A}\n$$L: bra $$L;",
		"{} {} {} {}":            "there is no such operand",
		"{missing}":              "the template has {missing}",
		"{ .reg .pred p; ":       "a lone {",
		"mov.b64 {0}, 1; } ret;": "a lone }",
	} {
		parsed, err := Parse(Prefix + "k.rs:1:1\nout:reg32: in:[reg64]: const::n\npure nomem\n" + text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parsed.Fill([]string{"A", "B", "C"}, strings.NewReplacer("$", "$$").Replace)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got != want {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestWhatALaterMacroWritesIsRefused(t *testing.T) {
	for _, rest := range []string{"k.rs:1:1", "k.rs:1:1\nsym::\n\n", "k.rs:1:1\nin:reg128:\n\n", "k.rs:1:1\n\nunwind\n"} {
		if _, err := Parse(Prefix + rest); !errors.Is(err, ErrNewer) {
			t.Errorf("%q gave %v", rest, err)
		}
	}
}
