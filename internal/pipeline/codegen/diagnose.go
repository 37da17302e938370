package codegen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

const unknownProcessor = "is not a recognized processor"

// checkArch reports an architecture that LLVM lacks. It only warns of one, and
// goes on to compile for another, or to crash.
func (c *compiler) checkArch(errs []error) error {
	if !strings.Contains(c.engine.Warnings()+fmt.Sprint(errs), unknownProcessor) {
		return nil
	}
	e := &diag.Error{
		Message: fmt.Sprintf("LLVM %d does not know the architecture %s", c.engine.Version, c.extract.CPU),
		Help:    "link for an older one, whose PTX the driver can compile for a newer GPU, or name a newer LLVM with --llvm",
	}
	if !c.Arch.Known() {
		e.Message, e.Usage = fmt.Sprintf("unknown architecture %q, which LLVM %d refuses", c.extract.CPU, c.engine.Version), true
	}
	return e
}

// diagnose turns a failure of LLVM into an error that says whose code it was.
func (c *compiler) diagnose(ctx context.Context, units []*plan.Unit, err error) error {
	var failure *llvm.Failure
	if !errors.As(err, &failure) || failure.MachineFault {
		return engineError(err)
	}
	if err := c.findBrokenModule(ctx, units); err != nil {
		return err
	}
	e := &diag.Error{Message: "LLVM cannot compile the program: " + failure.Message, Help: c.helpForFailure(failure.Message)}
	if i := slices.IndexFunc(c.Live, func(d *resolve.Definition) bool { return d.Output == failure.Function }); i >= 0 {
		d := c.Live[i]
		e.Message = fmt.Sprintf("LLVM cannot compile %s: %s", d, failure.Message)
		e.Notes = append([]string{"defined in  " + d.Module.String()}, d.ReachedFrom()...)
		return e
	}
	for _, m := range c.Linked {
		if m.Bitcode != nil && !m.Searched && !m.IsStandardLibrary() {
			e.Notes = append(e.Notes, "linking  "+m.String())
		}
	}
	e.Notes = append(diag.FirstFew(e.Notes), failure.Detail...)
	return e
}

func (c *compiler) helpForFailure(message string) string {
	switch {
	case c.engine.Version < 16 && strings.Contains(message, "ti\"") || strings.Contains(message, "__floatti") || strings.Contains(message, "__floatunti"):
		return "casts between floats and 128-bit integers need LLVM 16 or later; name one with --llvm"
	case strings.Contains(message, "f128") || strings.Contains(message, "soften") || strings.Contains(message, "libcall") || strings.Contains(message, "Undefined external symbol"):
		return "the GPU has no such operation, and LLVM has no routine for it; f128 arithmetic is the usual cause"
	case strings.Contains(message, "Cannot select") && strings.Contains(message, "llvm.nvvm") || strings.Contains(message, "requires"):
		return fmt.Sprintf("%s lacks that operation in every version of PTX; link for a GPU that has it with --arch (in Rust, -C link-arg=--arch=sm_NN)", c.extract.CPU)
	}
	return "change that code, or try another -O level; for a bug report, --reproduce FILE.tar saves the link"
}

// findBrokenModule has LLVM load and verify each module alone, until one fails.
// It starts an engine of its own, since the first may have crashed.
func (c *compiler) findBrokenModule(ctx context.Context, units []*plan.Unit) error {
	config := c.Engines.config(c.newestBitcode())
	config.Runner = &tool.Runner{}
	defer func() { _ = config.Runner.Close() }() // the link has failed already
	engine, err := llvm.Start(config)
	if err != nil {
		return err
	}
	defer engine.Close()
	for _, unit := range units {
		for _, group := range bySource(unit) {
			data, err := c.extractFrom(unit, group, tokens{})
			if err != nil {
				return err
			}
			_, err = engine.Run(ctx, &llvm.Job{Name: "check", CPU: c.extract.CPU, Modules: [][]byte{data}, KeepAll: true, Output: llvm.Bitcode})
			var failure *llvm.Failure
			if errors.As(err, &failure) {
				return &diag.Error{
					Message: fmt.Sprintf("%s: LLVM %d cannot read this bitcode: %v", group[0].Module.Origin, engine.Version, failure),
					Help:    "build it again; if that changes nothing, its compiler writes invalid bitcode here, so change the code or the compiler's release",
				}
			} else if err != nil {
				return engineError(err)
			}
		}
	}
	return nil
}
