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
