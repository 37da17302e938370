package join

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
)

// checkStillUndefined reports the undefined symbols that optimisation has not
// removed, and any that LLVM or inline assembly has brought in.
func (j *joiner) checkStillUndefined() error {
	if j.AllowUndefined || j.Unlisted {
		return nil
	}
	externs := map[string]*resolve.Definition{}
	for _, d := range j.Externs {
		externs[d.Output] = d
	}
	var missing []*resolve.Definition
	var errs []error
	for _, s := range j.ptx.Symbols {
		winner, defined := j.Winner(s.Name)
		switch d := externs[s.Name]; {
		case s.Defined || resolve.IsSupplied(s.Name) || defined && winner.Module.Machine != nil || d != nil && d.Supplied && !j.InAssembly[s.Name]:
		case d != nil:
			missing = append(missing, d)
		default:
			errs = append(errs, j.unforeseen(s))
		}
	}
	slices.SortFunc(missing, func(a, b *resolve.Definition) int { return a.Number - b.Number })
	return errors.Join(append(errs, j.ReportUndefined(missing))...)
}

// unforeseen reports an undefined symbol that the inputs' bitcode does not have.
func (j *joiner) unforeseen(s *ptxir.Symbol) *diag.Error {
	e := &diag.Error{
		Message: "undefined symbol: " + s.Name,
		Help:    "LLVM calls it for an operation that the GPU lacks, such as one on f128 or a misaligned atomic; change that code",
	}
	if j.InAssembly[s.Name] {
		e.Help = "module assembly declares it; add the file that defines it"
	}
	for _, user := range j.ptx.Symbols {
		if slices.Contains(user.Refs, s.Name) {
			e.Notes = append(e.Notes, "used by  "+j.ByOutput(user.Name).String())
		}
	}
	e.Notes = diag.FirstFew(e.Notes)
	return e
}

func (j *joiner) explainPTXErrors(err error) error {
	errs := diag.Flatten(err)
	for i, err := range errs {
		var calls *ptxir.MismatchError
		var unfit *ptxir.TargetError
		switch {
		case errors.As(err, &calls) && !strings.Contains(calls.Declared, ".func ") && !strings.Contains(calls.Declared, ".entry "):
			errs[i] = resolve.Misdeclared(calls.Name, "as  "+calls.Declared+" "+j.whereUsed(calls), "as   "+calls.Defined+" in "+j.whereDefined(calls))
		case errors.As(err, &calls):
			errs[i] = resolve.Mismatch(calls.Name, calls.Declared+" "+j.whereUsed(calls), calls.Defined+" in "+j.whereDefined(calls))
		case errors.As(err, &unfit):
			errs[i] = &diag.Error{
				Message: fmt.Sprintf("%s: this PTX is for %s, and the link is for %s", unfit.Input, unfit.Have, unfit.Want),
				Help:    fmt.Sprintf("compile it for %s, or link with --arch %s (in Rust, -C link-arg=--arch=%[2]s)", unfit.Want, unfit.Have),
			}
		default:
			errs[i] = diag.As(err)
		}
	}
	return errors.Join(errs...)
}

func (j *joiner) whereUsed(e *ptxir.MismatchError) string {
	for _, user := range j.Live {
		if isCompiled(e.DeclaredIn) && user.Module.IsIR() && slices.ContainsFunc(user.Uses, func(d *resolve.Definition) bool { return d.Output == e.Name }) {
			return fmt.Sprintf("by %s (%s)", user, user.Module.Short())
		}
	}
	return "in " + e.DeclaredIn
}

func (j *joiner) whereDefined(e *ptxir.MismatchError) string {
	if at, ok := j.Winner(e.Name); ok {
		return at.Module.Short()
	}
	return e.DefinedIn
}
