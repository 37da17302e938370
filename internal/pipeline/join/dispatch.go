package join

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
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

// header starts a function that has another's signature, and perhaps one more parameter.
func header(name string, like *node, more string) string {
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

// dispatcher returns a function that calls its last parameter with the others: by name if it is one of targets.
func (s *isolator) dispatcher(f *family, targets []*node) string {
	like := targets[0]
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
	call := func(prototype, callee, after string) string {
		scope := append(declared(like.Params, "param"), declared(like.Results, "retval")...)
		return fmt.Sprintf("\t{\n\t%s\n%s%s\tcall %s%s, %s%s;\n%s\t}\n\tbra.uni done;\n", strings.Join(append(scope, ""), "; "), &pass, prototype,
			optional(numbered("retval", len(like.Results)), ", "), callee, parenthesised(numbered("param", len(like.Params))), after, &collect)
	}
	var tests, calls strings.Builder
	for i, n := range targets {
		fmt.Fprintf(&tests, "\tmov.u64 %%known, %s;\n\tsetp.eq.u64 %%is, %%target, %%known;\n\t@%%is bra named%d;\n", s.address(n), i)
		fmt.Fprintf(&calls, "named%d:\n%s", i, call("", f.name(n), ""))
	}
	prototype := "\tprototype : .callprototype " + optional(declared(like.Results, "_"), " ") + "_ " + parenthesised(declared(like.Params, "_")) + ";\n"
	return header(f.dispatcher(targets), like, ".param .b64 target") + "{\n\t.reg .b64 %target, %known;\n\t.reg .pred %is;\n" + registers.String() +
		"\tld.param.b64 %target, [target];\n" + take.String() + tests.String() + call(prototype, "%target", ", prototype") + calls.String() +
		"done:\n" + give.String() + "\tret;\n}\n"
}

// keepAlive gives a kernel a call of each of its family's dispatchers that can recurse, which it never makes.
// ptxas may find late that the real calls are dead, and it crashes as it removes functions that call each other.
func (f *family) keepAlive(kernel string) string {
	var calls strings.Builder
	for _, signature := range slices.Sorted(maps.Keys(f.dispatch)) {
		targets := f.dispatch[signature]
		if !slices.ContainsFunc(targets, func(n *node) bool { return f.copied[n] }) {
			continue
		}
		like := targets[0]
		scope := slices.Concat(declared(like.Params, "param"), declared(like.Results, "retval"), []string{".param .b64 target;"})
		fmt.Fprintf(&calls, "\t{ %s %s @%%never call %s%s, %s; }\n", repair.Never, strings.Join(scope, "; "),
			optional(numbered("retval", len(like.Results)), ", "), f.dispatcher(targets), parenthesised(append(numbered("param", len(like.Params)), "target")))
	}
	head, body, found := strings.Cut(kernel, "\n{\n")
	if !found || calls.Len() == 0 {
		return kernel
	}
	return head + "\n{\n" + string(repair.AtEntry([]byte(body), calls.String()))
}
