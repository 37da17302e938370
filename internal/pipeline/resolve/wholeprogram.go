package resolve

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// A WholeProgram holds all that --whole-program decides: which sources are linked from their PTX, how
// ptxas is to assemble that, and which calls may be inlined. Later steps ask it, and never see the flag.
type WholeProgram struct {
	// PtxasOptions are those that the merged PTX was compiled with, and HasLines is set if any has -lineinfo.
	PtxasOptions []string
	HasLines     bool

	graph   *Graph
	isFinal bool // no later link can replace a weak definition
}

// CrossesFiles returns the functions to inline, by their names in the output. It is empty if w is nil.
func (w *WholeProgram) CrossesFiles() map[string]bool {
	if w == nil {
		return nil
	}
	across := map[string]bool{}
	for _, user := range w.graph.Live {
		for _, d := range user.Uses {
			// A compiler has had its say on the calls within a file, and LLVM on those within bitcode.
			if d.Kind == input.Function && d.Module != nil && d.Module != user.Module && (d.Module.PTX != nil || user.Module.PTX != nil) {
				across[d.Output] = !d.NoInline && (w.isFinal || d.Symbol().Binding != input.Weak) && !w.isDebug(d.Module)
			}
		}
	}
	return across
}

// isDebug reports whether a debugger is to find a module's functions as frames.
func (w *WholeProgram) isDebug(m *input.Module) bool {
	return m.PTX != nil && m.PTX.Debug || m.IsIR() && w.graph.DebugInfo == llvmir.FullDebug
}

// chooseWholeProgram returns the PTX to merge in place of each source's machine code, where it has any.
// ptxas assembles it all with one set of options, which are those of most.
func (r *resolver) chooseWholeProgram() map[*input.Source]*input.Image {
	if !r.WholeProgram {
		return nil
	}
	if r.Whole = (&WholeProgram{graph: r.Graph, isFinal: !r.AllowUndefined}); !r.Emit.IsMachineCodeFor(r.Arch) {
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
		} else if image != nil && !r.Whole.HasLines {
			r.Whole.HasLines = slices.ContainsFunc(strings.Fields(image.Options), asksForLines)
		}
	}
	r.Whole.PtxasOptions = strings.Fields(commonest)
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
		if s.Linkage == ptxir.Private && s.Kind == ptxir.Variable && s.Space != ptxir.SharedSpace && !strings.HasPrefix(s.Name, "$") && !m.Symbols[i].Localized {
			kept.Symbols[i].Keep = true
		}
	}
	return &kept
}
