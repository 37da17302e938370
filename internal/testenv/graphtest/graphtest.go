// Package graphtest resolves small programs of PTX, for the tests of the steps that come after that.
package graphtest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// Header starts each module.
const Header = ".version 7.8\n.target sm_80\n.address_size 64\n"

// Target is what they are linked for.
var Target = choose.Target{Arch: target.Arch{SM: 80}, Named: true}

// Resolve returns the graph of some modules, which are given without a header and are called a.ptx, b.ptx and so on.
func Resolve(tb testing.TB, request resolve.Request, modules ...string) *resolve.Graph {
	tb.Helper()
	var inputs []input.Input
	for i, text := range modules {
		inputs = append(inputs, input.Input{Path: fmt.Sprintf("%c.ptx", 'a'+i), Memory: new([]byte(Header + text))})
	}
	log := new(diag.Log)
	set, err := input.Open(tb.Context(), new(input.Files), input.Request{Inputs: inputs, Emit: target.ToPTX, MaxNesting: 1, Expect: func(*input.Module) {}}, log)
	testenv.Check(tb, err)
	request.Target, request.Emit, request.Passes = Target, target.ToPTX, passes.Set{}.ForResolve(target.O3)
	request.Guard = func(read func() error) error { return read() }
	request.Toolkit = func() (*cuda.Toolkit, error) { return nil, errors.New("no toolkit") }
	request.Providers.Libdevice = func() (*input.Module, error) { return nil, nil }
	request.Providers.Wrappers = func(context.Context, choose.Target, []string) (*input.Module, error) { return nil, nil }
	graph, _, err := resolve.Resolve(tb.Context(), set, request, log)
	testenv.Check(tb, err)
	return graph
}
