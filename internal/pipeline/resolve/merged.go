package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/wrappers"
)

// A hindrance keeps a source from being linked from its PTX. It has help if the user can remove it.
type hindrance struct{ why, help string }

var (
	ofNVIDIA   = hindrance{why: "is one of NVIDIA's libraries"}
	notCrossed = hindrance{why: "has no call to or from Rust, and --whole-program is not given"}
	hasLTO     = hindrance{"has LTO IR, which nvlink optimises apart from the rest", "compile all the files with -dlto, or none"}
	isDebug    = hindrance{"was compiled with -G", "that is right for a debugger; for speed, use -lineinfo in place of -G"}

	// These hold thousands of kernels that are tuned already, which would take minutes to assemble.
	nvidiaLibrary = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^lib(cu(fft|blas|rand|solver|sparse|dnn|tensor)|npp|nvjpeg|nccl)\w*_static\w*\.a$`)
	})
)

// A merger chooses the sources that are linked from their PTX.
type merger struct {
	*resolver
	chosen map[*input.Source]*input.Image
	left   map[*input.Source]hindrance
}

// chooseMerged sets r.Whole, if the link is to inline between files.
func (r *resolver) chooseMerged() *merger {
	m := &merger{r, map[*input.Source]*input.Image{}, map[*input.Source]hindrance{}}
	whole := &WholeProgram{
		graph: r.Graph, IsAsked: r.WholeProgram, isFinal: !r.AllowUndefined,
		fromRust: map[string]bool{}, fromNVCC: map[string]bool{},
		unmerged: map[*input.Module]hindrance{}, registers: map[*input.Module]func() map[string]int{},
	}
	if r.WholeProgram {
		r.Whole = whole
		m.choose(r.set.Sources)
	} else if crossings := r.crossings(); len(crossings) > 0 {
		m.chooseCrossed(crossings, whole)
	}
	for _, source := range r.set.Sources {
		if h, ok := m.left[source]; ok {
			r.log.Say(fmt.Sprintf("%s: %s is linked as it is, since it %s", r.Arch, source.Origin, h.why))
		} else if image := m.chosen[source]; image != nil {
			whole.HasLines = whole.HasLines || slices.ContainsFunc(strings.Fields(image.Options), asksForLines)
			whole.PtxasOptions = m.optionsOf(source, whole.PtxasOptions)
		}
		whole.fromRust[source.String()] = source.Host.IsFromRust()
		whole.fromNVCC[source.String()] = source.Host == nil || !source.Host.IsFromRust() && !source.Host.IsFromClang()
	}
	return m
}

// optionsOf returns a chosen source's options for ptxas. Rust's PTX spells out all that it needs, and so takes the others'.
func (m *merger) optionsOf(source *input.Source, others []string) []string {
	if source.Host.IsFromRust() {
		return others
	}
	return strings.Fields(codeOptions(m.chosen[source]))
}

// choose takes the PTX of those sources that have any. ptxas assembles it all with one set of options, which are those of most.
func (m *merger) choose(sources []*input.Source) {
	if !m.Emit.IsMachineCodeFor(m.Arch) {
		return
	}
	images, hindrances := make([]*input.Image, len(sources)), make([]hindrance, len(sources))
	var parsers errgroup.Group
	parsers.SetLimit(max(m.Threads, 1))
	for i, source := range sources {
		parsers.Go(func() error {
			return m.Guard(func() error {
				images[i], hindrances[i] = m.ptxOf(source)
				return nil
			})
		})
	}
	_ = parsers.Wait() // an input that has shrunk fails again when it is next read
	counts, commonest := map[string]int{}, ""
	for i, image := range images {
		if image == nil || sources[i].Host.IsFromRust() {
			continue
		}
		options := codeOptions(image)
		if counts[options]++; counts[options] > counts[commonest] {
			commonest = options
		}
	}
	for i, source := range sources {
		switch image := images[i]; {
		case image != nil && (codeOptions(image) == commonest || source.Host.IsFromRust()):
			m.chosen[source] = image
		case image != nil:
			m.left[source] = hindrance{
				fmt.Sprintf("has the options %q for ptxas, and the others %q", codeOptions(image), commonest),
				"compile all the files with the same -fmad, -maxrregcount and -Xptxas",
			}
		case hindrances[i].why != "":
			m.left[source] = hindrances[i]
		}
	}
}

// ptxOf returns the PTX to link in place of a source's machine code, or why there is none. Bitcode has neither.
func (m *merger) ptxOf(source *input.Source) (*input.Image, hindrance) {
	picked := source.Pick(m.Arch, m.Emit)
	if picked == nil || picked.Kind == fatbin.Bitcode {
		return nil, hindrance{}
	}
	image, compute := source.PTXFor(picked, m.Arch), m.Arch.Compute()
	switch {
	case source.Member != "" && nvidiaLibrary().MatchString(filepath.Base(source.File)):
		return nil, ofNVIDIA
	case picked.Kind == fatbin.LTO:
		return nil, hasLTO
	case image == nil:
		return nil, hindrance{
			"has no PTX for " + compute.String(),
			fmt.Sprintf("compile through ptxlink setup DIR -- --whole-program, or add -gencode arch=%s,code=%[1]s", compute),
		}
	case slices.Contains(strings.Fields(image.Options), "-g"):
		return nil, isDebug
	}
	switch opened, err := image.Open(false); {
	case err != nil:
		return nil, hindrance{"has PTX that cannot be read: " + diag.As(err).Message, "compile it again; if that does not help, this is a fault in ptxlink"}
	case opened.PTX.Debug:
		return nil, isDebug
	}
	return image, hindrance{}
}

// A side is some code that a call between the languages starts or ends in. Its source is nil for a module that was an input by itself.
type side struct {
	*input.Module
	source *input.Source
}

func (s side) isRust() bool { return s.IsIR() || s.source != nil && s.source.Host.IsFromRust() }

// crossings returns the pairs of which one names a function of the other, at least one is Rust or other bitcode, and LLVM does not see both.
func (r *resolver) crossings() (pairs [][2]side) {
	isBundled := func(m *input.Module) bool { return m.PTX != nil }
	if r.Optimize == target.O0 || r.Relocatable || r.Emit.IsIR() || len(r.set.Sources) == 0 && !slices.ContainsFunc(r.set.Modules, isBundled) {
		return nil
	}
	var sides []side
	for _, m := range r.set.Modules {
		if m.Library == input.UserCode && m.Machine == nil {
			sides = append(sides, side{m, nil})
		}
	}
	for _, source := range r.set.Sources {
		if image := source.Pick(r.Arch, r.Emit); image != nil {
			if m, err := image.Open(r.Emit.IsMachineCodeFor(r.Arch)); err == nil { // selectModules reports it
				sides = append(sides, side{m, source})
			}
		}
	}
	if !slices.ContainsFunc(sides, side.isRust) {
		return nil
	}
	definers := map[string][]side{}
	for _, s := range sides {
		for _, symbol := range s.Symbols {
			if symbol.Kind != input.Function || symbol.Binding < input.Weak {
				continue
			}
			if _, isWrapper := wrappers.Lookup(symbol.Name); !isWrapper { // those have a pass of their own
				definers[symbol.Name] = append(definers[symbol.Name], s)
			}
		}
	}
	for _, user := range sides {
		// The cubin of a Rust object was assembled without knowing its callers, which costs its own kernels registers too.
		if user.source != nil && user.source.Host.IsFromRust() {
			pairs = append(pairs, [2]side{user, user})
		}
		for _, symbol := range user.Symbols {
			if symbol.Binding >= input.Local {
				continue
			}
			for _, definer := range definers[symbol.Name] {
				if (user.isRust() || definer.isRust()) && (!user.IsIR() || !definer.IsIR()) {
					pairs = append(pairs, [2]side{user, definer})
				}
			}
		}
	}
	return pairs
}

// chooseCrossed takes the PTX on both sides of each call between the languages, where both have any.
func (m *merger) chooseCrossed(crossings [][2]side, whole *WholeProgram) {
	crossed := map[*input.Source]bool{}
	for _, pair := range crossings {
		crossed[pair[0].source], crossed[pair[1].source] = true, true
	}
	m.choose(slices.DeleteFunc(slices.Clone(m.set.Sources), func(source *input.Source) bool { return !crossed[source] }))
	usable := m.chosen
	m.chosen = map[*input.Source]*input.Image{}
	for _, pair := range crossings {
		if slices.ContainsFunc(pair[:], func(s side) bool { return s.Machine != nil && usable[s.source] == nil }) {
			continue
		}
		m.Whole = whole
		for _, s := range pair {
			if image := usable[s.source]; image != nil {
				m.chosen[s.source] = image
			}
		}
	}
}

// note records what later steps may ask of the module that a source has given. picked is the image that a plain link takes.
func (m *merger) note(source *input.Source, picked *input.Image, module *input.Module) {
	if m.Whole == nil || module == nil {
		return
	}
	if module.Machine != nil {
		m.Whole.unmerged[module] = cmp.Or(m.left[source], notCrossed)
	}
	if picked.Kind == fatbin.Cubin {
		m.Whole.registers[module] = sync.OnceValue(func() map[string]int {
			if opened, err := picked.Open(true); err == nil {
				return object.CubinRegisters(opened.Machine.Data)
			}
			return nil // the link has had no other use for it
		})
	}
}

// warnOfUnmerged says where --whole-program has left calls between files that the user could have it inline, or has had nothing to work on.
func (r *resolver) warnOfUnmerged() {
	if !r.WholeProgram {
		return
	}
	unmerged, affected := maps.Clone(r.Whole.unmerged), map[*input.Module]bool{}
	for _, m := range r.Linked {
		if m.PTX != nil && m.PTX.Debug {
			unmerged[m] = isDebug
		}
	}
	for _, user := range r.Live {
		for _, d := range user.Uses {
			if d.Kind != input.Function || d.Module == nil || d.Module == user.Module || r.Whole.IsNVIDIAs(d.Module) {
				continue
			}
			if unmerged[d.Module] != hasLTO || unmerged[user.Module] != hasLTO {
				affected[d.Module], affected[user.Module] = true, true
			}
		}
	}
	isIdle := !slices.ContainsFunc(r.Linked, func(m *input.Module) bool { return unmerged[m] != isDebug && (m.Machine == nil || m.Machine.LTO) })
	var hindrances []hindrance
	files := map[hindrance][]string{}
	for _, m := range r.Modules {
		if h := unmerged[m]; h.help != "" && (affected[m] || isIdle && r.isLinked[m]) {
			if files[h] == nil {
				hindrances = append(hindrances, h)
			}
			files[h] = append(files[h], m.String())
		}
	}
	for _, h := range hindrances {
		warning := &diag.Error{Message: fmt.Sprintf("--whole-program has no effect on %s for %s, since it %s", files[h][0], r.Arch, h.why), Help: h.help}
		for _, other := range files[h][1:] {
			warning.Notes = append(warning.Notes, "nor on  "+other)
		}
		warning.Notes = diag.FirstFew(warning.Notes)
		r.log.Warn(warning)
	}
}

func asksForLines(option string) bool {
	return option == "--generate-line-info" || option == "-lineinfo"
}

// codeOptions returns those of an image's options that bear on the machine code.
func codeOptions(image *input.Image) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(image.Options), func(option string) bool {
		return asksForLines(option) || slices.Contains([]string{
			"--compile-only", "-c", "--verbose", "-v", "-O3", "-w", "--disable-warnings", "-Werror", "--warning-as-error",
			"-warn-spills", "--warn-on-spills", "-warn-lmem-usage", "--warn-on-local-memory-usage", "-warn-double-usage", "--warn-on-double-precision-use",
		}, option)
	}), " ")
}

// forHost returns a module of PTX in which the private variables that a host may register are kept too.
func forHost(m *input.Module) *input.Module {
	isCompilers := func(name string) bool {
		return slices.ContainsFunc([]string{"$", "_$_str", "__unnamed_", "__const_$_", "__cudart_", input.HostUses}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	kept := *m
	kept.Symbols = slices.Clone(m.Symbols)
	for i, s := range m.PTX.Symbols {
		if s.Linkage == ptxir.Private && s.Kind == ptxir.Variable && s.Space != ptxir.SharedSpace && !isCompilers(s.Name) && !m.Symbols[i].Localized {
			kept.Symbols[i].Keep = true
		}
	}
	return &kept
}
