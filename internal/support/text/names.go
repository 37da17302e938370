package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"
)

// Printable escapes what a terminal would act on or hide: control characters,
// line breaks, changes of writing direction and bytes that are not UTF-8.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case size == 1 && (r < ' ' || r > '~'):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case !unicode.IsGraphic(r):
			fmt.Fprintf(&out, `\u{%x}`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

const (
	// maxMangled bounds the demangler's recursion, which follows the input.
	maxMangled = 16 << 10
	// maxDemangledLog bounds its output, which back references can make
	// exponential in the input.
	maxDemangledLog = 12
)

// Demangle returns the source name of a Rust or C++ symbol, without hashes and
// cut at 4 KiB. Any other name comes back unchanged. The result may still need
// [Printable].
func Demangle(name string) (plain string) {
	mangled := withoutUnitPrefix(name)
	if len(name) > maxMangled || !strings.HasPrefix(mangled, "_Z") && !strings.HasPrefix(mangled, "_R") {
		return name
	}
	defer func() {
		// The demangler reports some malformed names by panicking.
		if recover() != nil {
			plain = name
		}
	}()
	for _, spelling := range spellings(mangled) {
		if plain, err := demangle.ToString(spelling, demangle.MaxLength(maxDemangledLog)); err == nil && plain != "" {
			return plain
		}
	}
	return name
}

// withoutUnitPrefix removes what nvcc puts before the name of a static symbol in
// relocatable code: "__nv_static_", a length, "_", that much text, and "_".
func withoutUnitPrefix(name string) string {
	rest, ok := strings.CutPrefix(name, "__nv_static_")
	digits, rest, _ := strings.Cut(rest, "_")
	if n, err := strconv.Atoi(digits); ok && err == nil && 0 <= n && n < len(rest) {
		return rest[n+1:]
	}
	return name
}

var dollars = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(SP|BP|RF|LT|GT|LP|RP|C|u[0-9a-f]+)\$|\$`) })

// spellings lists what name may have been before it became a PTX identifier.
// LLVM writes each character that PTX forbids as "_$_", which in a mangled
// name is always a dot.
func spellings(name string) []string {
	if strings.HasPrefix(name, "_ZN") && strings.Contains(name, "$$") && !strings.Contains(name, "_$_") {
		// For this target rustc writes the dots of its older mangling as dollars, which also surround its escapes.
		dotted := dollars().ReplaceAllStringFunc(name, func(match string) string {
			if match == "$" {
				return "."
			}
			return match
		})
		return []string{dotted, name}
	}
	if !strings.Contains(name, "_$_") {
		return []string{name}
	}
	return []string{strings.ReplaceAll(name, "_$_", "."), name}
}

// RustInstance returns what tells a Rust function from all others, and is the same for copies of one instance of a generic
// function where the mangling shows that. It reports false for a name that is not mangled.
func RustInstance(name string) (instance string, ok bool) {
	name, _, _ = strings.Cut(name, ".llvm.")
	if !strings.HasPrefix(name, "_R") {
		// The older mangling has one hash of the arguments and of the crate that made the copy.
		return name, strings.HasPrefix(name, "_ZN")
	}
	// The newer has a path, which no shorter one starts, and then that crate or a reference back to it.
	for end := len("_R") + 1; end < len(name); end++ {
		if (name[end] == 'C' || name[end] == 'B') && Demangle(name[:end]) != name[:end] {
			return name[:end], true
		}
	}
	return name, true
}
