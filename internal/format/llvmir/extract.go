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
//
// Its bytes follow from what it defines, and not from what else the other has or how that numbers things, so they can key a cache.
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
	// Line, if set, gives what to write in place of a line of a file that is under one of the Workspaces.
	Line       func(file SourceFile, line uint32) uint32
	Workspaces map[string]bool
	// LinkageNames gives a function that has no linkage name its name for one.
	LinkageNames bool
	// UnitsAsStructs describes a basic type of no size, as Rust's () and ! are, as an empty struct.
	UnitsAsStructs bool
	// NoChecksums leaves out those of source files, which change with any line, and which PTX has no place for.
	NoChecksums bool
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
	functions []*function
	constants []constant
	scalars   map[scalar]int
	sections  []string
	attached  [][]uint64 // the module's attachments to what is defined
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
	files       map[uint64]*SourceFile // by their nodes' new numbers; nil for one whose lines stay
	ops         []uint64               // room for a record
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
		values: map[uint64]int{}, operands: map[*Value]uint64{}, scalars: map[scalar]int{}, files: map[uint64]*SourceFile{},
		targetAttrs: pairEntry("target-cpu", extract.CPU) + pairEntry("target-features", extract.Features),
	}
	size := 1024
	for _, d := range extract.Define {
		c.define(d)
		size += 12*d.Size + 256
	}
	if extract.Debug != NoDebug {
		size *= 3
	}
	c.startNodes()
	defer c.nodes.release()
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
	// The types come first, and are known last.
	contents := bitstream.NewPart(size)
	c.w = contents
	if c.writeContents(); c.err != nil {
		return nil, c.err
	}
	c.w = bitstream.NewWriter(Magic, len(contents.Bytes())+64*len(c.globals)+1024)
	c.writeModule(contents)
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

func (c *extractor) writeModule(contents *bitstream.Writer) {
	w := c.w
	w.Enter(blockIdentification)
	w.Text(identProducer, c.m.Producer)
	w.Record(identEpoch, 0)
	w.End()

	w.Enter(blockModule)
	w.Record(moduleVersion, 2)
	c.writeTypes()
	w.Append(contents)
	w.End()

	var strtab []byte
	for _, g := range c.globals {
		strtab = append(strtab, g.Binding.Name...)
	}
	w.Enter(blockStrtab)
	w.Blob(strtabBlob, nil, strtab)
	w.End()
}

// writeContents writes all of the module's block that follows the types.
func (c *extractor) writeContents() {
	w := c.w
	c.writeAttributes()
	w.Text(moduleTriple, c.Triple)
	w.Text(moduleLayout, c.DataLayout)
	w.Text(moduleSource, "ptxlink")
	name := uint64(0) // its place in the table of strings
	for _, g := range c.globals {
		code, fields := c.globalRecord(g)
		w.Record(code, append([]uint64{name, uint64(len(g.Binding.Name))}, fields...)...)
		name += uint64(len(g.Binding.Name))
	}
	c.writeConstants()
	c.writeKinds()
	for _, b := range c.m.verbatim {
		c.copyBlock(b)
	}
	c.writeModuleMetadata()
	for _, f := range c.functions {
		c.writeBody(f)
	}
}

// section returns the new number of a section, from 1, and writes its name if this is its first use.
func (c *extractor) section(old uint64, g *extractedGlobal) uint64 {
	if g.Binding.NoSection || old-1 >= uint64(len(c.m.sections)) {
		return 0
	}
	name := c.m.sections[old-1]
	if !slices.Contains(c.sections, name) {
		c.sections = append(c.sections, name)
		c.w.Text(moduleSection, name)
	}
	return uint64(slices.Index(c.sections, name) + 1)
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
	if fields[funcType], fields[funcLinkage] = c.typeNumber(g.typ), uint64(External); g.definition != nil {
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
	fields[funcSection] = c.section(fields[funcSection], g)
	return fields
}

func (c *extractor) variableFields(g *extractedGlobal) []uint64 {
	fields := make([]uint64, varFields)
	copy(fields, g.fields)
	fields[varVisibility], fields[varComdat], fields[varInit] = 0, 0, 0
	fields[varFlags] = fields[varFlags]&3 | uint64(g.Binding.Space)<<2
	fields[varSection] = c.section(fields[varSection], g)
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
