package llvmir

import (
	"cmp"
	"errors"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A Kind is the kind of a global.
type Kind uint8

// The kinds of global.
const (
	Function Kind = iota
	Variable
	Alias
	IFunc
)

// A Linkage is LLVM's linkage, by its number in current bitcode.
type Linkage uint8

// The linkages.
const (
	External            Linkage = 0
	Appending           Linkage = 2
	Internal            Linkage = 3
	ExternWeak          Linkage = 7
	Common              Linkage = 8
	Private             Linkage = 9
	AvailableExternally Linkage = 12
	WeakAny             Linkage = 16
	WeakODR             Linkage = 17
	LinkOnceAny         Linkage = 18
	LinkOnceODR         Linkage = 19
)

// Local reports whether no other module can see a global of this linkage.
func (l Linkage) Local() bool { return l == Internal || l == Private }

func decodeLinkage(n uint64) Linkage {
	switch n {
	case 2, 3, 7, 8, 9, 12, 16, 17, 18, 19:
		return Linkage(n)
	case 1:
		return WeakAny
	case 4:
		return LinkOnceAny
	case 10:
		return WeakODR
	case 11:
		return LinkOnceODR
	case 13, 14:
		return Private
	default:
		return External
	}
}

// A Global is a function, a variable or an alias.
type Global struct {
	Name     string
	Kind     Kind
	Linkage  Linkage
	Defined  bool // it has a body, an initialiser or a target
	Kernel   bool
	Constant bool
	// UnnamedAddr is set if the program does not depend on the global's
	// address, so that there may be several copies.
	UnnamedAddr bool

	fields []uint64
	block  *bitstream.Block // of a defined function
}

// Intrinsic reports whether the global is one that LLVM itself gives a meaning.
func (g *Global) Intrinsic() bool { return strings.HasPrefix(g.Name, "llvm.") }

func (m *Module) readGlobal(c *bitstream.Cursor, strtab string, fields *arena) {
	var g Global
	ops := c.Ops
	if m.version >= 2 {
		if len(ops) < 2 || ops[0] > uint64(len(strtab)) || ops[1] > uint64(len(strtab))-ops[0] {
			c.Fail("a global's name lies outside the string table")
			return
		}
		g.Name, ops = strtab[ops[0]:ops[0]+ops[1]], ops[2:]
	}
	least := aliasLinkage + 1
	switch c.Code {
	case moduleVariable:
		least, ops = varVisibility, ops[:min(len(ops), varFields)]
		g.Kind, g.Defined = Variable, field(ops, varInit) != 0
		g.Constant, g.UnnamedAddr = field(ops, varFlags)&1 != 0, field(ops, varUnnamedAddr) == 1
	case moduleFunction:
		least, ops = funcGC, ops[:min(len(ops), funcFields)]
		g.Kind, g.Defined = Function, field(ops, funcIsProto) == 0
		g.Kernel, g.UnnamedAddr = isKernelConvention(field(ops, funcCallingConv)), field(ops, funcUnnamedAddr) == 1
	case moduleAliasOld:
		g.Kind, g.Defined = Alias, true
		ops = []uint64{field(ops, 0), 0, field(ops, 1), field(ops, 2)}
	case moduleAlias:
		g.Kind, g.Defined = Alias, true
	default:
		g.Kind, g.Defined = IFunc, true
	}
	if len(ops) < least {
		c.Fail("a global's record is too short")
		return
	}
	// All kinds of record have the linkage in the same field.
	g.Linkage, g.fields = decodeLinkage(ops[funcLinkage]), fields.keep(ops)
	m.Globals = append(m.Globals, g)
}

// markAnnotatedKernels finds the kernels of clang before 20 and of NVVM, which
// list them in metadata where rustc gives them a calling convention.
func (m *Module) markAnnotatedKernels() error {
	if m.FromRust() || !strings.HasPrefix(m.Triple, "nvptx") {
		return nil
	}
	md := m.nodes(false)
	if err := cmp.Or(m.loadTables(), md.err); err != nil {
		return err
	}
	for _, id := range md.named("nvvm.annotations") {
		node := md.node(id)
		subject := md.node(field(node.ops, 0) - 1)
		if subject.code != mdValue || field(subject.ops, 1) >= uint64(len(m.Globals)) {
			continue
		}
		for i := 1; i < len(node.ops); i += 2 {
			if string(md.node(node.ops[i]-1).text) == "kernel" {
				m.Globals[field(subject.ops, 1)].Kernel = true
			}
		}
	}
	return nil
}

func isKernelConvention(n uint64) bool { return n == callingConvKernel || n == callingConvOpenCLKernel }

// A Space is an address space.
type Space uint32

// NVPTX's address spaces that a variable can be in.
const (
	Generic        Space = 0 // a variable here is put in global memory
	GlobalMemory   Space = 1
	SharedMemory   Space = 3
	ConstantMemory Space = 4
)

// Space returns the address space of a variable or an alias. A function's is Generic.
func (g *Global) Space() Space {
	switch g.Kind {
	case Variable:
		return Space(g.fields[varFlags] >> 2)
	case Alias:
		return Space(g.fields[aliasSpace])
	}
	return Generic
}

// ThreadLocal reports whether each thread is to have its own copy of a variable.
func (g *Global) ThreadLocal() bool { return g.variableField(varThreadLocal) != 0 }

// SetOutside reports whether something other than the program may give a variable its first value.
func (g *Global) SetOutside() bool { return g.variableField(varExternInit) != 0 }

// Hidden reports whether a variable is to be seen only within the link.
func (g *Global) Hidden() bool { return g.variableField(varVisibility) == 1 }

// Align returns the alignment that a variable asks for, or 0.
func (g *Global) Align() uint64 { return 1 << min(g.variableField(varAlign), 33) >> 1 }

func (g *Global) variableField(i int) uint64 {
	if g.Kind != Variable {
		return 0
	}
	return field(g.fields, i)
}

// Section returns the name of the section that a function or a variable asks for, or "".
func (m *Module) Section(global int) string {
	g := &m.Globals[global]
	n := g.variableField(varSection)
	if g.Kind == Function {
		n = g.fields[funcSection]
	}
	if n-1 < uint64(len(m.sections)) {
		return m.sections[n-1]
	}
	return ""
}

// Aliasee returns the function or variable that an alias is another name for.
// It reports false if the alias names a place within one.
func (m *Module) Aliasee(global int) (int, bool) {
	if m.loadTables() != nil {
		return 0, false
	}
	for range maxConstantDepth {
		g := &m.Globals[global]
		if g.Kind != Alias {
			return global, true
		}
		target, err := (&evaluator{Definition: &Definition{m: m}, layout: m.Layout()}).address(g.fields[aliasTarget], 0)
		if err != nil || target.Global < 0 || target.Offset != 0 {
			break
		}
		global = target.Global
	}
	return 0, false
}

// Image works out a variable's first value.
func (m *Module) Image(global int, layout Layout) (*Image, error) {
	t, g := m.TypeOf(global), &m.Globals[global]
	if g.Kind != Variable || !g.Defined {
		return nil, errors.New("it has no value")
	}
	e := &evaluator{Definition: &Definition{m: m}, layout: layout, image: Image{Size: layout.Size(t), Align: g.Align()}}
	if e.image.Align == 0 {
		e.image.Align = max(layout.Align(t), 8) // no less than LLVM would prefer
	}
	return &e.image, e.put(g.fields[varInit]-1, t, 0, 0)
}
