package ptxsim

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// An argument is a parameter or a result, on either side of a call. It lies in slots, eight bytes to each.
type argument struct {
	first slot
	size  int // in bytes
}

func (a argument) in(regs []value) []value { return regs[a.first : int(a.first)+(a.size+7)/8] }

// variable returns the slots of a .param or .reg variable.
func (c *compiler) variable(r ptxir.Reg) argument {
	if r.Local.Space == ptxir.RegisterSpace {
		if r.Local.Lanes > 1 {
			fail(ErrUnsupported, "%s is a vector that is passed in registers", r.Local.Name)
		}
		return argument{c.register(r.Operand()), max(int(r.Local.Size), 1)}
	}
	if r.Local.Size > mostStackBytes {
		fail(ErrOutOfBounds, "%s is too large for the stack", r.Local.Name)
	}
	s, ok := c.slots[r]
	if !ok {
		s = c.newSlots(int(r.Local.Size+7)/8, 8*int(r.Local.Size))
		c.slots[r] = s
	}
	return argument{s, int(r.Local.Size)}
}

// kernelParam returns which of a kernel's parameters l is, or -1.
func (c *compiler) kernelParam(l *ptxir.Local) int {
	if c.function.symbol.Kind != ptxir.Kernel || !l.Formal {
		return -1
	}
	return slices.Index(c.body.Params, l)
}

// formals gives a function's parameters and results their slots. One whose address is taken lives on the stack, as the ISA says.
func (c *compiler) formals() {
	f := c.function
	if f.symbol.Kind == ptxir.Kernel {
		return
	}
	taken := map[*ptxir.Local]bool{}
	for _, in := range c.body.Statements {
		if in.Kind != ptxir.Instruction || in.Op.Name == "call" {
			continue
		}
		for o := range in.Leaves() {
			if o.Local != nil && o.Local.Space == ptxir.ParamSpace && (o.Kind == ptxir.Named || in.Op.Space != ptxir.ParamSpace) {
				taken[o.Local] = true
			}
		}
	}
	for _, l := range c.body.Params {
		a := c.variable(ptxir.Reg{Local: l})
		if f.params = append(f.params, a); taken[l] {
			at := c.stackOffset(ptxir.Reg{Local: l})
			c.emit(func(t *thread) {
				for i := range a.size {
					t.stack.store(t.locals+at+i, 1, a.in(t.regs)[i/8].field(i%8*8, 8))
				}
			})
		}
	}
	for _, l := range c.body.Results {
		a := c.variable(ptxir.Reg{Local: l})
		if f.results = append(f.results, a); taken[l] {
			c.epilogue = append(c.epilogue, a.fromStack(c.stackOffset(ptxir.Reg{Local: l})))
		}
	}
}

func (a argument) fromStack(at int) step {
	return func(t *thread) {
		words := a.in(t.regs)
		clear(words)
		for i := range a.size {
			words[i/8] = words[i/8].join(t.stack.load(t.locals+at+i, 1).shiftLeft(i % 8 * 8))
		}
	}
}

// arguments returns a call's. A number takes the type of the parameter that it is for.
func (c *compiler) arguments(operands []ptxir.Operand, params []ptxir.Param) []argument {
	var all []argument
	for i, o := range operands {
		switch {
		case o.Local != nil && (o.Kind == ptxir.Register || o.Local.Space == ptxir.ParamSpace && c.kernelParam(o.Local) < 0):
			all = append(all, c.variable(o.Reg()))
			if at, ok := c.onStack[o.Reg()]; ok {
				c.emit(all[i].fromStack(at))
			}
		case i < len(params) && !params[i].Array:
			all = append(all, argument{c.read(o, params[i].Type), int(params[i].Size)})
		default:
			fail(ErrBadCall, "argument %d has no parameter to fit", i)
		}
	}
	return all
}

