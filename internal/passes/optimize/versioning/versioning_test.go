package versioning_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/versioning"
)

// A program is a body in the form that LLVM prints. %rd0 is its sum.
type program struct {
	*rand.Rand
	start, turn, ends strings.Builder
	registers         int
}

func (p *program) pick(choices ...int64) int64 { return choices[p.IntN(len(choices))] }

func (p *program) register(class string) string {
	p.registers++
	return fmt.Sprint(class, p.registers)
}

func (p *program) constant(class, bits string, n int64) string {
	if bits == "32" {
		n = int64(int32(n))
	}
	name := p.register(class)
	fmt.Fprintf(&p.start, "\tmov.b%s \t%s, %d;\n", bits, name, n)
	return name
}

// leave adds a way out, in either sense, to code that shows some registers.
func (p *program) leave(test, how string, shown ...string) {
	out, on := p.register("$L__BB0_"), p.register("$L__BB0_")
	if p.IntN(2) == 0 {
		fmt.Fprintf(&p.turn, "\t@!%s bra \t%s;\n", test, out)
	} else {
		fmt.Fprintf(&p.turn, "\t@%s bra \t%s;\n\tbra.uni \t%s;\n%[2]s:\n", test, on, out)
	}
	fmt.Fprintf(&p.ends, "%s:\n", out)
	for _, name := range append(shown, "%rd0") {
		fmt.Fprintf(&p.ends, "\tst.global.%s \t[%%rd0], %s;\n", map[bool]string{true: "b64", false: "b32"}[strings.HasPrefix(name, "%rd")], name)
	}
	fmt.Fprintf(&p.ends, "\t%s;\n", how)
}

// test adds a counter and its test, often near where its type wraps round.
func (p *program) test(how string) {
	class, bits := "%rd", "64"
	if p.IntN(3) == 0 {
		class, bits = "%r", "32"
	}
	first := p.pick(0, 0, 5, -40, math.MaxInt64-90, math.MaxInt32-90, math.MinInt64+90)
	stride := p.pick(1, 1, 4, 12, 256, -1, -8, 0)
	relations := []string{"lt", "lt", "le", "ne", "gt"}
	if stride < 0 {
		relations = []string{"gt", "gt", "ge", "ne", "lt"}
	}
	counter, limit := p.constant(class, bits, first), p.constant(class, bits, first+stride*p.Int64N(50)+p.pick(0, 0, 1, -1))
	step, test, next := fmt.Sprint(stride), p.register("%p"), p.register(class)
	if p.IntN(6) == 0 {
		step = p.constant(class, bits, stride)
	}
	fmt.Fprintf(&p.turn, "\tadd.s%s \t%s, %s, %s;\n", bits, next, counter, step)
	compared := []string{counter, next}[p.IntN(2)]
	fmt.Fprintf(&p.turn, "\tsetp.%s.%c%s \t%s, %s, %s;\n", relations[p.IntN(len(relations))], "us"[p.IntN(2)], bits, test, compared, limit)
	fmt.Fprintf(&p.turn, "\tmov.b%s \t%s, %s;\n", bits, counter, next)
	if class == "%rd" && p.IntN(3) == 0 {
		fmt.Fprintf(&p.turn, "\tadd.s64 \t%%rd0, %%rd0, %s;\n", counter)
	}
	p.leave(test, how, counter, next)
}

// subslice adds the two checks of slice[start..][..n].
func (p *program) subslice() {
	length, start := p.constant("%rd", "64", p.pick(0, 3, 9, 10, -1)), p.constant("%rd", "64", p.pick(0, 0, 2, 3, 4, 11))
	within, rest, fits := p.register("%p"), p.register("%rd"), p.register("%p")
	fmt.Fprintf(&p.turn, "\tsetp.ge.u64 \t%s, %s, %s;\n", within, length, start)
	p.leave(within, "exit")
	fmt.Fprintf(&p.turn, "\tsub.s64 \t%s, %s, %s;\n\tsetp.%s.u64 \t%s, %[1]s, %[6]d;\n", rest, length, start, []string{"gt", "ge"}[p.IntN(2)], fits, p.pick(0, 1, 6, 7))
	p.leave(fits, "exit", rest)
}

func (p *program) load() string {
	address, value := p.constant("%rd", "64", p.Int64N(1000)), p.register("%rd")
	fmt.Fprintf(&p.turn, "\tld.global.b64 \t%s, [%s];\n\tmad.lo.s64 \t%%rd0, %%rd0, 3, %[1]s;\n\tadd.s64 \t%[2]s, %[2]s, 8;\n", value, address)
	return value
}

func generate(seed uint64) string {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 1 + p.IntN(4) {
		switch p.IntN(9) {
		case 0:
			fmt.Fprintf(&p.turn, "\tst.%s.b64 \t[%%rd0], %%rd0;\n", []string{"shared", "global"}[p.IntN(2)])
		case 1:
			test := p.register("%p")
			fmt.Fprintf(&p.turn, "\tsetp.ne.b64 \t%s, %s, 7;\n", test, p.load())
			p.leave(test, "exit")
		case 2:
			p.test("ret")
		case 3, 4:
			p.subslice()
		default:
			p.test("exit")
		}
		p.load()
	}
	back := "\tret;\n"
	if p.IntN(4) > 0 {
		p.test("ret")
		back = "\tbra.uni \t$L__BB0_0;\n"
	}
	return p.body(back)
}

// body puts the pieces together, with some last instructions for the turn.
func (p *program) body(back string) string {
	declarations := fmt.Sprintf("\t.reg .pred \t%%p<%d>;\n\t.reg .b32 \t%%r<%[1]d>;\n\t.reg .b64 \t%%rd<%[1]d>;\n\n", p.registers+1)
	return declarations + "\tmov.b64 \t%rd0, 1;\n" + p.start.String() + "$L__BB0_0:\n" + p.turn.String() + back + p.ends.String()
}

