package ir

import (
	"errors"
	"slices"

	"github.com/ptxlink/ptxlink/internal/bitstream"
)

// A Cut describes a module made of parts of another.
type Cut struct {
	// Define lists the definitions to copy, which were read with KeepDebug
	// unless Debug is NoDebug. Whatever else they use is declared.
	Define []*Definition
	// Bind says how each global appears.
	Bind func(global int) Binding
	// Replace names the function that stands for an operation.
	Replace func(Operation) string
	// Fence selects the atomic operations whose ordering becomes fences.
	Fence Atomics
	// FenceCall, if set, names a function to call in place of every fence.
	FenceCall string
	Debug     Debug
	// Opaque is added to calls of inline assembly and through pointers.
	Opaque Attributes

	Triple, DataLayout string
	// CPU and Features replace the target attributes of each function defined.
	CPU, Features string
}

// A Binding is how a global appears in a Cut.
type Binding struct {
	// Name may be another global's, which the two then become.
	Name string
	// Linkage applies to a definition.
	Linkage Linkage
	// Null replaces an undefined global with a null pointer.
	Null bool
	// Add is added to a function's attributes.
	Add Attributes
}

// Debug is how much debug information a Cut keeps.
type Debug uint8

// The amounts of debug information.
const (
	NoDebug Debug = iota
	LinesOnly
	FullDebug
)

// A cutter writes one Cut: it first numbers all that is needed, then writes it.
type cutter struct {
	*Cut
	m *Module
	w *bitstream.Writer

	globals   []cutGlobal
	byName    map[string]int // place in globals
	constants []constant
	// values maps the number of a module-level value to its place in globals,
	// or to the complement of its place in constants.
	values  map[uint64]int
	pending []uint64          // constants whose operands are not yet numbered
	callees map[Operation]int // place in globals
	types   []record          // those added to the module's
	attrs   attrTable
	nodes   nodeTable
	err     error
}

type cutGlobal struct {
	*Global
	Binding Binding
	define  bool
	body    *body
}

// Cut returns the bitcode of the module that cut describes.
func (m *Module) Cut(cut *Cut) ([]byte, error) {
	if err := m.loadTables(); err != nil {
		return nil, err
	}
	c := &cutter{Cut: cut, m: m, byName: map[string]int{}, values: map[uint64]int{}, callees: map[Operation]int{}}
	size := 1024 + 8*len(m.typeRecords)
	for _, d := range cut.Define {
		c.define(d)
		size += 12*d.Size + 256
	}
	for i := range cut.Define {
		c.gatherDefinition(c.globals[i])
	}
	c.gatherModuleMetadata()
	c.gatherConstants()
	for i := range c.globals {
		c.functionAttrs(&c.globals[i])
	}
	if c.err != nil {
		return nil, c.err
	}
	c.w = bitstream.NewWriter(Magic, size)
	c.writeModule()
	return c.w.Bytes(), c.err
}

func (c *cutter) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cutter) define(d *Definition) {
	g := cutGlobal{Global: &c.m.Globals[d.global], Binding: c.Bind(d.global), define: true, body: d.body}
	c.values[uint64(d.global)], c.byName[g.Binding.Name] = len(c.globals), len(c.globals)
	c.globals = append(c.globals, g)
}

func (c *cutter) gatherDefinition(g cutGlobal) {
	switch g.Kind {
	case Function:
		c.gatherBody(g.body)
	case Variable:
		c.gatherValue(g.fields[varInit] - 1)
	default:
		c.gatherValue(g.fields[aliasTarget])
	}
}

// gatherValue gives a module-level value a place in the output.
func (c *cutter) gatherValue(id uint64) {
	if _, ok := c.values[id]; ok {
		return
	}
	globals := uint64(len(c.m.Globals))
	switch {
	case id >= uint64(c.m.valueCount()):
		c.fail(errors.New("damaged bitcode: it uses a constant that does not exist"))
	case id >= globals:
		c.values[id] = ^len(c.constants)
		c.constants = append(c.constants, c.m.constants[id-globals])
		c.pending = append(c.pending, id)
	default:
		g, binding := &c.m.Globals[id], c.Bind(int(id))
		if binding.Null {
			c.values[id] = ^len(c.constants)
			c.constants = append(c.constants, constant{record{code: constNull}, c.pointerTo(g)})
		} else {
			c.values[id] = c.declare(g, binding)
		}
	}
}

func (c *cutter) gatherConstants() {
	for len(c.pending) > 0 {
		id := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		k := &c.m.constants[id-uint64(len(c.m.Globals))]
		c.fail(k.eachOperand(func(op int) { c.gatherValue(k.ops[op]) }))
	}
}

