package resolve

// Hot returns the code whose speed matters: what the roots call, short of a
// panic. A function whose address is taken counts only if such code calls
// through a pointer. Otherwise it is a callback of core::fmt's, or the host's.
func (g *Graph) Hot() map[*Definition]bool {
	isHot := make(map[*Definition]bool, len(g.Live))
	var hot []*Definition
	mark := func(d *Definition) {
		if !isHot[d] {
			isHot[d], hot = true, append(hot, d)
		}
	}
	for _, d := range g.Live {
		if d.Root || d.UsedByName {
			mark(d)
		}
	}
	callsPointer := false
	for i := 0; i < len(hot); i++ { //nolint:intrange // hot grows
		d := hot[i]
		for _, callee := range d.Calls {
			mark(callee)
		}
		if callsPointer || !d.CallsPointer || d.Module.IsStandardLibrary() {
			continue
		}
		callsPointer = true
		for _, d := range g.Live {
			if d.Taken && d.Module.IsIR() {
				mark(d)
			}
		}
	}
	return isHot
}
