package seeded

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An asmWriter writes random PTX, and C that does the same for the CPU.
type asmWriter struct {
	*cProgram
	ptx       [][]string // statements, labels and braces, as their tokens
	model     string
	registers []asmRegister // the first is the result, and the next two may only be read
	braces    int           // how many scopes are open
}

// An asmRegister has 32 bits.
type asmRegister struct{ ptx, c string }

const asmInputs = 2

func (w *asmWriter) emit(tokens ...string) { w.ptx = append(w.ptx, tokens) }

// name returns a name for a register or a label. Outside braces it must differ in each copy that inlining makes.
func (w *asmWriter) name(stem string) string {
	if w.braces > 0 && (w.cuda || w.oneIn(2)) {
		return w.unique(stem)
	}
	return w.unique(stem) + "_%="
}

func (w *asmWriter) source() asmRegister {
	if w.oneIn(5) {
		n := strconv.Itoa(w.IntN(1000))
		return asmRegister{n, n + "u"}
	}
	return oneOf(w.dice, w.registers)
}

func (w *asmWriter) target() asmRegister {
	if i := w.IntN(len(w.registers)); i > asmInputs {
		return w.registers[i]
	}
	return w.registers[0]
}

// asmOperations are opcodes, each with C for its sources A and B.
var asmOperations = [][2]string{
	{"add.u32", "A + B"}, {"sub.s32", "A - B"}, {"xor.b32", "A ^ B"}, {"mul.lo.u32", "A * B"}, {"mul.hi.u32", "(u64)A * B >> 32"},
	{"min.u32", "A < B ? A : B"}, {"max.s32", "(i32)A > (i32)B ? A : B"}, {"shr.u32", "B < 32 ? A >> (B & 31) : 0"},
	{"not.b32", "~A"}, {"popc.b32", "__builtin_popcount(A)"}, {"brev.b32", "__builtin_bitreverse32(A)"}, {"mov.b32", "A"},
}

// operation writes one instruction, after the tokens of a guard.
func (w *asmWriter) operation(to asmRegister, guard ...string) {
	operation, a, b := oneOf(w.dice, asmOperations), oneOf(w.dice, w.registers), w.source()
	tokens := slices.Concat(guard, []string{operation[0], to.ptx + ",", a.ptx})
	if strings.Contains(operation[1], "B") {
		tokens = append(tokens, ",", b.ptx)
	}
	w.emit(append(tokens, ";")...)
	w.model += fmt.Sprintf(" %s = %s;", to.c, strings.NewReplacer("A", a.c, "B", b.c).Replace(operation[1]))
}

// test sets a new predicate, and returns a guard and the same condition in C.
func (w *asmWriter) test() (guard, condition string) {
	p, a, b := w.name("p"), oneOf(w.dice, w.registers), w.source()
	comparison := oneOf(w.dice, [][2]string{{"lt", "<"}, {"ge", ">="}, {"ne", "!="}})
	w.emit(".reg", ".pred", p, ";")
	w.emit("setp."+comparison[0]+".u32", p+",", a.ptx+",", b.ptx, ";")
	not := w.pick("", "!")
	return "@" + not + p, fmt.Sprintf("%s(%s %s %s)", not, a.c, comparison[1], b.c)
}

// temporary declares a register, which the caller must set.
func (w *asmWriter) temporary() asmRegister {
	r := asmRegister{w.name(w.pick("t", "%%t")), w.unique("t")}
	w.emit(".reg", w.pick(".b32", ".u32"), r.ptx, ";")
	w.model += " u32 " + r.c + ";"
	return r
}

func (w *asmWriter) scope(body func()) {
	outer := len(w.registers)
	w.emit("{")
	w.braces++
	body()
	w.braces--
	w.emit("}")
	w.registers = w.registers[:outer]
}

func (w *asmWriter) steps(count, depth int) {
	for range count {
		switch kind := w.IntN(8); {
		case kind == 0 && depth > 0:
			w.scope(func() { w.steps(w.between(1, 2), depth-1) })
		case kind == 1:
			guard, condition := w.test()
			w.model += " if (" + condition + ")"
			w.operation(w.target(), guard)
		case kind == 2:
			w.uses("asm_labels")
			guard, condition := w.test()
			label := w.name("SKIP")
			w.emit(guard, "bra", label, ";")
			w.model += " if (!" + condition + ")"
			w.operation(w.target())
			w.emit(label + ":")
		case kind == 3:
			w.loop()
		case kind == 4:
			t := w.temporary()
			w.operation(t)
			w.registers = append(w.registers, t)
		case kind == 5: // braces that are not a scope
			low, high, r := w.name("low"), w.name("high"), w.target()
			w.emit(".reg", ".b16", low+",", high, ";")
			w.emit("mov.b32", "{", low+",", high, "},", r.ptx, ";")
			w.emit("mov.b32", r.ptx+",", "{", high+",", low, "}", ";")
			w.model += fmt.Sprintf(" %s = %[1]s << 16 | %[1]s >> 16;", r.c)
		default:
			w.operation(w.target())
		}
	}
	// So that no step is lost.
	last := w.registers[len(w.registers)-1]
	w.emit("add.u32", "%0,", "%0,", last.ptx, ";")
	w.model += fmt.Sprintf(" %s += %s;", w.registers[0].c, last.c)
}

