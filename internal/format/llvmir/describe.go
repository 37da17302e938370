package llvmir

import (
	"slices"
)

// A DebugKind is a kind of type in the source language.
type DebugKind uint8

// The kinds. Any other, such as a function's type, is DebugOther.
const (
	DebugOther DebugKind = iota
	DebugBasic
	DebugPointer
	DebugArray
	DebugStruct
	DebugUnion
	DebugEnum     // names for numbers
	DebugVariants // a Rust enum with fields
)

// A DebugType is a type as debug information describes it. Pointers may make a cycle of them.
type DebugType struct {
	Kind DebugKind
	Name string
	// Scope has the names of what it is declared in, outermost first.
	Scope []string
	// ID, if it is set, is the same in every module, and differs from any other type's.
	ID          string
	Size, Align uint64 // in bytes
	// Base is what it points to, its element, or the type of its numbers or its tag. It may be nil.
	Base *DebugType
	// Members are its fields, its enumerators or its variants.
	Members []DebugMember
	// TagOffset is where variants keep their tag.
	TagOffset uint64
	// Arguments are those of its generic arguments that are types.
	Arguments []*DebugType
}

// A DebugMember is a part of a type, or a function's parameter or variable.
type DebugMember struct {
	Name   string
	Type   *DebugType // nil for an enumerator
	Offset uint64
	// Value is an enumerator's, or a variant's tag. One variant may have none, and so stand for all other tags.
	Value    int64
	HasValue bool
}

// A Description is what debug information says of a function or a variable.
type Description struct {
	Scope []string
	// Type is a variable's, or a function's result. It is nil if there is no result.
	Type           *DebugType
	Params, Locals []DebugMember
}

// Describe returns nil for a global that was compiled without full debug information.
func (m *Module) Describe(global int) *Description {
	r := &describer{code: &Definition{m: m}, types: map[uint64]*DebugType{}}
	if m.loadTables() != nil || m.nodes(true).err != nil {
		return nil
	}
	if g := &m.Globals[global]; g.block != nil {
		var err error
		if r.code.body, err = decodeBody(m, g, true); err != nil {
			return nil
		}
		return r.function(r.node(r.code.body.subprogram()))
	}
	const mdVariableExpression, scope, variableType = 37, 1, 6
	for _, ops := range m.nodes(true).attached {
		if ops[0] == uint64(global) && field(ops, 1) == kindDebug {
			if pair := r.node(field(ops, 2) + 1); pair.code == mdVariableExpression {
				variable := r.node(field(pair.ops, 1))
				return &Description{Scope: r.scope(field(variable.ops, scope)), Type: r.typeAt(field(variable.ops, variableType))}
			}
		}
	}
	return nil
}

// A describer's references to nodes are their numbers plus one, as in records.
type describer struct {
	code  *Definition
	types map[uint64]*DebugType
	depth int
}

// mostDebugDepth bounds the walk of damaged metadata.
const mostDebugDepth = 1000

func (r *describer) node(ref uint64) node { return r.code.m.nodes(true).lookUp(r.code.body, ref-1) }

func (r *describer) text(ref uint64) string { return string(r.node(ref).text) }

func (r *describer) list(ref uint64) []uint64 {
	if n := r.node(ref); n.isTuple() {
		return n.ops
	}
	return nil
}

func (r *describer) integer(ref uint64) (int64, bool) {
	if n := r.node(ref); n.code == mdValue {
		return r.code.Integer(Value{id: uint32(n.ops[1])})
	}
	return 0, false
}

func (r *describer) function(subprogram node) *Description {
	const (
		scope, functionType, unit, retained = 1, 6, 12, 15
		emitEverything                      = 1
		localName, localType, localNumber   = 2, 5, 6
	)
	if subprogram.code != mdSubprogram || field(r.node(field(subprogram.ops, unit)).ops, unitEmissionKind) != emitEverything {
		return nil
	}
	d := &Description{Scope: r.scope(field(subprogram.ops, scope))}
	for i, ref := range r.list(field(r.node(field(subprogram.ops, functionType)).ops, 2)) {
		if i > 0 {
			d.Params = append(d.Params, DebugMember{Type: r.typeAt(ref)})
		} else if ref != 0 {
			d.Type = r.typeAt(ref)
		}
	}
	for _, ref := range r.list(field(subprogram.ops, retained)) {
		local := r.node(ref)
		switch name, number := r.text(field(local.ops, localName)), field(local.ops, localNumber); {
		case local.code != mdLocalVariable:
		case number == 0:
			d.Locals = append(d.Locals, DebugMember{Name: name, Type: r.typeAt(field(local.ops, localType))})
		case number <= uint64(len(d.Params)):
			d.Params[number-1].Name = name
		}
	}
	return d
}

