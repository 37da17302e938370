package llvmir

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// An Extract describes a module made of parts of another. Its functions have the two
// calling conventions that PTX has, a kernel's and the ordinary one, and no
// visibility or comdat: those guide a linker, whose choices have been made.
type Extract struct {
	// Define lists the functions and variables to copy, whose debug information
	// was kept unless Debug is NoDebug. Whatever else they use is declared.
	Define []*Definition
	// Bind says how each global appears.
	Bind func(global int) Binding
	// Supply says how something that an edit needs appears.
	Supply func(Need) Binding
	Debug  Debug
	// Shorten, if set, gives what to call something in the debug information in place of its name.
	Shorten func(name []byte) []byte
	// LinkageNames gives a function that has no linkage name its name for one.
	LinkageNames bool
	// UnitsAsStructs describes a basic type of no size, as Rust's () and ! are, as an empty struct.
	UnitsAsStructs bool
	// PackedAsBytes gives a byval parameter an array of bytes for its type, if it is less aligned than that type.
	PackedAsBytes bool
	// Add is added to every function but LLVM's own, and to calls of inline
	// assembly and through pointers.
	Add Attributes
	// Drop is taken from every function and every call.
	Drop Attributes

	Triple, DataLayout string
	// CPU and Features replace the target attributes of each function defined.
	CPU, Features string
}

// A Binding is how a global appears in an Extract.
type Binding struct {
	// Name may be another global's, which the two then become.
	Name string
	// Linkage applies to a definition.
	Linkage Linkage
	// Null replaces an undefined global with a null pointer.
	Null bool

	// NoSection takes a definition out of the section that it asks for.
	NoSection bool

	// Kernel applies to a function.
	Kernel bool
	// Inline takes noinline off its calls, where rustc repeats it.
	Inline bool

	// Space is where a variable is. If the module has it elsewhere, its address is converted.
	Space Space
	// Mutable makes a variable of a constant.
	Mutable bool
	// Type and Align, if set, replace those with which a variable is declared.
	Type  *Type
	Align uint64
}

// Debug is how much debug information an Extract keeps.
type Debug uint8

// The amounts of debug information.
const (
	NoDebug Debug = iota
	LinesOnly
	FullDebug
)

// An extractor writes one Extract: it first numbers all that is needed, then writes it.
type extractor struct {
	*Extract
	m  *Module
	md *moduleNodes
	w  *bitstream.Writer

	globals   []*extractedGlobal
	byName    map[string]*extractedGlobal
	own       map[uint64]*extractedGlobal // the definitions, by their numbers in the module
	constants []constant
	// values maps the number of a module-level value to its place in globals,
	// or to the complement of its place in constants. Values that the module
	// lacks are numbered from firstMade.
	values   map[uint64]int
	pending  []uint64          // constants whose operands are not yet numbered
	operands map[*Value]uint64 // those of added instructions that are module-level values
	types    typeTable
	attrs    attrTable
	// targetAttrs are the CPU and the features, as an attrKey holds them.
	targetAttrs string
	nodes       nodeTable
	pruner      *pruner // nil if all debug information is copied, or none
	err         error
}

const firstMade = 1 << 40

type extractedGlobal struct {
	*Global
	Binding    Binding
	place      int
	typ        typeID
	definition *Definition // nil for a declaration
	value      uint64      // a variable's initialiser
}

// Extract returns the bitcode of the module that extract describes.
func (m *Module) Extract(extract *Extract) ([]byte, error) {
	md := m.nodes(extract.Debug != NoDebug)
	if err := cmp.Or(m.loadTables(), md.err); err != nil {
		return nil, err
	}
	c := &extractor{
		Extract: extract, m: m, md: md, byName: map[string]*extractedGlobal{}, own: map[uint64]*extractedGlobal{},
		values: map[uint64]int{}, operands: map[*Value]uint64{},
		targetAttrs: pairEntry("target-cpu", extract.CPU) + pairEntry("target-features", extract.Features),
	}
	size := 1024 + 8*len(m.typeRecords)
	for _, d := range extract.Define {
		c.define(d)
		size += 12*d.Size + 256
	}
	if extract.Debug != NoDebug {
		c.pruner, size = newPruner(m), 3*size+4*len(md.nodes)
	}
	if c.pruner != nil {
		c.pruner.trimUnits(func(global uint64) bool { return c.own[global] != nil })
	}
	for i := range extract.Define {
		c.gatherDefinition(c.globals[i])
	}
	c.gatherModuleMetadata()
	c.gatherConstants()
	for _, g := range c.globals {
		c.functionAttrs(g)
	}
	if c.err != nil {
		return nil, c.err
	}
	c.w = bitstream.NewWriter(Magic, size)
	c.writeModule()
	return c.w.Bytes(), c.err
}

