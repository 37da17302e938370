package join

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/forward"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

// dispatcher returns a function that calls its last parameter with the others: by name if it is one of targets.
func (s *isolator) dispatcher(f *family, targets []*node) string {
	const leave = "\tbra.uni done;\n"
	like := targets[0].Symbol
	relay := forward.New(like)
	var tests, calls strings.Builder
	for i, n := range targets {
		fmt.Fprintf(&tests, "\tmov.u64 %%known, %s;\n\tsetp.eq.u64 %%is, %%target, %%known;\n\t@%%is bra named%d;\n", s.address(n), i)
		fmt.Fprintf(&calls, "named%d:\n%s%s", i, relay.Call(f.name(n)), leave)
	}
	return forward.Header(f.dispatcher(targets), like, ".param .b64 target") + "{\n\t.reg .b64 %target, %known;\n\t.reg .pred %is;\n" + relay.Start +
		"\tld.param.b64 %target, [target];\n" + tests.String() + relay.CallThrough("%target") + leave + calls.String() + "done:\n" + relay.End + "}\n"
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
		scope, operands := forward.Scope(targets[0].Symbol, f.dispatcher(targets), "target")
		fmt.Fprintf(&calls, "\t{ %s %s@%%never call %s; }\n", repair.Never, scope, operands)
	}
	head, body, found := strings.Cut(kernel, "\n{\n")
	if !found || calls.Len() == 0 {
		return kernel
	}
	return head + "\n{\n" + string(repair.AtEntry([]byte(body), calls.String()))
}
