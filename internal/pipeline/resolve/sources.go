package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// selectModules returns the modules that take part in the link for this architecture.
func (r *resolver) selectModules() ([]*input.Module, error) {
	modules := slices.Clip(r.set.Modules)
	var errs []error
	var lacking []*input.Source
	merger := r.chooseMerged()
	merged := merger.chosen
	for _, source := range r.set.Sources {
		image := source.Pick(r.Arch, r.Emit)
		if image == nil {
			if !source.IsOptional() {
				lacking = append(lacking, source)
			}
			continue
		}
		m, err := cmp.Or(merged[source], image).Open(r.Emit.IsMachineCodeFor(r.Arch) && merged[source] == nil)
		if err == nil && (merged[source] != nil || r.Emit.IsHost() && r.Arch.Virtual && m.PTX != nil) {
			m = forHost(m)
		} else if err == nil {
			err = r.checkRelease(m)
		}
		merger.note(source, image, m)
		modules, errs = append(modules, m), append(errs, err)
	}
	if err := errors.Join(diag.JoinFirst(errs...), r.reportLacking(lacking)); err != nil {
		return nil, err
	}
	r.Unlisted = slices.ContainsFunc(modules, func(m *input.Module) bool { return m.Machine != nil && m.Machine.Unlisted })
	return r.withRuntime(modules)
}

// reportLacking returns an error for sources with no code for the architecture, or only warns of them if that is allowed.
func (r *resolver) reportLacking(sources []*input.Source) error {
	err := r.advisor.lackingArch(sources)
	if err == nil || !r.AllowMissingArch || !r.Emit.IsMachineCodeFor(r.Arch) {
		return err
	}
	for _, e := range diag.Flatten(err) {
		r.log.Warn(diag.As(e))
	}
	return nil
}

// checkRelease refuses machine code from a later toolkit than the one that would link it.
func (r *resolver) checkRelease(m *input.Module) error {
	if m.Machine == nil {
		return nil
	}
	toolkit, err := r.Toolkit()
	if err != nil || toolkit.Version.IsZero() || m.Machine.Toolkit.Compare(toolkit.Version) <= 0 {
		return nil //nolint:nilerr // assemble reports a missing toolkit
	}
	return &diag.Error{
		Message: fmt.Sprintf("%s was built by CUDA %s, which is newer than the toolkit that links it", m.Origin, m.Machine.Toolkit),
		Notes:   []string{fmt.Sprintf("this link uses CUDA %s, in %s", toolkit.Version, toolkit.Root)},
		Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path, or compile it again with CUDA %s", m.Machine.Toolkit, toolkit.Version),
	}
}
