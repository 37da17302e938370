package llvmir

import (
	"iter"
	"slices"
)

// An Attribute is one of LLVM's attributes that has no value, by its number in bitcode.
type Attribute uint8

// The attributes that a linker asks about, adds or drops.
const (
	AlwaysInline       Attribute = 2
	MinSize            Attribute = 6
	NoAlias            Attribute = 9
	NoInline           Attribute = 14
	NoRedZone          Attribute = 16
	OptimizeForSize    Attribute = 19
	SignExtended       Attribute = 24
	StackProtect       Attribute = 26
	StackProtectAlways Attribute = 27
	StackProtectStrong Attribute = 28
	ZeroExtended       Attribute = 34
	Cold               Attribute = 36
	OptimizeNone       Attribute = 37
	Convergent         Attribute = 43
	SafeStack          Attribute = 44
	Speculatable       Attribute = 53

	attrAlign    Attribute = 1
	attrReadNone Attribute = 20
	attrReadOnly Attribute = 21
	attrByValue  Attribute = 3
	attrResult   Attribute = 29 // sret
)

// Attributes is a set of attributes.
type Attributes uint64

// Set returns the set of some attributes.
func Set(attributes ...Attribute) (set Attributes) {
	for _, a := range attributes {
		set |= 1 << a
	}
	return set
}

// An attrGroupRecord holds the attributes of a function, its result or one parameter.
type attrGroupRecord struct {
	subject uint64 // attrOnFunction, 0 for the result, or a parameter's place from 1
	entries []uint64
}

const attrOnFunction = 0xffffffff

// The forms of an entry, which starts with one of these.
const (
	attrFormEnum   = 0
	attrFormNumber = 1
	attrFormKey    = 3
	attrFormPair   = 4
	attrFormNoType = 5
	attrFormType   = 6
)

// each yields the entries. Ranges and later forms, which only parameters and
// results have and which come after these, are yielded with all that follows them.
func (g attrGroupRecord) each(yield func(entry []uint64) bool) {
	for ops := g.entries; len(ops) > 1; {
		n := len(ops)
		switch ops[0] {
		case attrFormEnum, attrFormNoType:
			n = 2
		case attrFormNumber, attrFormType:
			n = min(3, n)
		case attrFormKey:
			n = endOfString(ops, 1)
		case attrFormPair:
			n = endOfString(ops, endOfString(ops, 1))
		}
		if !yield(ops[:n]) {
			return
		}
		ops = ops[n:]
	}
}

func endOfString(ops []uint64, start int) int {
	if i := slices.Index(ops[start:], 0); i >= 0 {
		return start + i + 1
	}
	return len(ops)
}

// attrEntries yields what an attribute list, numbered from 1, says of one subject.
func (m *Module) attrEntries(list, subject uint64) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		if m.loadAttributes() != nil || list-1 >= uint64(len(m.attrLists)) {
			return
		}
		for _, id := range m.attrLists[list-1].ops {
			if group := m.attrGroups[id]; group.subject == subject {
				for entry := range group.each {
					if !yield(entry) {
						return
					}
				}
			}
		}
	}
}

func (g *Global) attrList() uint64 {
	if g.Kind != Function {
		return 0
	}
	return g.fields[funcAttrs]
}

// Has reports whether a function has an attribute.
func (m *Module) Has(global int, attribute Attribute) bool {
	for entry := range m.attrEntries(m.Globals[global].attrList(), attrOnFunction) {
		if entry[0] == attrFormEnum && entry[1] == uint64(attribute) {
			return true
		}
	}
	return false
}

// ReturnsInMemory reports whether a function's first parameter is the place for its result.
func (m *Module) ReturnsInMemory(global int) bool {
	for entry := range m.attrEntries(m.Globals[global].attrList(), 1) {
		if entry[0] == attrFormType && entry[1] == uint64(attrResult) {
			return true
		}
	}
	return false
}

// MayWriteCopy reports whether a function's parameter is marked byval, and nothing says that the function only reads it.
func (m *Module) MayWriteCopy(global, param int) (byValue bool) {
	for entry := range m.attrEntries(m.Globals[global].attrList(), uint64(param+1)) {
		if isReadOnly(entry) || entry[0] == attrFormKey && text(entry[1:len(entry)-1]) == "nvvm.grid_constant" {
			return false
		}
		byValue = byValue || entry[0] == attrFormType && entry[1] == uint64(attrByValue)
	}
	return byValue
}

func isReadOnly(entry []uint64) bool {
	return entry[0] == attrFormEnum && (entry[1] == uint64(attrReadOnly) || entry[1] == uint64(attrReadNone))
}

// Target returns the CPU and the features that the module's functions were
// compiled for, such as "sm_90" and "+ptx78,+sm_90". Either may be empty.
func (m *Module) Target() (cpu, features string) {
	i := m.nextFunction(0)
	if i == len(m.Globals) {
		return "", ""
	}
	for entry := range m.attrEntries(m.Globals[i].attrList(), attrOnFunction) {
		end := endOfString(entry, 1)
		if entry[0] != attrFormPair || end == len(entry) {
			continue
		}
		switch key, value := text(entry[1:end-1]), entry[end:len(entry)-1]; key {
		case "target-cpu":
			cpu = text(value)
		case "target-features":
			features = text(value)
		}
	}
	return cpu, features
}

// Passed returns the type of a function as its callers pass values: where a
// parameter is a pointer marked byval, it has the type that is pointed to.
func (m *Module) Passed(global int) *Type {
	return m.passed(m.TypeOf(global), m.Globals[global].attrList())
}

func (m *Module) passed(signature *Type, list uint64) *Type {
	t := signature
	for i := 1; signature.Kind == FunctionType && i < len(signature.Elems); i++ {
		if signature.Elems[i].Kind != PointerType {
			continue
		}
		for entry := range m.attrEntries(list, uint64(i)) {
			if entry[0] == attrFormType && entry[1] == uint64(attrByValue) {
				t = Func(t.Result(), t.Params()...)
				t.Variadic, t.Elems[i] = signature.Variadic, m.typeAt(typeID(field(entry, 2)))
			}
		}
	}
	return t
}
