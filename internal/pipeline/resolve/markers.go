package resolve

import (
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Marker returns what d's section asks for, with what .options markers add, or nil.
func (d *Definition) Marker() *marker.Marker {
	switch {
	case d.Module == nil:
		return nil
	case d.options != nil:
		return d.options.marker
	}
	return d.Symbol().Marker
}

// isMarkedKernel reports whether d is a kernel that its compiler takes for an ordinary function.
func (d *Definition) isMarkedKernel() bool {
	return d.Kind == input.Kernel && d.Marker() != nil && !d.Global().Kernel
}

// checkMarkers reports those of every module, linked or not: a kernel whose
// marker is misspelt is no root, and would vanish.
func (c *checker) checkMarkers() error {
	var errs []error
	for _, m := range c.Modules {
		for _, mistake := range m.Mistakes {
			errs = append(errs, mistake)
		}
		for _, doubt := range m.Doubts {
			c.log.Warn(doubt)
		}
	}
	for _, d := range c.Live {
		if m := d.Marker(); m != nil && d.Kind == input.Kernel {
			if unfit := m.Suit(c.Arch); unfit != nil {
				errs = append(errs, d.Refusal(unfit.Message, unfit.Help))
			}
		}
	}
	return errors.Join(errs...)
}

// suitClusters asks to raise an architecture that no one chose to the first that has clusters, if a kernel has them.
func (r *resolver) suitClusters() error {
	if r.Target.Named || r.Target.Asked || r.Arch != target.Baseline {
		return nil
	}
	for _, d := range r.Live {
		if m := d.Marker(); m != nil && m.Cluster != nil {
			return &choose.Raise{To: target.Arch{SM: marker.ClusterSM}, Why: fmt.Sprintf("which the clusters of %s need", d)}
		}
	}
	return nil
}
