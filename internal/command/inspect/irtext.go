package inspect

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/bitcode"
)

// describeIR reads LLVM's text IR by its lines. That is enough for globals as
// LLVM prints them, each starting on a line of its own.
func (r *Reader) describeIR(it *Item, source string) {
	annotated := annotatedKernels(source)
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		switch word, _, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(line, "target triple"):
			it.Target = quotedAfter(line, "=")
		case word == "attributes":
			if cpu := quotedAfter(line, `"target-cpu"=`); strings.HasPrefix(cpu, "sm_") {
				it.Archs = append(it.Archs, cpu)
			}
		case word == "define" || word == "declare":
			before, after, _ := strings.Cut(line, "@")
			name, rest := irName(after)
			words := strings.Fields(before)
			s := Symbol{Name: name, Kind: kindFunction, Linkage: irLinkage(words), Defined: word == "define"}
			if slices.Contains(words, "ptx_kernel") || annotated[name] {
				s.Kind = kindKernel
			}
			r.addIRSymbol(it, s, words, irParams(rest))
		case strings.HasPrefix(line, "@"):
			name, rest := irName(line[1:])
			words := strings.Fields(rest[:min(len(rest), 200)])
			s := Symbol{Name: name, Kind: kindVariable, Linkage: irLinkage(words)}
			s.Defined = len(words) > 1 && words[1] != "external" && words[1] != "extern_weak"
			if slices.Contains(words, "alias") {
				s.Kind = kindOther
			}
			r.addIRSymbol(it, s, words, nil)
		}
	}
}

func (r *Reader) addIRSymbol(it *Item, s Symbol, words, params []string) {
	if s.Name != "" && !strings.HasPrefix(s.Name, "llvm.") {
		s.Defined = s.Defined && !slices.Contains(words, string(bitcode.AvailableExternally))
		r.addSymbol(it, s, params)
	}
}

// annotatedKernels finds the mark that kernels had before LLVM 20:
//
//	!0 = !{ptr @name, !"kernel", i32 1}
func annotatedKernels(source string) map[string]bool {
	kernels := map[string]bool{}
	for line := range strings.Lines(source) {
		if _, after, ok := strings.Cut(line, "@"); ok && line[0] == '!' && strings.Contains(after, `!"kernel", i32 1`) {
			name, _ := irName(after)
			kernels[name] = true
		}
	}
	return kernels
}

func quotedAfter(line, key string) string {
	_, rest, _ := strings.Cut(line, key)
	_, rest, _ = strings.Cut(rest, `"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// irLinkage reads the linkage, which follows "define", "declare" or "=".
func irLinkage(words []string) string {
	if len(words) < 2 {
		return linkageGlobal
	}
	return llvmLinkage(bitcode.Linkage(words[1]))
}

// irName splits a global's name, bare or quoted, from what follows it.
func irName(s string) (name, rest string) {
	quoted, ok := strings.CutPrefix(s, `"`)
	if !ok {
		end := strings.IndexAny(s+" ", " \t(,=")
		return s[:end], s[end:]
	}
	quoted, rest, _ = strings.Cut(quoted, `"`)
	var out []byte
	for i := 0; i < len(quoted); i++ {
		c := quoted[i]
		if c == '\\' && strings.HasPrefix(quoted[i+1:], `\`) {
			i++
		} else if c == '\\' && i+2 < len(quoted) {
			if decoded, err := hex.DecodeString(quoted[i+1 : i+3]); err == nil {
				c, i = decoded[0], i+2
			}
		}
		out = append(out, c)
	}
	return string(out), rest
}

// irParams returns the types in "(ptr noalias %p, i32 %n) ...".
func irParams(list string) []string {
	var params []string
	depth, start := 0, 0
	for i, c := range list {
		if strings.ContainsRune("([{<", c) {
			if depth++; depth == 1 {
				start = i + 1
			}
		}
		if depth == 1 && (c == ',' || c == ')') {
			if typ, _, _ := strings.Cut(strings.TrimSpace(list[start:i]), " "); typ != "" {
				params = append(params, irType(typ))
			}
			start = i + 1
		}
		if strings.ContainsRune(")]}>", c) {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return params
}

// irType spells a type's first word as package bitcode spells the type.
func irType(word string) string {
	switch {
	case strings.ContainsAny(word, "%[{<"):
		return "aggregate"
	case word == "half":
		return "f16"
	case word == "float":
		return "f32"
	case word == "double":
		return "f64"
	}
	return word
}