func (r *describer) scope(ref uint64) (names []string) {
	for n := r.node(ref); len(names) < mostDebugDepth; {
		switch n.code {
		case mdNamespace, mdSubprogram:
			names, n = append(names, r.text(field(n.ops, 2))), r.node(field(n.ops, 1))
		case mdComposite:
			names, n = append(names, r.text(field(n.ops, typeName))), r.node(field(n.ops, typeScope))
		default:
			slices.Reverse(names)
			return names
		}
	}
	return nil
}

// The fields of derived and composite types.
const (
	typeTag, typeName, typeScope, typeBase, typeSize, typeAlign, typeOffset = 1, 2, 5, 6, 7, 8, 9

	memberValue = 11

	compositeElements, compositeArguments, compositeID, compositeTag = 11, 14, 15, 16
)

// DWARF's tags.
const (
	tagArray       = 0x01
	tagEnumeration = 0x04
	tagMember      = 0x0d
	tagPointer     = 0x0f
	tagStructure   = 0x13
	tagUnion       = 0x17
	tagVariantPart = 0x33
)

// bytes reads a size or an offset. From LLVM 21 those are nodes, which a flag tells.
func (r *describer) bytes(n node, at int) uint64 {
	isNode := uint64(2)
	if n.code == mdComposite {
		isNode = 4
	}
	if field(n.ops, 0)&isNode == 0 {
		return field(n.ops, at) / 8
	}
	bits, _ := r.integer(field(n.ops, at))
	return uint64(bits) / 8
}

// typeAt never returns nil.
func (r *describer) typeAt(ref uint64) *DebugType {
	if t := r.types[ref]; t != nil {
		return t
	}
	t, n := &DebugType{Align: 1}, r.node(ref)
	r.types[ref] = t
	r.depth++
	defer func() { r.depth-- }()
	switch {
	case r.depth > mostDebugDepth:
	case n.code == mdBasicType:
		t.Kind, t.Name, t.Size = DebugBasic, r.text(field(n.ops, basicName)), r.bytes(n, basicSize)
		t.Align = max(t.Size, 1)
	case n.code == mdDerivedType || n.code == mdComposite:
		t.Name, t.Scope = r.text(field(n.ops, typeName)), r.scope(field(n.ops, typeScope))
		t.Size, t.Align = r.bytes(n, typeSize), max(field(n.ops, typeAlign)/8, 1)
		t.Kind = map[uint64]DebugKind{tagArray: DebugArray, tagEnumeration: DebugEnum, tagPointer: DebugPointer, tagStructure: DebugStruct, tagUnion: DebugUnion}[field(n.ops, typeTag)]
		if t.Kind == DebugPointer || t.Kind == DebugArray || t.Kind == DebugEnum {
			t.Base = r.typeAt(field(n.ops, typeBase))
		}
		if n.code == mdComposite {
			t.ID = r.text(field(n.ops, compositeID))
			r.addMembers(t, n)
			for _, argument := range r.list(field(n.ops, compositeArguments)) {
				if parameter := r.node(argument); parameter.code == mdTemplateType {
					t.Arguments = append(t.Arguments, r.typeAt(field(parameter.ops, 2)))
				}
			}
		}
	}
	return t
}

func (r *describer) addMembers(t *DebugType, composite node) {
	for _, ref := range r.list(field(composite.ops, compositeElements)) {
		switch n := r.node(ref); {
		case n.code == mdEnumerator:
			const name, lowWord = 2, 3
			t.Members = append(t.Members, DebugMember{Name: r.text(field(n.ops, name)), Value: unsign(field(n.ops, lowWord)), HasValue: true})
		case n.code == mdDerivedType && field(n.ops, typeTag) == tagMember:
			member := DebugMember{Name: r.text(field(n.ops, typeName)), Type: r.typeAt(field(n.ops, typeBase)), Offset: r.bytes(n, typeOffset)}
			member.Value, member.HasValue = r.integer(field(n.ops, memberValue))
			t.Members = append(t.Members, member)
		case n.code == mdComposite && field(n.ops, typeTag) == tagVariantPart && t.Kind == DebugStruct:
			if tag := r.node(field(n.ops, compositeTag)); tag.code == mdDerivedType {
				t.Base, t.TagOffset = r.typeAt(field(tag.ops, typeBase)), r.bytes(tag, typeOffset)
			}
			t.Kind = DebugVariants
			r.addMembers(t, n)
		}
	}
}
