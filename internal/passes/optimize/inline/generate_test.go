package inline_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator writes a program as LLVM would, whose functions hand each other pointers into all kinds of memory.
// Every pointer has 16 bytes after it, and every byte is set before it is read, so the program has one result.
type generator struct {
	*rand.Rand
	strings.Builder
	functions int
	// wildness is the percentage of pointers that are used in a way which keeps their variable in memory.
	wildness int

	// The rest is of the function being written.
	index, registers, labels int
	pointers                 []string
	variables                int
	isKernel                 bool
}

const (
	variableSize = 32
	dataWords    = 12
	signature    = "(.param .b32 %s) %s(.param .b64 %s, .param .b64 %s, .param .b64 %s, .param .align 8 .b8 %s[16])"
)

func generate(seed int) string {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 24))}
	g.functions, g.wildness = 1+g.IntN(5), []int{0, 0, 10, 40}[g.IntN(4)]
	g.line(".version 8.0\n.target sm_80\n.address_size 64\n.shared .align 16 .b8 tile[32];\n.global .align 16 .b8 store[32];")
	g.line(".const .align 8 .u64 table[4] = {3, 5, 7, 11};")
	for g.index = range g.functions + 1 {
		g.function()
	}
	return g.String()
}

func (g *generator) line(format string, args ...any) { fmt.Fprintf(g, format+"\n", args...) }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// set writes an instruction whose result is a new register of a family, and returns that.
func (g *generator) set(family, opcode, format string, args ...any) string {
	g.registers++
	r := fmt.Sprint("%", family, g.registers)
	g.line("%s %s, %s;", opcode, r, fmt.Sprintf(format, args...))
	return r
}

func (g *generator) label() string {
	g.labels++
	return fmt.Sprintf("$L__BB%d_%d", g.index, g.labels)
}

func (g *generator) mix(value string) {
	g.line("mad.lo.u64 %%sum, %%sum, 6364136223846793005, %s;", value)
}

func (g *generator) mixTruth(test string) { g.mix(g.set("rd", "selp.b64", "17, 29, %s", test)) }

// coin returns a predicate that follows from all that has been read.
func (g *generator) coin() string {
	return g.set("p", "setp.lt.s64", "%s, 0", g.set("rd", "shl.b64", "%%sum, %d", g.IntN(20)))
}

func (g *generator) guard() string {
	if g.chance(25) {
		return pick(g, "@", "@!") + g.coin() + " "
	}
	return ""
}

func (g *generator) pointer() string { return pick(g, g.pointers...) }

func (g *generator) function() {
	g.isKernel, g.registers, g.variables, g.pointers = g.index == g.functions, 0, 1+g.IntN(3), nil
	if g.isKernel {
		g.line(".visible .entry k(.param .u64 data)\n{")
	} else {
		g.line(".func "+signature+"\n{", "result", fmt.Sprint("f", g.index), "a", "b", "optional", "pair")
	}
	// After the variables comes room for a pointer.
	g.line(".local .align 16 .b8 __local_depot%d[%d];", g.index, variableSize*g.variables+8)
	g.line(".reg .b64 %%SP, %%SPL, %%sum, %%rd<2000>; .reg .b32 %%flag, %%r<2000>; .reg .b16 %%rs<2000>; .reg .pred %%p<2000>;")
	g.line("mov.u64 %%SPL, __local_depot%d; cvta.local.u64 %%SP, %%SPL;", g.index)
	var data string
	if g.isKernel {
		data = g.kernelEntry()
	} else {
		g.functionEntry()
	}
	for v := range g.variables {
		local, generic := g.set("rd", "add.u64", "%%SPL, %d", v*variableSize), g.set("rd", "add.u64", "%%SP, %d", v*variableSize)
		g.line("st.local.v2.u64 [%s], {%%sum, %%sum}; st.u64 [%%SP+%d], %d; st.u64 [%s+24], %%sum;", local, v*variableSize+16, g.Uint32(), generic)
		g.pointers = append(g.pointers, generic, g.set("rd", pick(g, "add.s64", "or.b64"), "%s, 8", generic), g.set("rd", "add.s64", "%s, 16", generic))
	}
	exit := g.label()
	g.statements(4+g.IntN(10), 2, exit)
	g.line("mov.u32 %%flag, %d;\n%s:", g.IntN(2), exit)
	g.mix(g.set("rd", "ld.u64", "[%%SP+%d]", 8*g.IntN(4*g.variables)))
	if g.isKernel {
		for i := range 4 {
			g.mix(g.set("rd", "ld.shared.u64", "[tile+%d]", 8*i))
			g.mix(g.set("rd", "ld.global.u64", "[store+%d]", 8*i))
		}
		g.line("st.u64 [%s+%d], %%sum;", data, 8*(dataWords-1))
	} else {
		g.line("st.u64 [%s], %%sum; st.param.b32 [result], %%flag;", g.pointers[0])
	}
	g.line("ret;\n}")
}