// rewrite returns a function's new body, or "".
func rewrite(t *testing.T, body string) string { return rewriteWith(t, body, versioning.Rewrite) }

func rewriteWith(t *testing.T, body string, change func(*ptxir.Symbol)) string {
	m, err := ptxir.Parse([]byte(".version 8.0\n.target sm_90\n.extern .func report(.reg .b64 x);\n.func f()\n{\n" + body + "}\n"))
	if err != nil {
		t.Fatal(err)
	}
	f := m.Lookup("f")
	if change(f); !m.HasChanges() {
		return ""
	} else if err := m.Commit(1); err != nil {
		t.Fatalf("%v\n%s", err, f.Text())
	}
	_, after, _ := strings.Cut(f.Text(), "{")
	return strings.TrimSuffix(after, "}")
}

func TestAThreadDoesTheSameThingsInTheSameOrder(t *testing.T) {
	const programs, mostEvents = 3000, 300
	rewritten, quicker := 0, 0
	for seed := range uint64(programs) {
		before := generate(seed)
		after := rewrite(t, before)
		if after == "" {
			continue
		}
		want, got := run(before, mostEvents), run(after, mostEvents)
		if !slices.Equal(got.events, want.events) {
			t.Fatalf("seed %d: %q became %q\n%s\nbecame\n%s", seed, want.events, got.events, before, after)
		}
		if rewritten++; got.waits < want.waits {
			quicker++
		}
	}
	if rewritten < programs/2 || quicker < programs/10 {
		t.Errorf("of %d programs, only %d were rewritten, and %d wait less often", programs, rewritten, quicker)
	}
}

const sum = `	.reg .pred 	%p<3>;
	.reg .b64 	%rd<5>;

	mov.b64 	%rd1, 0;
	mov.b64 	%rd2, 0;
$L__BB0_1:
	setp.ge.u64 	%p1, %rd1, 1000;
	@%p1 bra 	$L__BB0_2;
	ld.global.b64 	%rd3, [%rd1];
	add.s64 	%rd2, %rd2, %rd3;
	add.s64 	%rd1, %rd1, 8;
	setp.ne.b64 	%p2, %rd1, 512;
	@%p2 bra 	$L__BB0_1;
	st.global.b64 	[%rd1], %rd2;
	ret;
$L__BB0_2:
	trap;
`

func TestASumWithABoundsCheckHasSixteenLoadsInFlight(t *testing.T) {
	if before, after := run(sum, 100), run(rewrite(t, sum), 100); before.waits != 64 || after.waits != 4 {
		t.Errorf("it waits %d times, and did %d times", after.waits, before.waits)
	}
}

const mma = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%rd4, %rd0}, {%rd1}, {%rd1}, {%rd4, %rd0};"

func TestAWarpTakesOneVersionOfALoopWithAnMMA(t *testing.T) {
	loop := strings.Replace(sum, "\tadd.s64 \t%rd2", mma+"\n\tadd.s64 \t%rd2", 1)
	if after := rewrite(t, loop); !regexp.MustCompile(`(?s)match\.all\.sync[^;]*, -1;.*mma.*mma`).MatchString(after) {
		t.Errorf("it became:\n%s", after)
	}
	// Some threads could come only to leave, and would wait for the others in vain.
	if after := rewrite(t, strings.Replace(loop, "trap;", "ret;", 1)); after != "" {
		t.Errorf("with a return before it, it became:\n%s", after)
	}
}

func TestWhatMustNotBeCopiedIsLeftAlone(t *testing.T) {
	for _, statement := range []string{
		"bar.sync 0;", "shfl.sync.up.b32 %r1, %r1, 1, 0, -1;", "mov.u64 %rd4, %clock64;", `.pragma "nounroll";`, "brx.idx %r1, $L_brx_0;",
		"{\ncall.uni f, ();\n}", "// begin inline asm\nadd.s64 %rd4, %rd4, 1;\n// end inline asm", "// begin inline asm\n\n\n// end inline asm\nnovel.b64 %rd4;",
		"// begin inline asm\n{ " + mma + " }\n// end inline asm", "ldmatrix.sync.aligned.m8n8.x1.b16 {%r1}, [%rd1];",
	} {
		if after := rewrite(t, ".reg .b32 %r<2>;\n"+strings.Replace(sum, "$L__BB0_1:\n", "$L__BB0_1:\n"+statement+"\n", 1)); after != "" {
			t.Errorf("a loop with %s became:\n%s", statement, after)
		}
	}
}

func TestWhiteSpaceMakesNoDifference(t *testing.T) {
	if want, got := rewrite(t, sum), rewrite(t, strings.Join(strings.Fields(sum), " ")); got != want {
		t.Errorf("on one line it became:\n%s\nand otherwise:\n%s", got, want)
	}
}

// What is valid before is valid after.
func FuzzRewrite(f *testing.F) {
	f.Add(sum)
	for seed := range uint64(8) {
		f.Add(generate(seed))
	}
	f.Fuzz(func(t *testing.T, body string) {
		m, err := ptxir.Parse([]byte(".version 8.0 .target sm_90 .entry k() {" + body + "}"))
		if err != nil || m.VerifyFunction(m.Lookup("k")) != nil {
			return
		}
		versioning.HoistChecks(m.Lookup("k"), func(string) bool { return true })
		versioning.Rewrite(m.Lookup("k"))
		if err := m.Commit(1); err != nil {
			t.Error(err)
		}
	})
}
