package versioning_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/versioning"
)

// require adds a check that reports a register of 64 bits.
func (p *program) require(test, shown string) {
	out := p.register("$L__BB0_")
	fmt.Fprintf(&p.turn, "\t@!%s bra \t%s;\n", test, out)
	fmt.Fprintf(&p.ends, "%s:\n\tcall.uni report, (%s);\n\texit;\n", out, shown)
}

// emit adds an instruction, and returns its result.
func (p *program) emit(class, opcode string, operands ...any) string {
	result := p.register(class)
	fmt.Fprintf(&p.turn, "\t%s \t%s", opcode, result)
	for _, o := range operands {
		fmt.Fprint(&p.turn, ", ", o)
	}
	p.turn.WriteString(";\n")
	return result
}

// widen returns an index in 64 bits, and the value that it has if it is n.
func (p *program) widen(index string, signed bool) (string, func(n int64) int64) {
	switch {
	case strings.HasPrefix(index, "%rd"):
		return index, func(n int64) int64 { return n }
	case signed:
		return p.emit("%rd", "cvt.s64.s32", index), func(n int64) int64 { return int64(int32(n)) }
	}
	return p.emit("%rd", "cvt.u64.u32", index), func(n int64) int64 { return int64(uint32(n)) }
}

func (p *program) width() (class, bits string) {
	if p.IntN(3) == 0 {
		return "%r", "32"
	}
	return "%rd", "64"
}

func (p *program) nearAnEdge() int64 {
	return p.pick(0, 0, 0, 0, 5, 300, -40, math.MaxInt64-90, math.MaxInt32-90, math.MaxUint32-90)
}

// movingCheck adds one whose length is often just what so many iterations need. If step is set, it holds the stride.
func (p *program) movingCheck(trips, stride int64, step string) {
	class, bits := "%rd", "64"
	if step == "" {
		class, bits = p.width()
		stride = p.pick(1, 1, 4, 1000, -1, -8, 0, 1<<32, 1<<61)
		if step = fmt.Sprint(stride); stride >= 1<<32 || p.IntN(2) == 0 {
			step = p.constant(class, bits, stride)
		}
	}
	first := p.nearAnEdge()
	counter := p.constant(class, bits, first)
	index, last := counter, first+stride*(trips-1)
	if factor := p.pick(3, 77, -2); p.IntN(4) == 0 {
		index, first, last = p.emit(class, "mul.lo.s"+bits, p.constant(class, bits, factor), index), first*factor, last*factor
	}
	index, value := p.widen(index, p.IntN(2) == 0)
	length := p.constant("%rd", "64", p.pick(value(last), value(last), value(last), value(first), -2)+p.pick(1, 1, 1, 1, 0, 2, 5000))
	relation := []string{"lt.u64", "lt.u64", "lt.u64", "le.u64", "ne.b64", "lt.s64", "gt.u64"}[p.IntN(7)]
	p.require(p.emit("%p", "setp."+relation, index, length), index)
	advance := fmt.Sprintf("\tadd.s%s \t%s, %[2]s, %s;\n", bits, counter, step)
	if p.IntN(8) == 0 { // only some iterations move it
		skip := p.register("$L__BB0_")
		advance = fmt.Sprintf("\t@%s bra \t%s;\n%s%[2]s:\n", p.emit("%p", "setp.lt.u64", p.load(), 30), skip, advance)
	}
	p.turn.WriteString(advance)
}

// generateLoop returns a loop with a barrier, which versioning leaves alone.
func generateLoop(seed uint64) string {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 1))}
	trips, stride, first := 1+p.Int64N(12), p.pick(1, 1, -1, 4, 96), p.nearAnEdge()
	class, bits := p.width()
	step, shared := fmt.Sprint(stride), ""
	if class == "%rd" && p.IntN(2) == 0 {
		step = p.constant(class, bits, stride)
		shared = step
	}
	counter, limit := p.constant(class, bits, first), p.constant(class, bits, first+stride*trips-p.pick(0, 0, 0, 1))
	parts := 2 + p.IntN(3)
	end := p.IntN(parts + 2)
	for part := range parts {
		if part == min(end, parts-1) {
			fmt.Fprintf(&p.turn, "\tadd.s%s \t%s, %[2]s, %s;\n", bits, counter, step)
			relation := map[bool][]string{true: {"lt.u", "lt.u", "lt.s", "ne.b"}, false: {"gt.u", "gt.s", "ne.b", "ne.b"}}[stride > 0][p.IntN(4)]
			p.leave(p.emit("%p", "setp."+relation+bits, counter, limit), "ret", counter)
			continue
		}
		p.movingCheck(trips-map[bool]int64{true: 1}[part > end], stride, shared)
		p.load()
		p.turn.WriteString("\tbar.sync \t0;\n")
	}
	return p.body("\tbra.uni \t$L__BB0_0;\n")
}

