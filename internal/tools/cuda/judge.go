package cuda

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// JudgeArch asks ptxas about an architecture that Archs lacks. It returns an
// error unless ptxas takes it. t may be nil.
func JudgeArch(ctx context.Context, t *Toolkit, arch target.Arch) error {
	if arch.Known() {
		return nil
	}
	if t != nil {
		// ptxas checks its options before it prints its version.
		log, err := t.Run(ctx, &tool.Runner{}, "ptxas", "-arch="+arch.Real().String(), "--version")
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case RefusesArch(log):
			return t.UnknownArch(arch)
		}
	}
	return &diag.Error{
		Message: fmt.Sprintf("unknown architecture %q, and no ptxas to ask about it", arch),
		Help:    fmt.Sprintf("choose one of %s, or name a CUDA toolkit that has it with --cuda-path", target.JoinArchs(target.Archs())),
		Usage:   true,
	}
}

// RefusesArch reports whether ptxas or nvlink printed that it lacks the architecture asked for.
func RefusesArch(log string) bool {
	return strings.Contains(log, "is not defined for option 'gpu-name'") || strings.Contains(log, "is not defined for option 'arch'")
}

// UnknownArch returns the error for an architecture that the tools have
// refused.
func (t *Toolkit) UnknownArch(arch target.Arch) error {
	usable := slices.DeleteFunc(target.Archs(), func(a target.Arch) bool { return t.CheckArch(a) != nil })
	return &diag.Error{
		Message: fmt.Sprintf("unknown architecture %q, which %s refuses", arch, t),
		Help:    fmt.Sprintf("choose one of %s, or name a newer toolkit with --cuda-path", target.JoinArchs(usable)),
		Usage:   true,
	}
}

// Supplied returns those of some functions that nvlink leaves for the driver to define. It returns none if nvlink does not say.
func (t *Toolkit) Supplied(ctx context.Context, arch target.Arch, names []string) []string {
	const control = "ptxlink_has_no_such_function"
	var declarations, calls string
	for _, name := range append(slices.Clip(names), control) {
		declarations, calls = declarations+".extern .func "+name+"();\n", calls+"call "+name+", ();\n"
	}
	r := &tool.Runner{}
	defer func() { _ = r.Close() }()
	source, err := r.WriteFile("probe.ptx", fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n%s.visible .entry probe() {\n%s}\n",
		arch.MinPTX(), arch.Real(), declarations, calls))
	if err != nil {
		return nil
	}
	if _, err := t.Ptxas(ctx, r, arch, source, source+".cubin", "-c"); err != nil {
		return nil
	}
	log, _ := t.Nvlink(ctx, r, arch, []string{source + ".cubin"}, source+".linked.cubin") // it fails, for the control
	isUndefined := func(name string) bool { return strings.Contains(log, "Undefined reference to '"+name+"'") }
	if !isUndefined(control) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(names), isUndefined)
}
