package ptxsim

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

type function struct {
	symbol  *ptxir.Symbol
	layout  ptxir.Layout
	address uint64

	// The rest is set when it is compiled.
	code            []step
	source          []*ptxir.Statement // of each step
	slots           []value            // as a call finds them
	params, results []argument
	variables       []bool // which bytes of its stack frame are in use
	declared        int    // the sum of its variables' sizes
	align           int    // of the stack frame
}

// A compiler turns one function into steps.
type compiler struct {
	module   *Module
	function *function
	body     *ptxir.Body

	slots     map[ptxir.Reg]slot
	constants map[uint64]slot
	onStack   map[ptxir.Reg]int // offsets in the stack frame
	labels    map[*ptxir.Local]*int
	lists     map[*ptxir.Local]*ptxir.Statement // the directive after each label that has one
	swapped   map[place]bool                    // the words that are compared and swapped
	epilogue  []step

	in *ptxir.Statement
	op *ptxir.Opcode
	// understood holds the modifiers of op that have been asked about. Any other makes it unknown.
	understood []string
}

func (m *Module) compile(f *function) {
	if f.code == nil {
		m.compileAnew(f)
	}
}

func (m *Module) compileAnew(f *function) {
	c := &compiler{
		module: m, function: f, slots: map[ptxir.Reg]slot{}, constants: map[uint64]slot{},
		onStack: map[ptxir.Reg]int{}, labels: map[*ptxir.Local]*int{}, lists: map[*ptxir.Local]*ptxir.Statement{},
	}
	done := false
	defer func() {
		if !done { // so that a later launch fails in the same way
			*f = function{symbol: f.symbol, layout: f.layout, address: f.address}
		}
	}()
	c.whole()
	done = true
}

func (c *compiler) whole() {
	f, m := c.function, c.module
	if f.align = 1; !f.symbol.Defined {
		c.systemCall()
		return
	}
	for _, s := range f.symbol.HoistStatics(c.staticName()) {
		m.ir.Add(s)
	}
	c.body = f.symbol.Body()
	for i, in := range c.body.Statements {
		if in.Kind == ptxir.Directive && i > 0 && c.body.Statements[i-1].Kind == ptxir.Label {
			c.lists[c.body.Statements[i-1].Local] = in
		}
	}
	c.swapped = swappedWords(c.body)
	c.formals()
	for _, in := range c.body.Statements {
		switch c.in = in; in.Kind {
		case ptxir.Label:
			*c.label(in.Local) = len(f.code)
		case ptxir.Instruction:
			c.emit(c.guarded())
		}
	}
	c.in = nil
	c.emit(c.ret())
}

// staticName returns a source of names that the module does not have.
func (c *compiler) staticName() func(string) string {
	n := 0
	return func(name string) string {
		for {
			n++
			if own := fmt.Sprint(name, "$", n); c.module.ir.Lookup(own) == nil {
				return own
			}
		}
	}
}

func (c *compiler) emit(s step) {
	f := c.function
	f.code, f.source = append(f.code, s), append(f.source, c.in)
}

// guarded compiles the current instruction. If it cannot, the step fails when it is reached.
func (c *compiler) guarded() step {
	run, err := c.instruction()
	if err != nil {
		run = func(*thread) { panic(failure{err}) }
	}
	g := c.in.Guard
	if g == nil {
		return run
	}
	if g.Kind != ptxir.Register {
		return func(*thread) { fail(ErrUnsupported, "its guard is not a register") }
	}
	guard, skip := c.register(*g), bit(g.Negated)
	return func(t *thread) {
		if t.regs[guard].known("a branch") != skip {
			run(t)
		}
	}
}

func (c *compiler) instruction() (s step, err error) {
	defer catch(&err, nil)
	c.op, c.understood = c.in.Op, c.understood[:0]
	s = c.dispatch()
	for _, m := range c.op.Modifiers {
		if !slices.Contains(c.understood, m) && !slices.Contains(c.op.Types, ptxir.Type(m)) {
			fail(ErrUnsupported, "unknown modifier %s", m)
		}
	}
	return s, nil
}

