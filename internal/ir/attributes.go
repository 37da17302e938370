package ir

import "slices"

// functionAttrs is the little that a linker needs of a function's attributes.
type functionAttrs struct {
	cpu, features string
	noInline      bool
}

func (m *Module) attrsOf(g *Global) (attrs functionAttrs) {
	if g.Kind != Function || m.loadAttributes() != nil || g.fields[funcAttrs]-1 >= uint64(len(m.attrLists)) {
		return attrs
	}
	for _, id := range m.attrLists[g.fields[funcAttrs]-1].ops {
		if group := m.attrGroups[id]; field(group, 1) == attrOnFunction {
			attrs.read(group[2:])
		}
	}
	return attrs
}

// read goes through a group's entries, up to a form that functions do not have.
func (a *functionAttrs) read(ops []uint64) {
	skip := func(n int) { ops = ops[min(n, len(ops)):] }
	word := func() string {
		end := max(slices.Index(ops, 0), 0)
		defer skip(end + 1)
		return text(ops[:end])
	}
	for len(ops) > 1 {
		form := ops[0]
		switch skip(1); form {
		case attrFormEnum:
			a.noInline = a.noInline || ops[0] == attrNoInline
			skip(1)
		case attrFormNumber:
			skip(2)
		case attrFormKey:
			word()
		case attrFormPair:
			if key, value := word(), word(); key == "target-cpu" {
				a.cpu = value
			} else if key == "target-features" {
				a.features = value
			}
		default:
			return
		}
	}
}

// Target returns the CPU and the features that the module's functions were
// compiled for, such as "sm_90" and "+ptx78,+sm_90". Either may be empty.
func (m *Module) Target() (cpu, features string) {
	for i := range m.Globals {
		if g := &m.Globals[i]; g.Defined && g.Kind == Function {
			attrs := m.attrsOf(g)
			return attrs.cpu, attrs.features
		}
	}
	return "", ""
}

// NoInline reports whether a function must not be inlined.
func (m *Module) NoInline(global int) bool { return m.attrsOf(&m.Globals[global]).noInline }