func (g *generator) kernelEntry() string {
	data := g.set("rd", "ld.param.u64", "[data]")
	g.line("ld.u64 %%sum, [%s];", data)
	for i := range 4 {
		g.line("st.shared.u64 [tile+%d], %%sum;", 8*i)
	}
	g.pointers = []string{g.set("rd", "add.s64", "%s, 8", data), g.set("rd", "cvta.shared.u64", "tile"), g.set("rd", "cvta.global.u64", "store")}
	return data
}

func (g *generator) functionEntry() {
	g.pointers = []string{g.set("rd", "ld.param.u64", "[a]"), g.set("rd", "ld.param.u64", "[b]")}
	g.line("ld.param.u64 %%sum, [pair];")
	g.mix(g.set("rd", "ld.param"+pick(g, ".s8", ".u16", ".s32", ".u64"), "[pair+8]"))
	if g.chance(20) {
		g.pointers = append(g.pointers, g.set("rd", "cvta.local.u64", "%s", g.set("rd", "mov.b64", "pair")))
	}
	optional, absent := g.set("rd", "ld.param.u64", "[optional]"), g.label()
	g.line("@%s bra %s;", g.set("p", "setp.eq.s64", "%s, 0", optional), absent)
	g.access(optional, 16)
	g.line("%s:", absent)
}

func (g *generator) statements(count, depth int, exit string) {
	outer := g.pointers
	for range count {
		switch n := g.IntN(20); {
		case n < 7:
			g.access(g.pointer(), 16)
		case n < 11:
			g.derive()
		case n < 13:
			g.observe()
		case n < 17 && g.index > 0 && g.registers < 600:
			g.call(depth, exit)
		case n == 17 && depth > 0:
			g.loop(depth, exit)
		case n == 18:
			g.line("mov.u32 %%flag, %d; @%s bra %s;", g.IntN(2), g.set("p", "and.pred", "%s, %s", g.coin(), g.coin()), exit)
		}
	}
	g.pointers = outer[:len(outer):len(outer)]
}

// access loads or stores a random piece of the bytes at a pointer.
func (g *generator) access(pointer string, room int) {
	size, lanes := 1<<g.IntN(4), 1
	if size < 8 && g.chance(30) {
		lanes = 2
	}
	family, bits := map[int]string{1: "rs", 2: "rs", 4: "r", 8: "rd"}[size], max(8*size, 16)
	if size < 8 && lanes == 1 && g.chance(30) {
		family, bits = "rd", 64
	}
	var registers []string
	for range lanes {
		registers = append(registers, g.set(family, fmt.Sprintf("cvt.u%d.u64", bits), "%s", g.set("rd", "shr.u64", "%%sum, %d", g.IntN(32))))
	}
	form, values := fmt.Sprint(".", pick(g, "u", "s"), 8*size), registers[0]
	if lanes > 1 {
		form, values = ".v2"+form, "{"+strings.Join(registers, ", ")+"}"
	}
	address := fmt.Sprintf("[%s+%d]", pointer, size*lanes*g.IntN(room/size/lanes))
	if g.chance(50) {
		g.line("%sst%s %s, %s;", g.guard(), form, address, values)
		return
	}
	g.line("%sld%s %s, %s;", g.guard(), form, values, address)
	for _, r := range registers {
		g.mix(g.set("rd", fmt.Sprintf("cvt.u64.u%d", bits), "%s", r))
	}
}