func (c *compiler) dispatch() step {
	switch c.op.Name {
	case "add", "sub", "mul", "mad", "div", "neg", "abs", "min", "max":
		if c.op.Type().IsFloat() {
			return c.floatArithmetic()
		}
		return c.integerArithmetic()
	case "rem", "addc", "subc", "madc", "mul24", "mad24", "sad", "dp4a", "dp2a":
		return c.integerArithmetic()
	case "fma", "copysign", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh":
		return c.floatArithmetic()
	case "and", "or", "xor", "not", "cnot", "lop3":
		return c.logic()
	case "shl", "shr", "shf", "bfe", "bfi", "bmsk", "szext", "prmt", "brev":
		return c.rearrange()
	case "popc", "clz", "bfind", "fns":
		return c.countBits()
	case "setp", "set":
		return c.compare()
	case "testp":
		return c.classify()
	case "selp", "slct":
		return c.choose()
	case "mov":
		return c.move()
	case "cvt":
		return c.convert()
	case "cvta", "isspacep":
		return c.convertAddress()
	case "ld", "ldu":
		return c.load()
	case "st":
		return c.store()
	case "atom", "red":
		return c.atomic()
	case "cp":
		return c.copyAsync()
	case "alloca", "stacksave", "stackrestore":
		return c.dynamicStack()
	case "fence", "membar", "prefetch", "prefetchu", "nanosleep", "pmevent":
		// Memory is sequentially consistent here, and has no caches.
		c.allow(c.op.Modifiers...)
		return func(*thread) {}
	case "bra", "brx":
		return c.branch()
	case "call":
		return c.call()
	case "ret":
		c.allow(".uni")
		return c.ret()
	case "exit":
		return (*thread).exit
	case "trap", "brkpt":
		return func(*thread) { panic(failure{ErrTrap}) }
	case "bar", "barrier":
		return c.barrier()
	case "shfl", "vote", "match", "redux", "activemask", "elect":
		return c.collective()
	case "mma":
		return c.multiplyMatrices()
	case "ldmatrix", "stmatrix", "movmatrix":
		return c.moveMatrices()
	}
	return c.unknown()
}

func (c *compiler) unknown() step {
	fail(ErrUnsupported, "unknown instruction")
	return nil
}

func (c *compiler) allow(modifiers ...string) { c.understood = append(c.understood, modifiers...) }

func (c *compiler) has(modifier string) bool { return c.anyOf(modifier) != "" }

// anyOf returns the first of the instruction's modifiers that is among some, or "".
func (c *compiler) anyOf(modifiers ...string) string {
	for _, m := range c.op.Modifiers {
		if slices.Contains(modifiers, m) {
			c.allow(m)
			return m
		}
	}
	return ""
}

// oneOf is anyOf for an instruction that must have one.
func (c *compiler) oneOf(modifiers ...string) string {
	m := c.anyOf(modifiers...)
	if m == "" {
		fail(ErrUnsupported, "it has none of the modifiers %v", modifiers)
	}
	return m
}

// typeAt returns one of the instruction's types, counted from the end if i is negative.
func (c *compiler) typeAt(i int) ptxir.Type {
	if i < 0 {
		i += len(c.op.Types)
	}
	if i < 0 || i >= len(c.op.Types) {
		fail(ErrUnsupported, "it has too few types")
	}
	return c.op.Types[i]
}

// scalarType returns the type of an instruction that has just one, of up to 64 bits.
func (c *compiler) scalarType() ptxir.Type {
	t := c.typeAt(0)
	if len(c.op.Types) > 1 || widthOf(t) == 0 || widthOf(t) > 64 {
		c.unknown()
	}
	return t
}
