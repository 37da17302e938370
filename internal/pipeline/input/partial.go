package input

import "slices"

// dropPrelinked leaves out each source whose code the first of its object already holds.
// nvcc -r links some objects' device code, and then joins the result and those same objects into one.
func (o *opener) dropPrelinked() {
	linked := map[*Host]map[string]bool{}
	o.Sources = slices.DeleteFunc(o.Sources, func(source *Source) bool {
		if source.Host == nil || !source.Host.HasPartialLink {
			return false
		}
		if names := linked[source.Host]; names != nil {
			return !slices.ContainsFunc(source.definitions(), func(s Symbol) bool { return !names[s.Name] && (s.Binding == Strong || s.Kind == Kernel) })
		}
		linked[source.Host] = map[string]bool{}
		for _, s := range source.definitions() {
			linked[source.Host][s.Name] = true
		}
		return false
	})
}

// definitions returns those of a source's first image. The link reports one that cannot be read, if it needs that.
func (source *Source) definitions() []Symbol {
	if len(source.Images) == 0 {
		return nil
	}
	m, err := source.Images[0].Open(false)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.Symbols), func(s Symbol) bool { return s.Binding < Local })
}