func TestALoopEndsAsItWouldHaveWithItsChecks(t *testing.T) {
	const programs, mostEvents = 3000, 300
	quicker, early := 0, 0
	for seed := range uint64(programs) {
		before := generateLoop(seed)
		want := run(before, mostEvents)
		if len(want.events) >= mostEvents {
			continue // it does not end
		}
		after := rewriteWith(t, before, func(f *ptxir.Symbol) {
			versioning.HoistChecks(f, func(name string) bool { return name == "report" })
		})
		if after == "" {
			continue
		}
		got := run(after, mostEvents)
		switch end := want.events[len(want.events)-1]; {
		case slices.Equal(got.events, []string{end}) && len(want.events) > 1 && strings.HasPrefix(end, "report"):
			early++
		case !slices.Equal(got.events, want.events):
			t.Fatalf("seed %d: %q became %q\n%s\nbecame\n%s", seed, want.events, got.events, before, after)
		case got.branches < want.branches:
			quicker++
		}
	}
	if quicker < programs/20 || early < programs/20 {
		t.Errorf("of %d programs, only %d branch less often, and %d panic early", programs, quicker, early)
	}
}

func TestChecksStayWhereALoopCanBeSeenOrLeftEarly(t *testing.T) {
	hoist := func(body string) string {
		return rewriteWith(t, ".reg .b32 %r<2>;\n"+body, func(f *ptxir.Symbol) { versioning.HoistChecks(f, func(string) bool { return false }) })
	}
	with := func(statement string) string {
		return strings.Replace(sum, "$L__BB0_1:\n", "$L__BB0_1:\nbar.sync 0;\n"+statement+"\n", 1)
	}
	if hoist(with("")) == "" {
		t.Error("a check stays in a loop with only a barrier")
	}
	for _, statement := range []string{
		"{\ncall.uni f, ();\n}", "st.volatile.global.b64 [%rd1], %rd2;", "red.global.add.u64 [%rd1], 1;", "@%p0 ret;",
		"// begin inline asm\n@%p0 exit;\n// end inline asm", "@%p0 add.s64 %rd1, %rd1, 8;",
	} {
		if after := hoist(with(statement)); after != "" {
			t.Errorf("a loop with %s became:\n%s", statement, after)
		}
	}
	if after := hoist(strings.Replace(with(""), "trap;", "st.global.b64 [%rd1], %rd2;\ntrap;", 1)); after != "" {
		t.Errorf("a loop whose handler shows its work became:\n%s", after)
	}
}

// generateWindow returns checks and loads of some rows and columns, whose length is often just enough.
func generateWindow(seed uint64) string {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 2))}
	class, bits := p.width()
	top, left, width, signed, constants := p.nearAnEdge(), p.pick(0, 0, 1, -1, -2, 1<<31), p.pick(10, 10, 30, -10), p.IntN(2) == 0, p.IntN(2) == 0
	rows, columns := 1+p.Int64N(4), make([]string, 2+p.IntN(4))
	for i := range columns {
		if columns[i] = fmt.Sprint(left + int64(i)); !constants || left > 1 {
			columns[i] = p.constant(class, bits, left+int64(i))
		}
	}
	length, greatest := p.register("%rd"), uint64(0)
	for y := range rows {
		row := p.constant(class, bits, top+y*width)
		for x, column := range columns {
			index, value := p.widen(p.emit(class, "add.s"+bits, row, column), signed)
			greatest = max(greatest, uint64(value(top+y*width+left+int64(x))))
			p.leave(p.emit("%p", "setp.lt.u64", index, length), "exit", index)
			p.load()
		}
	}
	fmt.Fprintf(&p.start, "\tmov.b64 \t%s, %d;\n", length, p.pick(int64(greatest)+1, int64(greatest)+1, int64(greatest), -1, 1<<40, 3))
	return p.body("\tret;\n")
}

func TestAFewTestsStandForAWindowsChecks(t *testing.T) {
	const programs, mostEvents = 1500, 300
	summarised := 0
	for seed := range uint64(programs) {
		before := generateWindow(seed)
		after := rewrite(t, before)
		if want, got := run(before, mostEvents), run(after, mostEvents); !slices.Equal(got.events, want.events) {
			t.Fatalf("seed %d: %q became %q\n%s\nbecame\n%s", seed, want.events, got.events, before, after)
		} else if strings.Contains(after, "max.u") && got.branches <= 2 {
			summarised++
		}
	}
	if summarised < programs/10 {
		t.Errorf("of %d programs, only %d passed a summary", programs, summarised)
	}
}
