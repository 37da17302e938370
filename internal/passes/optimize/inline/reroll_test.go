package inline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/inline"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

// unrolled returns a kernel whose outer loop has several copies of one random iteration. Half the time, something in one copy is changed.
// %a0 to %a2 are set by every copy, %c0 and %c1 by none, and %v<n> by one.
func unrolled(seed int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 7))
	const values = 6
	count, length := 2+r.IntN(3), 1+r.IntN(values-1)
	value := func(t, i int) string { return fmt.Sprintf("%%v%d", (t+1)*values+i) }
	operand := func(i int) func(t int) string {
		n := r.IntN(60)
		switch kind := r.IntN(7); {
		case kind < 2 && i > 0:
			return func(t int) string { return value(t, n%i) }
		case kind == 2:
			return func(t int) string { return value(t-1, n%(length+1)) }
		case kind < 5:
			return func(int) string { return fmt.Sprintf("%%a%d", n%3) }
		case kind == 5:
			return func(t int) string { return fmt.Sprintf("%%f%d", t*(n%2)) }
		}
		return func(int) string { return fmt.Sprintf("%%c%d", n%2) }
	}
	argument := operand(0)
	steps := []func(int) string{func(t int) string {
		return fmt.Sprintf("{ .param .b64 x; st.param.b64 [x], %s; .param .b64 y; call (y), f, (x); ld.param.b64 %s, [y]; }", argument(t), value(t, 0))
	}}
	for i := 1; i <= length; i++ {
		a, b, n := operand(i), operand(i), r.IntN(3)
		extra := []func(int) string{
			func(int) string { return "" },
			func(t int) string { return fmt.Sprintf("mad.lo.u64 %%a%d, %%a%[1]d, 3, %s;", n, value(t, i)) },
			func(t int) string { return fmt.Sprintf("st.u64 [%%data+%d], %s;", 8+8*t*n, value(t, i)) },
			func(t int) string { return fmt.Sprintf("add.u64 %%a%d, %%a%[1]d, %d;", n, 5+t*n) },
			func(t int) string {
				return fmt.Sprintf("setp.gt.s64 %%p%d, %s, 0x5000000000000000; @%%p%[1]d %[3]s;", t*values+i, value(t, i), []string{"bra out", "mov.u64 %a1, 9"}[n%2])
			},
		}[r.IntN(5)]
		steps = append(steps, func(t int) string { return fmt.Sprintf("xor.b64 %s, %s, %s; %s", value(t, i), a(t), b(t), extra(t)) })
	}
	var body, before strings.Builder
	for t := range count {
		fmt.Fprintf(&body, "add.s64 %%f%d, %%c0, %d;\n", t, 8*t)
		for _, step := range steps {
			body.WriteString(step(t) + "\n")
		}
	}
	code, anyValue := body.String(), func() string { return value(r.IntN(count+1)-1, r.IntN(length+1)) }
	if old := []string{anyValue() + ",", anyValue() + ";", "%a0", "%c1", "xor.b64", "+8]"}[r.IntN(6)]; r.IntN(2) == 0 && strings.Contains(code, old) {
		at := []int{strings.Index(code, old), strings.LastIndex(code, old)}[r.IntN(2)]
		with := map[string]string{"%a0": "%a2", "%c1": anyValue(), "xor.b64": "or.b64", "+8]": "+16]"}[old]
		if with == "" {
			with = []string{anyValue(), "%a1"}[r.IntN(2)] + old[len(old)-1:]
		}
		code = code[:at] + with + code[at+len(old):]
	}
	for i := range (count + 1) * values {
		fmt.Fprintf(&before, "mad.lo.u64 %%v%d, %%c0, %d, %%c1;", i, 2*i+3)
	}
	after := []string{"%c1", value(count-1, r.IntN(length+1)), anyValue()}[r.IntN(3)]
	// The function is large enough for a loop that counts, though most of it never runs.
	return header + `.func (.param .b64 y) f(.param .b64 x) { .reg .b64 %x; ld.param.b64 %x, [x];
	mad.lo.u64 %x, %x, 6364136223846793005, 1; st.param.b64 [y], %x; ret; call padding, (); }
.entry k(.param .u64 data) { .reg .b64 %data, %a<3>, %c<2>, %f<4>, %v<40>; .reg .pred %q, %p<40>; .reg .b32 %left;
	ld.param.u64 %data, [data]; ld.u64 %c0, [%data]; ld.u64 %c1, [%data+8]; mov.u64 %a0, 1; mov.u64 %a1, 2; mov.u64 %a2, 3; mov.u32 %left, 3;
` + before.String() + "\ntop:\n" + code + "out:\nmad.lo.u64 %a0, %a0, 5, " + after + `;
	sub.u32 %left, %left, 1; setp.ne.u32 %q, %left, 0; @%q bra top;
	st.u64 [%data+72], %a0; st.u64 [%data+80], %a1; st.u64 [%data+88], %a2; ret; }`
}

func TestRerolledLoopsKeepTheirResults(t *testing.T) {
	rerolled, tries := 0, 3**seeds
	for seed := range tries {
		text := strings.Replace(unrolled(seed), ".func", ".func padding() { ret; } .func", 1)
		m := ptxtest.Parse(t, []byte(text))
		m.Lookup("padding").Instructions = 1 << 20
		inline.RerollCalls(m, inline.Policy{Refuses: func(_, _ *ptxir.Symbol) string { return "" }})
		if !m.HasChanges() {
			continue
		}
		rerolled++
		testenv.Check(t, m.Commit(1))
		if got, want := run(t, machine.Simulate(t, m.Bytes()), seed), run(t, machine.Simulate(t, []byte(text)), seed); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %x, want %x, from\n%s\nas\n%s", seed, got, want, text, m.Bytes())
		}
	}
	if rerolled < tries/4 {
		t.Errorf("only %d of %d were made loops", rerolled, tries)
	}
}