func (c *cutter) declare(g *Global, binding Binding) int {
	at, ok := c.byName[binding.Name]
	if !ok {
		at = len(c.globals)
		c.byName[binding.Name] = at
		c.globals = append(c.globals, cutGlobal{Global: c.declarable(g), Binding: binding})
	}
	return at
}

// declarable returns g, or for an alias the function or variable that it looks like.
func (c *cutter) declarable(g *Global) *Global {
	switch typ := g.fields[aliasType]; {
	case g.Kind == Function || g.Kind == Variable:
		return g
	case c.m.typ(typeID(typ)).code == typeFunction:
		return newFunction(typ)
	default:
		return &Global{Kind: Variable, fields: []uint64{typ, 2 | g.fields[aliasSpace]<<2, 0, 0, 0, 0}}
	}
}

func newFunction(typ uint64) *Global {
	fields := make([]uint64, funcGC)
	fields[funcType] = typ
	return &Global{Kind: Function, fields: fields}
}

// pointerTo returns the type of g's address.
func (c *cutter) pointerTo(g *Global) typeID {
	space := g.AddressSpace()
	if t := c.m.findType(typeTypedPtr, g.fields[varType], space); t != noType {
		return t
	}
	return c.needType(typePointer, space)
}

func (c *cutter) needType(code uint32, ops ...uint64) typeID {
	if t := c.m.findType(code, ops...); t != noType {
		return t
	}
	c.types = append(c.types, record{code, ops})
	return typeID(len(c.m.types) + len(c.types) - 1)
}

// number returns the new number of any value of the module or of a function.
func (c *cutter) number(id uint64) uint64 {
	if base := uint64(c.m.valueCount()); id >= base {
		return id - base + uint64(len(c.globals)+len(c.constants))
	}
	at := c.values[id]
	if at < 0 {
		at = len(c.globals) + ^at
	}
	return uint64(at)
}

// has reports whether a value is in the output. A function's own always are.
func (c *cutter) has(id uint64) bool {
	_, ok := c.values[id]
	return ok || id >= uint64(c.m.valueCount())
}

func (c *cutter) writeModule() {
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
	for i := range c.globals {
		g := &c.globals[i]
		code, fields := c.globalRecord(g)
		w.Record(code, append([]uint64{uint64(len(strtab)), uint64(len(g.Binding.Name))}, fields...)...)
		strtab = append(strtab, g.Binding.Name...)
	}
	writeConstants(w, c.constants, c.number)
	for _, b := range c.m.verbatim {
		c.copyBlock(b)
	}
	c.writeModuleMetadata()
	for i := range c.globals {
		if b := c.globals[i].body; b != nil {
			c.writeBody(b)
		}
	}
	w.End()

	w.Enter(blockStrtab)
	w.Blob(strtabBlob, nil, strtab)
	w.End()
}

func (c *cutter) writeTypes() {
	c.w.Enter(blockTypes)
	c.w.Record(typeCount, uint64(len(c.m.types)+len(c.types)))
	for _, t := range slices.Concat(c.m.typeRecords, c.types) {
		c.w.Record(t.code, t.ops...)
	}
	c.w.End()
}

func (c *cutter) copyBlock(b bitstream.Block) {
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

// globalRecord returns the record of g. Visibility and comdats are dropped:
// they guide a linker, and the choice among definitions has been made.
func (c *cutter) globalRecord(g *cutGlobal) (code uint32, fields []uint64) {
	linkage := External
	if g.define {
		linkage = g.Binding.Linkage
	}
	switch g.Kind {
	case Function:
		code, fields = moduleFunction, make([]uint64, funcFields)
		copy(fields, g.fields)
		fields[funcAttrs], fields[funcVisibility], fields[funcGC], fields[funcIsProto] = c.functionAttrs(g), 0, 0, 1
		if g.define {
			fields[funcIsProto] = 0
		}
	case Variable:
		code, fields = moduleVariable, make([]uint64, varFields)
		copy(fields, g.fields)
		fields[varVisibility], fields[varComdat], fields[varInit] = 0, 0, 0
		if g.define {
			fields[varInit] = c.number(g.fields[varInit]-1) + 1
		}
	default:
		code, fields = moduleAlias, slices.Clone(g.fields[:aliasLinkage+1])
		fields[aliasTarget] = c.number(fields[aliasTarget])
	}
	fields[funcLinkage] = uint64(linkage)
	return code, fields
}
