package passes

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// Options say which passes to turn off, and what to show.
type Options struct {
	Disabled, DumpAfter []string
	// Dumps receives each dump in one write.
	Dumps io.Writer
	// VerifyEach checks the PTX after every pass, and not only before it is printed.
	VerifyEach bool
}

// A Set is the passes of one link. The zero Set has them all. It is safe for concurrent use.
type Set struct{ options Options }

// NewSet refuses a name that no pass has.
func NewSet(options Options) (Set, error) {
	for _, name := range slices.Concat(options.Disabled, options.DumpAfter) {
		if _, err := Find(name); err != nil {
			return Set{}, err
		}
	}
	return Set{options}, nil
}

// Find returns the pass that has a name, or an error that suggests the nearest.
func Find(name string) (*pass.Pass, error) {
	if i := slices.IndexFunc(all, func(p *pass.Pass) bool { return p.Name == name }); i >= 0 {
		return all[i], nil
	}
	nearest := slices.MinFunc(all, func(a, b *pass.Pass) int {
		return levenshtein.ComputeDistance(a.Name, name) - levenshtein.ComputeDistance(b.Name, name)
	})
	return nil, diag.Usage("unknown pass: "+name, fmt.Sprintf("the nearest is %s; ptxlink passes lists them all", nearest.Name))
}

// Key is the same for two sets just if they make the same code.
func (s Set) Key() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(s.options.Disabled))), ",")
}

// Dumps reports whether any code is to be shown, which a cached result would not do.
func (s Set) Dumps() bool { return len(s.options.DumpAfter) > 0 }

// Runs reports whether a pass is on, and is needed for a target.
func (s Set) Runs(p *pass.Pass, t pass.Target) bool {
	return (p.When == nil || p.When(t)) && (p.Kind != pass.Workaround || p.Fault.Affects(t)) && !slices.Contains(s.options.Disabled, p.Name)
}

// A step is one of a pass's.
type step struct {
	*pass.Step
	pass *pass.Pass
}

// steps returns those that run at some stages, stage by stage.
func (s Set) steps(t pass.Target, stages ...pass.Stage) (steps []step) {
	for _, stage := range stages {
		for _, p := range all {
			for i := range p.Steps {
				if own := &p.Steps[i]; own.Stage == stage && s.Runs(p, t) && (own.When == nil || own.When(t)) {
					steps = append(steps, step{own, p})
				}
			}
		}
	}
	return steps
}

func (s Set) dumpsAfter(p *pass.Pass) bool { return slices.Contains(s.options.DumpAfter, p.Name) }

// dump writes some code under a comment, in that code's language, that says where it is from.
func (s Set) dump(comment, after, what string, code []byte) {
	// A link does not fail for its log.
	_, _ = s.options.Dumps.Write(fmt.Appendf(nil, "%s after %s: %s\n%s\n", comment, after, text.Printable(what), bytes.TrimSpace(code)))
}
