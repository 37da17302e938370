package codegen

import (
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

func TestNamesComeBackExceptInTheNamesOfFiles(t *testing.T) {
	g, long := newGlossary(&plan.Part{}, false), strings.Repeat("long", 10)
	function := func(name string) *resolve.Definition {
		return &resolve.Definition{Place: resolve.Place{Module: &input.Module{Bitcode: &llvmir.Module{}}}, Kind: input.Function, Output: name}
	}
	if got := g.symbol(function("memcpy")); got != "memcpy" {
		t.Errorf("memcpy became %s", got)
	}
	fill := func(f, param, number, file string) string {
		return strings.NewReplacer("F", f, "P", param, "N", number, "S", file).Replace(
			".func F(.param .b64 P_param_0)\n{ .local .b8 __local_depotN1[8];\n$L__tmpN2: $L__BB0_1: call F, (); mov.b64 %rd1, $__f99; }\n.file 1 \"S\"\n")
	}
	token, file := g.symbol(function(long)), "/$L__tmp/$__f0/__local_depot.rs"
	if got, want := g.restoreString(fill(token, token, "", file)), fill(long, symbolStem+g.number+"0", g.number, file); got != want || len(token) > 8 {
		t.Errorf("with the token %s, got\n%s\nwant\n%s", token, got, want)
	}
}