// derive makes a pointer from others.
func (g *generator) derive() {
	var made string
	switch a, b := g.pointer(), g.pointer(); g.IntN(5) {
	case 0:
		made = g.set("rd", "selp.b64", "%s, %s, %s", a, b, g.coin())
	case 1:
		made = g.set("rd", "mov.u64", "%s", a)
		g.line("@%s mov.u64 %s, %s;", g.coin(), made, b)
	case 2: // as a closure holds it
		holder := g.set("rd", "add.u64", "%%SP, %d", variableSize*g.variables)
		g.line("st.u64 [%s], %s;", holder, a)
		made = g.set("rd", "ld.u64", "[%s]", holder)
	case 3: // with an index that is known, or not
		index := g.set("r", "mov.u32", "%d", g.IntN(2))
		if g.chance(g.wildness) {
			index = g.set("r", "selp.b32", "0, 1, %s", g.coin())
		}
		g.access(g.set("rd", "add.s64", "%s, %s", g.set("rd", "mul.wide.s32", "%s, 8", index), a), 8)
		return
	default: // from another object, by the distance between them
		if !g.chance(g.wildness) {
			return
		}
		made = g.set("rd", "add.s64", "%s, %s", a, g.set("rd", "sub.s64", "%s, %s", b, a))
	}
	g.pointers = append(g.pointers, made)
}

// observe learns something from a pointer, or reads constant memory through one.
func (g *generator) observe() {
	switch a := g.pointer(); g.IntN(4) {
	case 0:
		g.mixTruth(g.set("p", pick(g, "setp.eq.s64", "setp.ne.u64"), "%s, %s", a, g.pointer()))
	case 1:
		g.mix(g.set("rd", "sub.s64", "%s, %s", g.set("rd", "add.s64", "%s, 12", a), a))
	case 2:
		offset := g.set("rd", "mul.wide.u32", "%s, 8", g.set("r", "selp.b32", "1, 2, %s", g.coin()))
		g.mix(g.set("rd", "ld.u64", "[%s+8]", g.set("rd", "add.s64", "%s, %s", g.set("rd", "cvta.const.u64", "table"), offset)))
	case 3:
		if g.chance(g.wildness) {
			g.mixTruth(g.set("p", pick(g, "isspacep.local", "isspacep.shared"), "%s", a))
		}
	}
}

func (g *generator) call(depth int, exit string) {
	callee, through := fmt.Sprint("f", g.IntN(g.index)), ""
	if g.isKernel && g.chance(25) {
		callee = g.set("rd", "selp.b64", "%s, %s, %s", g.set("rd", "mov.u64", "%s", callee), g.set("rd", "mov.u64", "f%d", g.IntN(g.index)), g.coin())
		through = ", prototype"
	}
	optional := pick(g, g.pointer(), g.set("rd", "mov.u64", "0"), g.set("rd", "selp.b64", "%s, 0, %s", g.pointer(), g.coin()))
	low := g.set("r", "cvt.u32.u64", "%%sum")
	g.line("{\n.param .b64 p0; st.param.b64 [p0], %s; .param .b64 p1; st.param.b64 [p1], %s; .param .b64 p2; st.param.b64 [p2], %s;", g.pointer(), g.pointer(), optional)
	g.line(".param .align 8 .b8 p3[16]; st.param.v2.b32 [p3], {%s, %[1]s}; st.param.b64 [p3+8], %%sum; .param .b32 returned;", low)
	if through != "" {
		g.line("prototype : .callprototype "+signature+";", "_", "_ ", "_", "_", "_", "_")
	}
	g.line("call (returned), %s, (p0, p1, p2, p3)%s;", callee, through)
	flag := g.set("r", "ld.param.b32", "[returned]")
	g.line("}")
	if failed := g.label(); depth > 0 {
		test := g.set("p", pick(g, "setp.eq.s16", "setp.ne.s16", "setp.lt.u16"), "%s, %d", g.set("rs", "cvt.u16.u32", "%s", flag), g.IntN(2))
		g.line("%s%s bra %s;", pick(g, "@", "@!"), test, failed)
		g.mix("1")
		g.statements(g.IntN(3), depth-1, exit)
		g.line("%s:", failed)
	}
}

// loop swaps two pointers each time round.
func (g *generator) loop(depth int, exit string) {
	count, top := g.set("r", "mov.u32", "%d", 1+g.IntN(3)), g.label()
	a, b := g.set("rd", "mov.u64", "%s", g.pointer()), g.set("rd", "mov.u64", "%s", g.pointer())
	g.pointers = append(g.pointers, a, b)
	g.line("%s:", top)
	g.statements(1+g.IntN(4), depth-1, exit)
	g.line("mov.u64 %[1]s, %[2]s; mov.u64 %[2]s, %[3]s;", a, b, g.set("rd", "mov.u64", "%s", a))
	g.line("sub.s32 %s, %[1]s, 1;", count)
	g.line("@%s bra %s;", g.set("p", "setp.gt.s32", "%s, 0", count), top)
}
