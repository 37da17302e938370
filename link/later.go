package link

import (
	"context"
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/target"
)

// buildForLaterGPUs returns the programs of PTX that a device link needs beside its machine code.
// It needs none if the driver can link the objects' own PTX rightly.
func (s *session) buildForLaterGPUs(ctx context.Context, set *input.Set, linked []pack.Program) (later []pack.Program, _ error) {
	if !s.emit().IsHost() || s.DryRun {
		return nil, nil
	}
	fallback := pack.JudgeFallback(set, linked)
	archs, named := choose.LaterGPUs(set, s.chooseRequest())
	for _, arch := range archs {
		if !named && fallback.Fault == "" {
			break
		}
		p, err := s.buildPTX(ctx, set, arch, fallback)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && p.Graph != nil:
			s.log.Say(fmt.Sprintf("adding PTX for %s, since %s", arch, fallback.Fault))
			later = append(later, p)
		case err == nil:
		case !named:
			s.log.Say(fmt.Sprintf("no PTX for %s: %s", arch, reasons(err)[0]))
		case fallback.IsLikeNVCC:
			s.log.Warn(noPTX(arch, err))
		default:
			return nil, noPTX(arch, err)
		}
	}
	return later, nil
}

// buildPTX returns no program if the objects' own PTX will do.
func (s *session) buildPTX(ctx context.Context, set *input.Set, arch target.Arch, fallback pack.Fallback) (pack.Program, error) {
	var errs []error
	for _, source := range choose.LackingPTX(set, arch) {
		// The driver looks past an earlier link with -r, to the objects that went into it.
		if fallback.Fault != "" || source.Host == nil || !source.Host.IsPartialLink() {
			errs = append(errs, fmt.Errorf("%s has only %s", source.Origin, source.Describe()))
		}
	}
	if len(errs) > 0 || fallback.Fault == "" {
		return pack.Program{}, errors.Join(errs...)
	}
	p, err := s.build(ctx, set, choose.Target{Arch: arch, Named: true}, func() {})
	if err == nil && p.ForDriver != nil { // which may refuse a kernel's stack
		p.Text, err = p.ForDriver()
		p.ForDriver = nil
	}
	return p, err
}

func noPTX(arch target.Arch, cause error) *Error {
	return &Error{
		Message: fmt.Sprintf("%s is asked for, but the program cannot be linked as PTX, so a GPU that it has no machine code for cannot load it", arch),
		Notes:   diag.FirstFew(reasons(cause)),
		Help:    fmt.Sprintf("leave out %s (in CMake, write %s-real), and name each GPU that is to run the program", arch, arch.Number()),
	}
}

func reasons(err error) (messages []string) {
	for _, e := range diag.Flatten(err) {
		messages = append(messages, diag.As(e).Message)
	}
	return messages
}
