package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/ptx"
)

// selectModules returns the modules that take part in the link for this architecture.
func (r *resolver) selectModules() ([]*input.Module, error) {
	modules := slices.Clip(r.set.Modules)
	var errs []error
	var lacking []*input.Source
	merged := r.chooseWholeProgram()
	for _, source := range r.set.Sources {
		image := source.Pick(r.Arch, r.Emit)
		if image == nil {
			if !source.IsOptional() {
				lacking = append(lacking, source)
			}
			continue
		}
		m, err := cmp.Or(merged[source], image).Open(r.Emit.IsMachineCodeFor(r.Arch) && merged[source] == nil)
		if err == nil && merged[source] != nil {
			m = forHost(m)
		} else if err == nil {
			err = r.checkRelease(m)
		}
		modules, errs = append(modules, m), append(errs, err)
	}
	if err := errors.Join(diag.JoinFirst(errs...), r.advisor.lackingArch(lacking)); err != nil {
		return nil, err
	}
	r.Unlisted = slices.ContainsFunc(modules, func(m *input.Module) bool { return m.Machine != nil && m.Machine.Unlisted })
	return r.withRuntime(modules)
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

// chooseWholeProgram returns the PTX to merge in place of each source's machine code, where it has any.
// ptxas assembles it all with one set of options, which are those of most.
func (r *resolver) chooseWholeProgram() map[*input.Source]*input.Image {
	if !r.WholeProgram || !r.Emit.IsMachineCodeFor(r.Arch) {
		return nil
	}
	chosen, counts, commonest := map[*input.Source]*input.Image{}, map[string]int{}, ""
	leave := func(source *input.Source, why string) {
		delete(chosen, source)
		r.log.Say(fmt.Sprintf("%s: %s is linked as it is, since it %s", r.Arch, source.Origin, why))
	}
	for _, source := range r.set.Sources {
		picked := source.Pick(r.Arch, r.Emit)
		if picked == nil || picked.Kind == fatbin.Bitcode {
			continue
		}
		switch image := source.PTXFor(picked, r.Arch); {
		case picked.Kind == fatbin.LTO:
			leave(source, "has LTO IR, which nvlink optimises as a whole")
		case image == nil:
			leave(source, "has no PTX for "+r.Arch.Compute().String())
		case slices.Contains(strings.Fields(image.Options), "-g"):
			leave(source, "was compiled with -G")
		default:
			options := codeOptions(image)
			if chosen[source], counts[options] = image, counts[options]+1; counts[options] > counts[commonest] {
				commonest = options
			}
		}
	}
	for _, source := range r.set.Sources {
		if image := chosen[source]; image != nil && codeOptions(image) != commonest {
			leave(source, fmt.Sprintf("has the options %q for ptxas, and the others %q", codeOptions(image), commonest))
		} else if image != nil && !r.HasLines {
			r.HasLines = slices.ContainsFunc(strings.Fields(image.Options), asksForLines)
		}
	}
	r.PtxasOptions = strings.Fields(commonest)
	var parsers errgroup.Group
	parsers.SetLimit(max(r.Threads, 1))
	for _, image := range chosen {
		parsers.Go(func() error {
			return r.Guard(func() error {
				_, err := image.Open(false)
				return err
			})
		})
	}
	_ = parsers.Wait() // each error comes again, in order
	return chosen
}

func asksForLines(option string) bool {
	return option == "--generate-line-info" || option == "-lineinfo"
}

// codeOptions returns those of an image's options that bear on the machine code.
func codeOptions(image *input.Image) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(image.Options), func(option string) bool {
		return asksForLines(option) || slices.Contains([]string{"--compile-only", "-c", "--verbose", "-v"}, option)
	}), " ")
}

// forHost returns a module of PTX in which the private variables that a host may register are kept too.
func forHost(m *input.Module) *input.Module {
	kept := *m
	kept.Symbols = slices.Clone(m.Symbols)
	for i, s := range m.PTX.Symbols {
		if s.Linkage == ptx.Private && s.Kind == ptx.Variable && s.Space != ".shared" && !strings.HasPrefix(s.Name, "$") && !m.Symbols[i].Localized {
			kept.Symbols[i].Keep = true
		}
	}
	return &kept
}
