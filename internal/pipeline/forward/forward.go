// Package forward writes the PTX of functions that pass their arguments on to others.
package forward

import (
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/ptx"
)

// declared returns parameters of the same types as some others, named by a stem and a number.
func declared(params []ptx.Param, stem string) (list []string) {
	for i, p := range params {
		kind, count, isArray := strings.Cut(p.String(), "[")
		if isArray {
			count = "[" + count
		}
		if stem == "_" {
			list = append(list, fmt.Sprintf(".param %s _%s", kind, count))
		} else {
			list = append(list, fmt.Sprintf(".param %s %s%d%s", kind, stem, i, count))
		}
	}
	return list
}

func numbered(stem string, n int) (list []string) {
	for i := range n {
		list = append(list, fmt.Sprint(stem, i))
	}
	return list
}

func parenthesised(list []string) string { return "(" + strings.Join(list, ", ") + ")" }

func optional(list []string, after string) string {
	if len(list) == 0 {
		return ""
	}
	return parenthesised(list) + after
}

// Header starts a function that has another's signature, and perhaps one more parameter.
func Header(name string, like *ptx.Symbol, more string) string {
	params := declared(like.Params, "in")
	if more != "" {
		params = append(params, more)
	}
	return ".func " + optional(declared(like.Results, "out"), " ") + name + parenthesised(params) + "\n"
}

// eachWord visits the parts in which parameters can be copied: their place, their width and a register.
func eachWord(params []ptx.Param, register string, visit func(param int, offset, bits int64, register string)) {
	for i, p := range params {
		size := min(int64(max(p.Align, 1)), 8)
		for p.Size%size != 0 {
			size /= 2
		}
		for offset := int64(0); offset < p.Size; offset += size {
			visit(i, offset, 8*size, fmt.Sprintf("%s%d_%d", register, i, offset))
		}
	}
}

// A Relay holds the pieces of such a function's body.
type Relay struct {
	// Start declares registers and takes the arguments into them, and End returns the results.
	Start, End string

	like          *ptx.Symbol
	pass, collect string
}

// New returns the pieces for a function whose Header is like another's.
func New(like *ptx.Symbol) Relay {
	var registers, take, pass, collect, give strings.Builder
	eachWord(like.Params, "%given", func(i int, offset, bits int64, register string) {
		fmt.Fprintf(&registers, "\t.reg .b%d %s;\n", max(bits, 16), register)
		fmt.Fprintf(&take, "\tld.param.b%d %s, [in%d+%d];\n", bits, register, i, offset)
		fmt.Fprintf(&pass, "\tst.param.b%d [param%d+%d], %s;\n", bits, i, offset, register)
	})
	eachWord(like.Results, "%made", func(i int, offset, bits int64, register string) {
		fmt.Fprintf(&registers, "\t.reg .b%d %s;\n", max(bits, 16), register)
		fmt.Fprintf(&collect, "\tld.param.b%d %s, [retval%d+%d];\n", bits, register, i, offset)
		fmt.Fprintf(&give, "\tst.param.b%d [out%d+%d], %s;\n", bits, i, offset, register)
	})
	return Relay{registers.String() + take.String(), give.String() + "\tret;\n", like, pass.String(), collect.String()}
}

// Call returns a call of a function by its name.
func (r Relay) Call(callee string) string { return r.call("", callee, "") }

// CallThrough returns a call of the function whose address is in a register.
func (r Relay) CallThrough(register string) string {
	prototype := "\tprototype : .callprototype " + optional(declared(r.like.Results, "_"), " ") + "_ " + parenthesised(declared(r.like.Params, "_")) + ";\n"
	return r.call(prototype, register, ", prototype")
}

func (r Relay) call(prototype, callee, after string) string {
	scope, operands := Scope(r.like, callee)
	return fmt.Sprintf("\t{\n\t%s\n%s%s\tcall %s%s;\n%s\t}\n", scope, r.pass, prototype, operands, after, r.collect)
}

// Scope returns the declarations that a call needs, and its operands. The callee is like another, with more parameters of 64 bits.
func Scope(like *ptx.Symbol, callee string, more ...string) (declarations, operands string) {
	scope := append(declared(like.Params, "param"), declared(like.Results, "retval")...)
	for _, name := range more {
		scope = append(scope, ".param .b64 "+name)
	}
	arguments := parenthesised(append(numbered("param", len(like.Params)), more...))
	return strings.Join(append(scope, ""), "; "), optional(numbered("retval", len(like.Results)), ", ") + callee + ", " + arguments
}
