package repair

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
)

// When ptxas sees all of a function's callers, it keeps the result in one register of its
// choice. If that is loaded from where one path has just stored, ptxas comes to believe that
// the register is written only once, and takes two calls' results for the same value.

// floatRegisterBits has the widths of the registers that LLVM had for floats before version 21.
var floatRegisterBits = map[string]int{"%h": 16, "%f": 32, "%fd": 64}

// hideResult gives each register that is returned a second value, which it never takes.
func hideResult(body []byte, _ bool) []byte {
	if !bytes.Contains(body, []byte("[func_retval0")) || !bytes.Contains(body, []byte("\n$L__BB")) || !accesses(body, "st.") || !accesses(body, "ld.") {
		return nil
	}
	out := make([]byte, 0, len(body)+1024)
	for line := range bytes.Lines(body) {
		if !bytes.HasPrefix(line, []byte("\tst.param")) {
			out = append(out, line...)
			continue
		}
		if _, values, ok := bytes.Cut(line, []byte("[func_retval0")); ok {
			var moves strings.Builder
			for value := range strings.FieldsFuncSeq(string(values), func(c rune) bool { return strings.ContainsRune("{, };", c) }) {
				if bits := cmp.Or(registerBits(value), floatRegisterBits[strings.TrimRight(value, "0123456789")]); bits > 0 {
					fmt.Fprintf(&moves, " @%%never mov.b%d %s, 0;", bits, value)
				}
			}
			if moves.Len() > 0 {
				out = fmt.Appendf(out, "\t{ %s%s }\n", Never, &moves)
			}
		}
		out = append(out, line...)
	}
	return out
}

// accesses reports whether a body has a load or a store of something other than a parameter.
func accesses(body []byte, opcode string) bool {
	return bytes.Count(body, []byte("\t"+opcode)) > bytes.Count(body, []byte("\t"+opcode+"param"))
}
