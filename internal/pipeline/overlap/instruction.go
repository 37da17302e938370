package overlap

import (
	"iter"
	"slices"
	"strings"
)

// An instruction is a statement, a call with its parameters, or a piece of inline assembly.
type instruction struct {
	text string // whole lines
	// location is the .loc in force, and before the lines since the last instruction.
	location, before string
	kind             kind
}

// A kind says what may be done with an instruction.
type kind uint8

const (
	// pure computes registers from registers, and may run when it would not have.
	pure kind = iota
	nearLoad
	farLoad // from global memory
	// nearEffect and farEffect are stores and atomics. Later far loads must wait for a far one.
	nearEffect
	farEffect
	// matrix is an mma, which has no effect but must be run by a whole warp at once.
	matrix
	// fixed is all else, such as calls and barriers, and is never copied.
	fixed
)

const (
	beginAssembly = "// begin inline asm"
	endAssembly   = "// end inline asm"
)

// statement returns the text without its indentation, or the comments around assembly.
func (in *instruction) statement() string {
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(in.text), beginAssembly), endAssembly))
}

func classify(statement string, isKernel bool) kind {
	if strings.Count(statement, ";") != 1 || !strings.HasSuffix(statement, ";") {
		return fixed
	}
	word := statement[:strings.IndexAny(statement, " \t;")]
	opcode, modifiers, _ := strings.Cut(word, ".")
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(modifiers, word) })
	}
	switch opcode {
	case "add", "sub", "mul", "mad", "fma", "div", "rem", "neg", "abs", "min", "max", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh", "copysign",
		"and", "or", "xor", "not", "shl", "shr", "shf", "bfe", "bfi", "prmt", "popc", "clz", "brev", "cvt", "cvta", "setp", "selp":
		if !has("cc.") {
			return pure
		}
	case "mov":
		if !strings.Contains(statement, "timer") && !strings.Contains(statement, "clock") && !strings.Contains(statement, "%pm") {
			return pure
		}
	case "ld":
		switch {
		case has("volatile", "relaxed", "acquire"):
			return farEffect
		case has("param") && strings.Contains(statement, "_param_"):
			return pure // at a constant offset
		case has("global"), isKernel && !has("param", "shared", "local", "const"):
			return farLoad
		}
		return nearLoad
	case "st", "atom", "red":
		if has("shared", "local") && !has("release", "acq") {
			return nearEffect
		} else if !has("param") {
			return farEffect
		}
	case "mma":
		return matrix
	}
	return fixed
}

// operands returns where an instruction that is not fixed has its results, and where its sources start.
func (in *instruction) operands() (results, sources string) {
	statement := in.statement()
	at := strings.IndexAny(statement, " \t;")
	rest := strings.TrimSpace(statement[at:])
	end := strings.IndexAny(rest, ",;")
	switch rest[0] {
	case '[':
		return "", rest
	case '{':
		end = max(strings.IndexByte(rest, '}'), end)
	}
	return rest[:end], rest[end:]
}

// registers yields the start and the end of each of LLVM's registers in some text, such as %rd12.
func registers(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; ; {
			start := strings.IndexByte(text[at:], '%')
			if start < 0 {
				return
			}
			start += at
			for at = start + 1; at < len(text) && text[at] >= 'a' && text[at] <= 'z'; {
				at++
			}
			digits := at
			for at < len(text) && text[at] >= '0' && text[at] <= '9' {
				at++
			}
			if at > digits && !yield(start, at) {
				return
			}
		}
	}
}

func names(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start, end := range registers(text) {
			if !yield(text[start:end]) {
				return
			}
		}
	}
}

func rename(text string, to func(string) string) string {
	var out strings.Builder
	copied := 0
	for start, end := range registers(text) {
		out.WriteString(text[copied:start])
		out.WriteString(to(text[start:end]))
		copied = end
	}
	return out.String() + text[copied:]
}
