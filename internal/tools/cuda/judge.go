package cuda

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// JudgeArch asks ptxas about an architecture that Archs lacks. It returns an
// error, with the fix after a semicolon, unless ptxas takes it. t may be nil.
func JudgeArch(ctx context.Context, t *Toolkit, arch Arch) error {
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
	return fmt.Errorf("unknown architecture %q, and no ptxas to ask about it; choose one of %s, or name a CUDA toolkit that has it with --cuda-path", arch, JoinArchs(Archs()))
}

// RefusesArch reports whether ptxas or nvlink printed that it lacks the architecture asked for.
func RefusesArch(log string) bool {
	return strings.Contains(log, "is not defined for option 'gpu-name'") || strings.Contains(log, "is not defined for option 'arch'")
}

// UnknownArch returns the error for an architecture that the tools have
// refused, with the fix after a semicolon.
func (t *Toolkit) UnknownArch(arch Arch) error {
	usable := slices.DeleteFunc(Archs(), func(a Arch) bool { return t.CheckArch(a) != nil })
	return fmt.Errorf("unknown architecture %q, which %s refuses; choose one of %s, or name a newer toolkit with --cuda-path", arch, t, JoinArchs(usable))
}
