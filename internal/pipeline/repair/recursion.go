package repair

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/forward"
	"github.com/ptxlink/ptxlink/ptx"
)

// In a function that calls itself, ptxas -c never brings a divided warp together again, and yet it
// keeps values in uniform registers. It is right about two functions that call each other.

// MayCallItself reports whether s is a function that names itself.
func MayCallItself(s *ptx.Symbol) bool {
	return s.Kind == ptx.Function && s.Defined && slices.Contains(s.Refs, s.Name)
}

var staticVariable = regexp.MustCompile(`(?m)^\s*\.(shared|global|const)\s[^;]*;`)

// ForLinking returns a module's text with a twin for each function that calls itself. Each calls the other.
func ForLinking(text []byte) []byte {
	m, err := ptx.Parse(text)
	if err != nil || m.Debug {
		return text // ptxas will judge it, and a debug build has no uniform registers
	}
	var declarations, twins strings.Builder
	var changes []string
	for _, s := range m.Symbols {
		if !MayCallItself(s) {
			continue
		}
		name, twin := regexp.QuoteMeta(s.Name), s.Name+"$again"
		call := regexp.MustCompile(`(\bcall(?:\.uni)?\s*(?:\([^()]*\)\s*,\s*)?)` + name + `(\s*[,;])`)
		toTwin := "${1}" + strings.ReplaceAll(twin, "$", "$$") + "${2}"
		head, body, _ := strings.Cut(s.Text(), "{")
		named := regexp.MustCompile(`[\s)]` + name + `(?:[\s(]|$)`).FindStringIndex(head)
		if named == nil || !call.MatchString(body) || m.Lookup(twin) != nil {
			continue
		}
		if mayRelay(head, body) {
			header, relay := forward.Header(twin, s, ""), forward.New(s)
			declarations.WriteString(header + ";\n")
			twins.WriteString("\n" + header + "{\n" + yield + relay.Start + relay.Call(s.Name) + relay.End + "}\n")
			changes = append(changes, s.Text(), head+"{"+call.ReplaceAllString(body, toTwin))
			continue
		}
		for _, variable := range staticVariable.FindAllString(body, -1) {
			declarations.WriteString(variable + "\n") // the two must share it
		}
		body = staticVariable.ReplaceAllLiteralString(body, "")
		twinHead := head[:named[0]+1] + twin + head[named[0]+1+len(s.Name):]
		declarations.WriteString(twinHead + ";\n")
		twins.WriteString("\n" + twinHead + "{" + body + "\n")
		changes = append(changes, s.Text(), head+"{"+call.ReplaceAllString(body, toTwin))
	}
	header, definitions, ok := strings.Cut(strings.NewReplacer(changes...).Replace(string(text)), addressSize)
	if twins.Len() == 0 || !ok {
		return text
	}
	return []byte(header + addressSize + declarations.String() + definitions + twins.String())
}

// mayRelay reports whether a function's twin should only call it back. That costs a call in each level,
// which is little beside a large function's work, where a copy would double ptxas's. A yield keeps the twin from being inlined.
func mayRelay(head, body string) bool {
	const large = 32 << 10
	return len(body) > large && strings.Contains(body, yield) && !strings.Contains(head, ".reg") && !strings.Contains(head, "[]")
}

// addressSize ends the header that ptxlink prints.
const addressSize = "\n.address_size 64\n"
