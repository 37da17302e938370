package resolve

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// withRuntime adds cudadevrt to modules if they may call it. Like an archive's
// member, it is linked only if they do.
func (r *resolver) withRuntime(modules []*input.Module) ([]*input.Module, error) {
	isForLaterDeviceLink := r.Relocatable && r.Emit.IsHost() // which brings cudadevrt itself
	if !r.Emit.IsMachineCodeFor(r.Arch) || isForLaterDeviceLink || !r.Unlisted && !slices.ContainsFunc(modules, mayCallRuntime) {
		return modules, nil
	}
	source, err := r.Providers.Runtime()
	if source == nil {
		return modules, err
	}
	image := source.Pick(r.Arch, r.Emit)
	if image == nil {
		return modules, nil
	}
	whole, err := image.Open(true)
	if err != nil {
		return nil, err
	}
	m := *whole
	m.Lazy, m.Searched, m.Whole, m.Symbols = true, true, false, slices.Clone(whole.Symbols)
	for i := range m.Symbols {
		// Its own kernels must not bring it in, and the driver has all that it calls.
		if s := &m.Symbols[i]; s.Binding == input.Undefined {
			s.Binding = input.WeakUndefined
		} else if s.Kind == input.Kernel {
			s.Kind = input.Function
		}
	}
	r.Runtime = &m
	return append(modules, &m), nil
}

func mayCallRuntime(m *input.Module) bool {
	return slices.ContainsFunc(m.Symbols, func(s input.Symbol) bool { return s.Binding == input.Undefined && isRuntimeName(s.Name) })
}

func isRuntimeName(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "__"), "cuda") && !IsSupplied(name)
}

// gatherAssembly takes the PTX of every global_asm!, in archives too. What it
// defines and who uses that is known only to ptxas, so all of it is kept. A name
// that occurs in it is not undefined, and is kept if the inputs define it.
func (r *resolver) gatherAssembly() {
	var texts []string
	for _, m := range r.Modules {
		if m.Bitcode != nil && m.Bitcode.Asm != "" {
			texts = append(texts, m.Bitcode.Asm)
		}
	}
	slices.Sort(texts) // the inputs' order must not show
	r.Assembly = strings.Join(texts, "\n")
	r.InAssembly = map[string]bool{}
	for name := range namesIn(r.Assembly) {
		r.InAssembly[name] = true
	}
	r.keepNamedIn(r.Assembly, nil)
}

// keepNamedIn keeps the external definitions that assembly names, under those names.
func (r *resolver) keepNamedIn(assembly string, from *Definition) {
	for name := range namesIn(assembly) {
		if at, ok := r.table.winners[name]; ok && !at.Module.IsStandardLibrary() {
			d := r.reachByName(at, from)
			d.Root, d.UsedByName = true, true
		}
	}
}

// namesIn yields the words of PTX that could be symbols: not registers,
// directives, or opcodes with modifiers.
func namesIn(assembly string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(assembly) {
			line, _, _ = strings.Cut(line, "//")
			for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r > 0x7f || !isNameByte(byte(r)) && r != '.' && r != '%' }) {
				if !strings.ContainsAny(word, ".%") && !yield(word) {
					return
				}
			}
		}
	}
}

// reachRoots starts from the kernels and what else must be kept. It takes them
// in order of name, so that the order of the inputs does not show in the output.
func (r *resolver) reachRoots() error {
	var roots []Place
	var errs []error
	for _, name := range slices.Concat(r.Exports, r.Require) {
		if at, ok, err := r.lookUp(name); ok {
			roots = append(roots, at)
		} else {
			errs = append(errs, cmp.Or(err, r.advisor.missingExport(name)))
		}
	}
	kernels := r.definitionsWhere(func(_ *input.Module, s *input.Symbol) bool { return s.Kind == input.Kernel })
	// A constant that has a layout is for the host to write, even if nothing else brings in its member of an archive.
	roots = slices.Concat(roots, r.withoutUnlaunched(kernels), r.optioned, r.definitionsWhere(func(m *input.Module, s *input.Symbol) bool { return m.Whole && s.Binding >= input.Weak }))
	if r.Relocatable && !r.OnlyExports || len(kernels) == 0 && len(r.Exports) == 0 || r.Unlisted {
		roots = append(roots, r.libraryRoots()...)
	}
	var kept []Place
	for _, m := range r.Modules {
		if !m.Lazy {
			kept = append(kept, r.keptBy(m)...)
		}
	}
	byName := func(a, b Place) int { return cmp.Compare(a.Symbol().Name, b.Symbol().Name) }
	slices.SortStableFunc(roots, byName)
	slices.SortStableFunc(kept, byName)
	roots = slices.DeleteFunc(append(roots, kept...), func(at Place) bool { return at.Symbol().IsOptions })
	// Public aliases go first, to take over the private definitions that they name.
	for _, at := range roots {
		if at.isAlias() && at.Symbol().Binding != input.Local {
			r.reachByName(at, nil).Root = true
		}
	}
	for _, at := range roots {
		if !at.isAlias() {
			r.reach(at, nil).Root = true
		}
	}
	return errors.Join(errs...)
}

// libraryRoots returns the external definitions of the inputs that were named.
// Rust's own library is named in every link, and is kept only if it is all there is.
func (r *resolver) libraryRoots() []Place {
	own := slices.ContainsFunc(r.Modules, func(m *input.Module) bool { return !m.Searched && !m.IsStandardLibrary() })
	return r.definitionsWhere(func(m *input.Module, s *input.Symbol) bool {
		return s.Binding >= input.Weak && !m.Searched && (!own || !m.IsStandardLibrary())
	})
}

// definitionsWhere returns the winning definitions of the symbols that match.
func (r *resolver) definitionsWhere(match func(*input.Module, *input.Symbol) bool) (places []Place) {
	for _, m := range r.Modules {
		for i := range m.Symbols {
			if s := &m.Symbols[i]; s.Binding >= input.Local && match(m, s) {
				places = append(places, r.table.winner(Place{m, i}))
			}
		}
	}
	return places
}

func (r *resolver) keptBy(m *input.Module) (places []Place) {
	for i, s := range m.Symbols {
		if s.Keep && !s.IsOptions {
			places = append(places, r.table.winner(Place{m, i}))
		}
	}
	return places
}
