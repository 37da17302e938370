package stubs

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
)

// reserved are C++'s keywords, and the names that its common headers make types or macros.
var reserved = strings.Fields(`alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
	compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete do double
	dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
	nullptr operator or or_eq private protected public register reinterpret_cast requires return short signed sizeof static static_assert
	static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
	volatile wchar_t while xor xor_eq
	size_t ptrdiff_t uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t
	assert errno linux offsetof stderr stdin stdout unix EOF INFINITY NAN NULL`)

// globals are names that CUDA's headers declare, and that a crate is likely to have. A namespace cannot have them too.
var globals = strings.Fields(`abs clock div erf exp floor gamma half index log main max min norm ptxlink rand random round select signal sqrt std time`)

var (
	identifierPattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	wordPattern       = regexp.MustCompile(`[A-Za-z0-9_]+`)
	pathPattern       = regexp.MustCompile(`[^<>()\[\],;&* ]*::`)
)

func isIdentifier(name string) bool { return identifierPattern.MatchString(name) }

// plainName makes an identifier of the words in any text.
func plainName(text string) string {
	name := strings.Join(wordPattern.FindAllString(text, -1), "_")
	// A tuple's fields are __0 and so on, which C++ keeps for itself.
	if digits := strings.TrimPrefix(name, "__"); strings.Trim(digits, "0123456789") == "" {
		return "_" + digits
	} else if !isIdentifier(name) {
		return "_" + name
	} else if slices.Contains(reserved, name) {
		return name + "_"
	}
	return name
}

func namespaceName(crate string) string {
	if slices.Contains(globals, crate) {
		return crate + "_"
	}
	return plainName(crate)
}

// A scope holds the names that are taken in it.
type scope map[string]bool

// claim returns name, with a number after it if it is taken.
func (s scope) claim(name string) string {
	free := name
	for n := 2; s[free]; n++ {
		free = fmt.Sprint(name, "_", n)
	}
	s[free] = true
	return free
}

func hashOf(texts ...string) string {
	h := fnv.New64a()
	for _, text := range texts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(text), text)
	}
	return fmt.Sprintf("%016x", h.Sum64())
}