func (c *compiler) call() step {
	c.allow(".uni")
	call, ok := c.in.Call()
	if !ok {
		return c.unknown()
	}
	m := c.module
	var direct *function
	signature := call.Prototype()
	if name := call.Callee.Symbol(); name != "" {
		direct = m.function(m.symbol(name))
		signature = &direct.symbol.Signature
	} else if signature == nil {
		signature = c.targetsSignature(call)
	}
	args, results := c.arguments(call.Args, signature.Params), c.arguments(call.Results, signature.Results)
	fits := func(a argument, p ptxir.Param) bool { return int64(a.size) == max(p.Size, int64(bit(p.Type == pred))) }
	if !slices.EqualFunc(args, signature.Params, fits) || !slices.EqualFunc(results, signature.Results, fits) {
		fail(ErrBadCall, "the arguments or results are not those of %s", describeSignature(*signature))
	}
	if direct != nil {
		return func(t *thread) { t.call(direct, args, results) }
	}
	pointer, layout := c.read(*call.Callee, u64), signature.Layout()
	return func(t *thread) {
		address := t.regs[pointer].known("a callee")
		i := (address - codeBase) / codeStride
		if i >= uint64(len(m.byAddress)) || address%codeStride != 0 {
			fail(ErrBadCall, "no function is at %#x", address)
		}
		f := m.byAddress[i]
		if f.layout != layout {
			fail(ErrBadCall, "the prototype is %s, but the callee is %s", describeSignature(*signature), f.symbol)
		}
		t.call(f, args, results)
	}
}

// targetsSignature returns that of the first function in a call's .calltargets list or table.
func (c *compiler) targetsSignature(call ptxir.Call) *ptxir.Signature {
	var names []string
	if call.Through != nil && call.Through.Local == nil {
		names = c.module.symbol(call.Through.Text).Refs
	} else if call.Through != nil && c.lists[call.Through.Local] != nil {
		for o := range c.lists[call.Through.Local].Leaves() {
			if o.Symbol() != "" {
				names = append(names, o.Symbol())
			}
		}
	}
	if len(names) == 0 {
		fail(ErrBadCall, "it has neither a prototype nor a list of targets")
	}
	return &c.module.symbol(names[0]).Signature
}

func describeSignature(s ptxir.Signature) string {
	return (&ptxir.Symbol{Name: "_", Kind: ptxir.Function, Signature: s}).String()
}

func (t *thread) call(f *function, args, results []argument) {
	if f.symbol.Kind != ptxir.Function {
		fail(ErrBadCall, "%s is a %s", f.symbol.Name, f.symbol.Kind)
	} else if len(t.callers) == mostCalls {
		fail(ErrOutOfBounds, "calls are nested %d deep", mostCalls)
	}
	t.block.launch.module.compile(f)
	from := t.regs
	t.results = results
	t.callers = append(t.callers, t.frame)
	t.enter(f, t.base+len(from))
	for i, a := range args {
		copy(t.regs[f.params[i].first:], a.in(from))
	}
}

func (c *compiler) ret() step {
	f, epilogue := c.function, c.epilogue
	if f.symbol.Kind == ptxir.Kernel {
		return (*thread).exit
	}
	return func(t *thread) {
		for _, s := range epilogue {
			s(t)
		}
		from := t.regs
		t.leave()
		for i, a := range t.results {
			copy(t.regs[a.first:], f.results[i].in(from))
		}
	}
}

func (c *compiler) label(l *ptxir.Local) *int {
	if l == nil || !l.IsLabel() {
		fail(ErrUnsupported, "it branches to what is not a label")
	}
	if c.labels[l] == nil {
		c.labels[l] = new(int)
	}
	return c.labels[l]
}

func (c *compiler) branch() step {
	if c.allow(".uni"); c.op.Name == "bra" {
		to := c.label(c.operand(0).Local)
		return func(t *thread) { t.pc = *to }
	}
	c.oneOf(".idx")
	index, list := c.source(0, u32), c.lists[c.operand(1).Local]
	if list == nil {
		fail(ErrUnsupported, "it has no .branchtargets")
	}
	var targets []*int
	for o := range list.Leaves() {
		if o.Kind != ptxir.Raw {
			targets = append(targets, c.label(o.Local))
		}
	}
	return func(t *thread) {
		i := t.regs[index].known("a branch")
		if i >= uint64(len(targets)) {
			fail(ErrOutOfBounds, "target %d of %d", i, len(targets))
		}
		t.pc = *targets[i]
	}
}