func (c *extractor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *extractor) define(d *Definition) {
	g := c.add(&c.m.Globals[d.global], c.Bind(d.global))
	g.definition, c.own[uint64(d.global)] = d, g
	c.values[uint64(d.global)] = c.addressIn(g, g.Space())
}

func (c *extractor) add(global *Global, binding Binding) *extractedGlobal {
	g := &extractedGlobal{Global: global, Binding: binding, place: len(c.globals), typ: typeID(global.fields[funcType])}
	c.globals, c.byName[binding.Name] = append(c.globals, g), g
	return g
}

func (c *extractor) gatherDefinition(g *extractedGlobal) {
	switch d := g.definition; {
	case g.Kind == Function:
		if d.body.entry != nil {
			g.typ = c.typeID(d.body.entry.signature)
		}
		c.gatherBody(d.body)
	case g.Kind != Variable:
		c.fail(errors.New("only functions and variables can be defined"))
	case d.listed != nil:
		g.value, g.typ = c.makeList(d)
	case d.image != nil:
		g.value, g.typ = c.makeImage(d)
	default:
		g.value = g.fields[varInit] - 1
		c.gatherValue(g.value)
	}
}

// gatherValue gives a module-level value a place in the output.
func (c *extractor) gatherValue(id uint64) {
	if _, ok := c.values[id]; ok {
		return
	}
	globals := uint64(len(c.m.Globals))
	switch target, inlined := c.m.inlinedAlias(id); {
	case id >= uint64(c.m.valueCount()):
		c.fail(errors.New("damaged bitcode: it uses a constant that does not exist"))
	case id >= globals:
		c.values[id] = c.addConstant(c.m.constants[id-globals])
		c.pending = append(c.pending, id)
	case inlined:
		c.values[id] = 0 // in case it stands for itself
		c.gatherValue(target)
		c.values[id] = c.values[target]
	default:
		g, binding := &c.m.Globals[id], c.Bind(int(id))
		if binding.Null {
			c.values[id] = c.addConstant(constant{record: record{code: constNull}, typ: c.typeID(Pointer(g.Space()))})
		} else {
			c.values[id] = c.addressIn(c.declare(g, binding), g.Space())
		}
	}
}

func (c *extractor) gatherConstants() {
	for len(c.pending) > 0 {
		id := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		k := &c.m.constants[id-uint64(len(c.m.Globals))]
		c.fail(k.eachOperand(func(op int) { c.gatherValue(k.ops[op]) }))
	}
}

func (c *extractor) declare(global *Global, binding Binding) *extractedGlobal {
	g, ok := c.byName[binding.Name]
	if !ok {
		if g = c.add(c.declarable(global), binding); binding.Type != nil && g.Kind == Variable {
			g.typ = c.typeID(binding.Type)
		}
	}
	return g
}

// declarable returns g, or for an alias the function or variable that it looks like.
func (c *extractor) declarable(g *Global) *Global {
	switch typ := g.fields[aliasType]; {
	case g.Kind == Function || g.Kind == Variable:
		return g
	case c.m.typ(typeID(typ)).code == typeFunction:
		return newGlobal(Function, typeID(typ))
	default:
		return newGlobal(Variable, typeID(typ))
	}
}

func newGlobal(kind Kind, typ typeID) *Global {
	fields := make([]uint64, funcGC)
	if fields[funcType] = uint64(typ); kind == Variable {
		fields[varFlags] = varExplicitType
	}
	return &Global{Kind: kind, fields: fields}
}

