package codegen

import (
	"bytes"
	"strconv"

	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/support/runs"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A glossary stands short tokens in for the names in one part of a debug build, while LLVM has it. Rust's
// mangled names are most of its DWARF, where LLVM prints each byte as a number, and half of its code.
// A nil glossary changes no symbol.
type glossary struct {
	inDWARF *dwarf.Glossary
	names   [][]byte // of functions
	symbols map[*resolve.Definition]string
	// number follows from the part's name. DWARF cites labels as if they were module-wide,
	// so those get it added, which spares the join from renaming them.
	number string
}

func newGlossary(part *plan.Part, oneUnit bool) *glossary {
	return &glossary{
		inDWARF: dwarf.NewGlossary(8*len(part.Definitions), oneUnit), // about as many names as Rust has
		symbols: make(map[*resolve.Definition]string, len(part.Definitions)),
		number:  strconv.FormatUint(1e5+runs.Hash(part.Name())%9e5, 10),
	}
}

// A function's token is symbolStem and then a number.
const symbolStem = "$__f"

// symbol returns what LLVM is to call d. It knows some short names, such as memcpy, and those stay.
func (g *glossary) symbol(d *resolve.Definition) string {
	const longestKept = 32
	if g == nil || len(d.Output) <= longestKept || d.Kind != input.Function || d.Root || d.UsedByName || d.Module == nil || d.Module.Bitcode == nil {
		return d.Output
	}
	token, known := g.symbols[d]
	if !known {
		token = symbolStem + strconv.Itoa(len(g.names))
		g.names, g.symbols[d] = append(g.names, []byte(d.Output)), token
	}
	return token
}

// restore adds LLVM's text to out with the functions' own names, and with the part's number in its labels.
func (g *glossary) restore(out, text []byte) []byte {
	done := 0
	next := func(what string, from int) int {
		if at := bytes.Index(text[from:], []byte(what)); at >= 0 {
			return from + at
		}
		return len(text)
	}
	marks := [...]string{"$", depot, `"`}
	places := [len(marks)]int{-1, -1, -1}
	for {
		for i, mark := range marks {
			if places[i] < done {
				places[i] = next(mark, done)
			}
		}
		at := min(places[0], places[1], places[2])
		switch out = append(out, text[done:at]...); {
		case at == len(text):
			return out
		case text[at] == '"': // a file's name
			done = next("\n", at)
			out = append(out, text[at:done]...)
		default:
			var taken int
			out, taken = g.restoreName(out, text[at:])
			done = at + taken
		}
	}
}

const depot = "__local_depot"

// restoreName adds to out what the start of text becomes, and returns how much it has taken.
func (g *glossary) restoreName(out, text []byte) ([]byte, int) {
	for _, stem := range [...]string{"$L__tmp", "$L__func_begin", "$L__func_end", "$L__info_string", depot} {
		if bytes.HasPrefix(text, []byte(stem)) {
			return append(append(out, stem...), g.number...), len(stem)
		}
	}
	if digits, ok := bytes.CutPrefix(text, []byte(symbolStem)); ok {
		rest := bytes.TrimLeft(digits, "0123456789")
		switch n, err := strconv.Atoi(string(digits[:len(digits)-len(rest)])); {
		case err != nil || n >= len(g.names):
		case bytes.HasPrefix(rest, []byte("_param_")): // which nothing outside the function names
			return append(append(out, symbolStem...), g.number...), len(symbolStem)
		default:
			return append(out, g.names[n]...), len(text) - len(rest)
		}
	}
	return append(out, text[0]), 1
}

func (g *glossary) restoreString(text string) string { return string(g.restore(nil, []byte(text))) }

// explain puts the functions' own names in what LLVM has said.
func (g *glossary) explain(failure *llvm.Failure) {
	failure.Function, failure.Message = g.restoreString(failure.Function), g.restoreString(failure.Message)
	for i, line := range failure.Detail {
		failure.Detail[i] = g.restoreString(line)
	}
}
