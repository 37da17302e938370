package text

import (
	"io"
	"os"
	"unicode"

	"golang.org/x/term"
)

// A Style colours text, or with its zero value leaves it plain.
type Style struct{ Colour bool }

// StyleFor colours only for a terminal, and honours NO_COLOR.
func StyleFor(w io.Writer) Style { return Style{os.Getenv("NO_COLOR") == "" && IsTerminal(w)} }

// IsTerminal reports whether w is a terminal that takes escape sequences.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(f.Fd()))
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Bad marks a fault.
func (s Style) Bad(text string) string { return s.paint("1;31", text) }

// Good marks what the user hoped to see.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Accent sets text off from its neighbours.
func (s Style) Accent(text string) string { return s.paint("36", text) }

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Width returns how many columns of a terminal printable text takes. It knows
// combining marks and the main wide scripts.
func Width(s string) int {
	width := 0
	for _, r := range s {
		switch {
		case r < 0x300:
			width++
		case unicode.Is(unicode.Mn, r):
		case 0x2e80 <= r && r <= 0xd7a3, 0xff01 <= r && r <= 0xff60, 0x1f300 <= r && r <= 0x1faff:
			width += 2
		default:
			width++
		}
	}
	return width
}