// number returns the new number of any value of the module, or of a function with no edits.
func (c *extractor) number(id uint64) uint64 {
	if base := uint64(c.m.valueCount()); id >= base && id < firstMade {
		return id - base + uint64(len(c.globals)+len(c.constants))
	}
	at := c.values[id]
	if at < 0 {
		at = len(c.globals) + ^at
	}
	return uint64(at)
}

// has reports whether a value is in the output. A function's own always are.
func (c *extractor) has(id uint64) bool {
	_, ok := c.values[id]
	return ok || id >= uint64(c.m.valueCount())
}

func (c *extractor) writeModule() {
	w := c.w
	w.Enter(blockIdentification)
	w.Text(identProducer, c.m.Producer)
	w.Record(identEpoch, 0)
	w.End()

	w.Enter(blockModule)
	w.Record(moduleVersion, 2)
	c.writeTypes()
	c.writeAttributes()
	w.Text(moduleTriple, c.Triple)
	w.Text(moduleLayout, c.DataLayout)
	w.Text(moduleSource, "ptxlink")
	for _, name := range c.m.sections {
		w.Text(moduleSection, name)
	}
	var strtab []byte
	for _, g := range c.globals {
		code, fields := c.globalRecord(g)
		w.Record(code, append([]uint64{uint64(len(strtab)), uint64(len(g.Binding.Name))}, fields...)...)
		strtab = append(strtab, g.Binding.Name...)
	}
	writeConstants(w, c.constants, c.number)
	c.writeKinds()
	for _, b := range c.m.verbatim {
		c.copyBlock(b)
	}
	c.writeModuleMetadata()
	for _, d := range c.Define {
		if d.body != nil {
			c.writeBody(d.body)
		}
	}
	w.End()

	w.Enter(blockStrtab)
	w.Blob(strtabBlob, nil, strtab)
	w.End()
}

func (c *extractor) writeTypes() {
	c.w.Enter(blockTypes)
	c.w.Record(typeCount, uint64(len(c.m.types)+len(c.types.added)))
	for _, t := range slices.Concat(c.m.typeRecords, c.types.added) {
		c.w.Record(t.code, t.ops...)
	}
	c.w.End()
}

func (c *extractor) copyBlock(b bitstream.Block) {
	c.w.Enter(b.ID)
	in := b.Open()
	for in.Next() {
		if !in.IsBlock {
			c.w.Record(in.Code, in.Ops...)
		}
	}
	c.fail(in.Err())
	c.w.End()
}

func (c *extractor) globalRecord(g *extractedGlobal) (code uint32, fields []uint64) {
	if g.Kind == Function {
		code, fields = moduleFunction, c.functionFields(g)
	} else {
		code, fields = moduleVariable, c.variableFields(g)
	}
	if fields[funcType], fields[funcLinkage] = uint64(g.typ), uint64(External); g.definition != nil {
		fields[funcLinkage] = uint64(g.Binding.Linkage)
	}
	return code, fields
}

func (c *extractor) functionFields(g *extractedGlobal) []uint64 {
	fields := make([]uint64, funcFields)
	copy(fields, g.fields)
	fields[funcAttrs], fields[funcVisibility], fields[funcGC], fields[funcCallingConv], fields[funcIsProto] = c.functionAttrs(g), 0, 0, 0, 1
	if g.Binding.Kernel {
		fields[funcCallingConv] = callingConvKernel
	}
	if g.definition != nil {
		fields[funcIsProto] = 0
	}
	if g.Binding.NoSection {
		fields[funcSection] = 0
	}
	return fields
}

func (c *extractor) variableFields(g *extractedGlobal) []uint64 {
	fields := make([]uint64, varFields)
	copy(fields, g.fields)
	fields[varVisibility], fields[varComdat], fields[varInit] = 0, 0, 0
	fields[varFlags] = fields[varFlags]&3 | uint64(g.Binding.Space)<<2
	if g.Binding.NoSection {
		fields[varSection] = 0
	}
	if g.Binding.Mutable {
		fields[varFlags] &^= 1
	}
	align := g.Binding.Align
	if d := g.definition; d != nil {
		if fields[varInit] = c.number(g.value) + 1; d.image != nil {
			if align = max(align, d.image.Align); d.image.Opaque {
				fields[varExternInit] = 1
			}
		}
	}
	if align != 0 {
		fields[varAlign] = uint64(bits.Len64(align))
	}
	return fields
}
