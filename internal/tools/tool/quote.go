package tool

import "strings"

// String returns c as a line of POSIX shell.
func (c Command) String() string {
	var words []string
	if c.Dir != "" {
		words = append(words, "(cd", Quote(c.Dir), "&&")
	}
	for _, setting := range c.Env {
		name, value, _ := strings.Cut(setting, "=")
		words = append(words, name+"="+Quote(value))
	}
	words = append(words, Quote(c.Path))
	for _, arg := range c.Args {
		words = append(words, Quote(arg))
	}
	if c.Dir != "" {
		return strings.Join(words, " ") + ")"
	}
	return strings.Join(words, " ")
}

// Quote returns s as one word of POSIX shell, in quotes only if it needs them.
func Quote(s string) string {
	plain := s != ""
	for _, c := range []byte(s) {
		plain = plain && (isAlphanumeric(c) || strings.IndexByte("_-+=.,/:@%", c) >= 0)
	}
	if plain {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