func (w *asmWriter) loop() {
	w.uses("asm_labels")
	count, label, p := w.temporary(), w.name("AGAIN"), w.name("p")
	w.emit(".reg", ".pred", p, ";")
	w.emit("and.b32", count.ptx+",", "%1,", "3", ";")
	w.emit(label + ":")
	w.model += fmt.Sprintf(" %s = %s & 3; do", count.c, w.registers[1].c)
	w.operation(w.target())
	w.emit("setp.ne.u32", p+",", count.ptx+",", "0", ";")
	w.emit("sub.u32", count.ptx+",", count.ptx+",", "1", ";")
	w.emit("@"+p, "bra", label, ";")
	w.model += fmt.Sprintf(" while (%s--);", count.c)
}

// The gaps that may part two statements, or two tokens of one. The comments look like code.
var (
	asmLayouts = [][]string{
		{" "}, {"\n"}, {"\n\t"}, {" ", "\n", "\n\t", "\n\n", "\t"},
		{"\n", " // }\n", " // ret;\n", " /* { */ ", "\n/*\n}\n*/\n", " // neg.s16 %%rs1, %%rs2;\n\t", "\n// bar.sync 0; \"\n"},
	}
	asmSpacings = [][]string{{" "}, {" "}, {" ", "\t", " \t"}, {" ", " ", "\n", "\n\t"}, {" ", " ", " ", " /* ; */ ", "\n"}}
)

// text lays the PTX out, as a string literal.
func (w *asmWriter) text() string {
	layout, spacing := oneOf(w.dice, asmLayouts), oneOf(w.dice, asmSpacings)
	text := w.pick("", "", "\n")
	for i, tokens := range w.ptx {
		if i > 0 {
			text += w.pick(layout...)
		}
		for j, token := range tokens {
			if j > 0 && (token != ";" && token != "," || w.oneIn(8)) {
				text += w.pick(spacing...)
			}
			text += token
		}
	}
	if strings.Contains(text, "\n}") {
		w.uses("asm_brace_on_own_line")
	}
	if strings.Contains(text, "//") || strings.Contains(text, "/*") {
		w.uses("asm_comments")
	}
	return strconv.Quote(text + w.pick("", "", "\n"))
}

const asmOrModel = "#ifdef GPU\n  __asm__ %s(%s : %s);\n#else\n %s\n#endif\n"

func (c *cProgram) asmStatement() string {
	c.uses("asm")
	x, a, b := c.unique("x"), c.unique("a"), c.unique("b")
	w := &asmWriter{cProgram: c, registers: []asmRegister{{"%0", x}, {"%1", a}, {"%2", b}}}
	body := func() { w.steps(c.between(1, 3), 2) }
	if c.cuda || !c.oneIn(3) { // nvcc has no %=
		w.scope(body)
	} else {
		body()
	}
	operands := fmt.Sprintf(`"+&r"(%s) : "r"(%s), "r"(%s)`, x, a, b)
	if c.cuda { // nor &, so the result starts as a value that no input has
		operands = strings.Replace(operands, "&", "", 1)
	}
	return fmt.Sprintf("  u32 %s = (u32)mix(sum, %d), %s = (u32)%s, %s = (u32)%s;\n", x, c.lastID, a, c.expr(1), b, c.expr(0)) +
		fmt.Sprintf(asmOrModel, c.pick("", "volatile"), w.text(), operands, w.model) + absorb(x)
}

// search writes a loop that adds up an array until assembly gives it a flag that is clear.
func (c *cProgram) search() string {
	c.uses("asm")
	c.uses("asm_in_loop_exit")
	values := make([]string, 24)
	for i := range values {
		values[i] = strconv.Itoa(c.IntN(6) * c.IntN(1000))
	}
	data := c.static("DEVICE u32", "data", "[] = {"+strings.Join(values, ", ")+"}")
	w := &asmWriter{cProgram: c}
	operands := fmt.Sprintf(`"=r"(flag) : "l"(&%s[i + thread %% 8]) : "memory"`, data)
	load := func() { w.emit(c.pick("ld.volatile.u32", "ld.u32", "ld.relaxed.gpu.u32"), "%0,", "[%1]", ";") }
	if c.oneIn(3) {
		w.scope(load)
	} else {
		load()
	}
	flag := fmt.Sprintf(asmOrModel, "volatile", w.text(), operands, fmt.Sprintf(" flag = %s[i + thread %% 8];", data))
	return fmt.Sprintf("  for (%s i = 0, n = sum %% 17; i < n; i++) {\n  u32 flag;\n%s  if (%s) break;\n  sum += %s[i];\n  }\n",
		c.pick("u32", "u64", "i32"), flag, c.pick("flag == 0", "flag < 99", "flag % 4 == 1"), data)
}
