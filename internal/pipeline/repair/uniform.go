package repair

import (
	"bytes"
	"slices"
)

// From sm_75, a warp has uniform registers, one of each for all its threads. When
// the threads part at a branch, ptxas must keep one side from overwriting those that
// the other has yet to read. It fails to for two kinds of call.

// dropNoReturn leaves it on prototypes, since a call through a pointer follows the ABI.
func dropNoReturn(text []byte) []byte {
	out := text[:0]
	for found := true; found; {
		var before []byte
		if before, text, found = bytes.Cut(text, []byte(")\n.noreturn")); found {
			before = before[:len(before)+len(")")]
		}
		out = append(out, before...)
	}
	return out
}

// Never is PTX that declares a predicate, %never, which ptxas cannot know to be false. No launch has that much shared memory.
const Never = ".reg .b32 %size; .reg .pred %never; mov.u32 %size, %dynamic_smem_size; setp.eq.u32 %never, %size, -1;"

// yield is a place where the other side of a branch could run, so that ptxas allows for it.
const yield = "\t{ " + Never + " @%never nanosleep.u32 0; }\n"

func addYield(body []byte, isKernel bool) []byte {
	if isKernel {
		return nil
	}
	return AtEntry(body, yield)
}

// AtEntry puts lines before the first instruction of a function's body.
func AtEntry(body []byte, lines string) []byte {
	at := 0
	for line := range bytes.Lines(body) {
		if statement := bytes.TrimSpace(line); len(statement) > 0 && statement[0] != '.' && !bytes.HasPrefix(statement, []byte("// demoted")) && !bytes.HasPrefix(statement, []byte("$L__func_begin")) {
			break
		}
		at += len(line)
	}
	return slices.Concat(body[:at], []byte(lines), body[at:])
}
