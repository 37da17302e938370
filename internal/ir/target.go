package ir

import "strings"

// Target returns the CPU and the features that the module's functions were
// compiled for, such as "sm_90" and "+ptx78,+sm_90". Either may be empty.
func (m *Module) Target() (cpu, features string) {
	if m.loadTables() != nil {
		return "", ""
	}
	for i := range m.Globals {
		g := &m.Globals[i]
		if g.Kind != Function || !g.Defined || g.fields[funcAttrs]-1 >= uint64(len(m.attrLists)) {
			continue
		}
		for _, id := range m.attrLists[g.fields[funcAttrs]-1].ops {
			if group := m.attrGroups[id]; field(group, 1) == attrOnFunction {
				entries := text(group)
				cpu, features = pairValue(entries, "target-cpu"), pairValue(entries, "target-features")
			}
		}
		if cpu != "" {
			break
		}
	}
	return cpu, features
}

func pairValue(entries, key string) string {
	_, rest, _ := strings.Cut(entries, string(rune(attrFormPair))+key+"\x00")
	value, _, _ := strings.Cut(rest, "\x00")
	return value
}

// SharedMemory is the address space of memory that a block's threads share.
const SharedMemory = 3

// AddressSpace returns the address space of a variable, and 0 for other globals.
func (g *Global) AddressSpace() uint64 {
	if g.Kind != Variable {
		return 0
	}
	return g.fields[varFlags] >> 2
}
