package ptx_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/ptx"
)

// inputs names the modules a, b, c and so on, and adds a header where one is missing.
func inputs(tb testing.TB, texts ...string) []ptx.Input {
	tb.Helper()
	var in []ptx.Input
	for i, text := range texts {
		if !ptx.Sniff([]byte(text)) {
			text = header + text
		}
		in = append(in, ptx.Input{Name: string(rune('a' + i)), Module: parse(tb, []byte(text))})
	}
	return in
}

func origins(m *ptx.Module) string {
	var words []string
	for _, s := range m.Symbols {
		words = append(words, fmt.Sprintf("%s:%s:%s", s.Origin, s.Linkage, s.Name))
	}
	return strings.Join(words, " ")
}

func calling(head string, callees ...string) string {
	body := ""
	for _, name := range callees {
		body += "call " + name + ", (); "
	}
	return head + "() { " + body + "ret; }\n"
}

func reading(head, variable string) string {
	return head + "() { .reg .b64 %rd; mov.u64 %rd, " + variable + "; st.u64 [%rd], %rd; ret; }\n"
}

func TestLink(t *testing.T) {
	const externF = ".extern .func f();\n"
	kernel := calling(".visible .entry k", "f")
	everything := func(string) bool { return true }
	for _, tt := range []struct {
		name    string
		texts   []string
		options ptx.LinkOptions
		discard []string // from the first input
		want    string
		text    string
	}{
		{name: "extern, and dead code",
			texts: []string{externF + kernel, ".extern .func g();" + calling(".visible .func f") + calling(".visible .func dead", "g")},
			want:  "a:visible:k b:visible:f"},
		{name: "private names clash",
			texts:   []string{calling(".func g") + calling(".entry k", "g"), calling(".func g") + calling(".entry k", "g"), calling(".visible .func g")},
			options: ptx.LinkOptions{Roots: []string{"g"}},
			want:    "a:private:g_$_1 a:private:k b:private:g_$_2 b:private:k_$_1 c:visible:g", text: "call g_$_2,"},
		{name: "strong beats weak",
			texts: []string{calling(".weak .func f") + kernel, calling(".visible .func f")},
			want:  "a:visible:k b:visible:f"},
		{name: "first weak wins",
			texts: []string{externF + kernel, calling(".weak .func f"), calling(".weak .func f")},
			want:  "a:visible:k b:weak:f"},
		{name: "largest common, strictest alignment",
			texts: []string{".common .global .align 16 .b8 v[4];" + reading(".entry k", "v"), ".common .global .u32 v[8];", ".weak .global .b8 v[64];"},
			want:  "a:private:k b:common:v", text: ".common .global .align 16 .b8 v[32];"},
		{name: "discarded for another input",
			texts: []string{calling(".visible .func f") + kernel, calling(".weak .func f")}, discard: []string{"f"},
			want: "a:visible:k b:weak:f"},
		{name: "discarded for something outside",
			texts:   []string{".weak .global .u32 v[] = {1, 2};" + calling(".weak .func f") + kernel + reading(".entry r", "v")},
			discard: []string{"f", "v"}, options: ptx.LinkOptions{AllowUndefined: everything},
			want: "a:extern:v a:extern:f a:visible:k a:private:r"},
		{name: "one declaration of what stays undefined",
			texts: []string{externF + kernel, externF + calling(".entry l", "f")}, options: ptx.LinkOptions{AllowUndefined: everything},
			want: "a:extern:f a:visible:k b:private:l"},
		{name: "hide",
			texts:   []string{externF + kernel, calling(".visible .func f") + ".visible .global .u32 v;"},
			options: ptx.LinkOptions{Hide: everything, Roots: []string{"v"}},
			want:    "a:visible:k b:private:f b:visible:v"},
		{name: "recursion across modules",
			texts: []string{".extern .func g();" + calling(".visible .func f", "g") + kernel, externF + calling(".visible .func g", "f")},
			want:  "a:visible:f a:visible:k b:visible:g"},
		{name: "variable points into a later module",
			texts: []string{externF + ".extern .global .u32 w; .global .u64 v[2] = {f, generic(w)};" + reading(".entry k", "v"), calling(".visible .func f") + ".visible .global .u32 w;"},
			want:  "a:private:v a:private:k b:visible:f b:visible:w"},
		{name: "variables point at each other",
			texts: []string{".extern .global .u64 w; .visible .global .u64 v = w;" + reading(".entry k", "v"), ".extern .global .u64 v; .visible .global .u64 w = v;"},
			want:  "a:visible:v a:private:k b:visible:w"},
		{name: "dynamic shared memory",
			texts: []string{".extern .shared .b8 s[];" + reading(".entry k", "s"), ".extern .shared .u32 s[];" + reading(".entry l", "s")},
			want:  "a:private:s a:private:k b:private:s_$_1 b:private:l", text: ".extern .shared .u32 s_$_1[];"},
		{name: "alias",
			texts: []string{externF + calling(".func g") + calling(".entry k", "f", "g"), ".visible .func f();" + calling(".func g") + ".alias f, g;"},
			want:  "a:private:g a:private:k b:visible:f b:private:g_$_1", text: ".alias f, g_$_1;"},
		{name: "label named like another module's symbol",
			texts: []string{".visible .global .u32 done;" + reading(".entry k", "done"), ".entry l() { bra done; done: ret; }"},
			want:  "a:visible:done a:private:k b:private:l"},
		{name: "only ASCII comes out",
			texts: []string{`.file 1 "größe.cu" .entry k() { /* é */ .loc 1 1 1 ret; }`},
			want:  "a:private:k", text: `"gr\303\266\303\237e.cu"`},
		{name: "file numbers",
			texts: []string{`.file 1 "x" .file 2 "y" .entry k() { .loc 2 1 1 ret; }`, `.file 1 "y" .file 2 "z" .entry l() { .loc 1 5 5 .loc 2 6 6 ret; }`},
			want:  "a:private:k b:private:l", text: ".loc 2 5 5 .loc 3 6 6"},
		{name: "highest version and target of the inputs in use",
			texts: []string{externF + kernel, ".version 8.4 .target sm_75 " + calling(".visible .func f"), ".version 9.0 .target sm_100"},
			want:  "a:visible:k b:visible:f", text: ".version 8.4\n.target sm_80\n"},
		{name: "target override raises the version",
			texts: []string{calling(".entry k")}, options: ptx.LinkOptions{Target: "sm_90a"},
			want: "a:private:k", text: ".version 8.0\n.target sm_90a\n"},
		{name: "types are spelled differently",
			texts: []string{".extern .func (.param .b64 r) f(.param .b32 x); .global .u64 v = f;" + reading(".entry k", "v"), ".visible .func (.param .f64 r) f(.param .u32 x) { ret; }"},
			want:  "a:private:v a:private:k b:visible:f"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			in := inputs(t, tt.texts...)
			in[0].Discard = tt.discard
			m, err := ptx.Link(in, tt.options)
			testenv.Check(t, err)
			if got := origins(m); got != tt.want || !strings.Contains(string(m.Bytes()), tt.text) {
				t.Fatalf("got %s\n%s", got, m.Bytes())
			}
			ptxtest.Assemble(t, m.Bytes())
		})
	}
}

func TestLinkReportsEveryError(t *testing.T) {
	_, err := ptx.Link(inputs(t,
		".extern .func gone(); .extern .func f(); .extern .global .u64 v;"+calling(".func g", "gone")+
			calling(".visible .entry k", "g", "gone", "f")+reading(".entry r", "v")+calling(".visible .func twice"),
		".version 7.8 .target sm_90 .visible .func f(.param .align 8 .b8 x[16]) { ret; } .visible .const .u64 v;"+calling(".visible .func twice"),
	), ptx.LinkOptions{Target: "sm_80", Roots: []string{"root"}})
	want := []error{
		&ptx.DuplicateError{Name: "twice", Inputs: []string{"a", "b"}},
		&ptx.UndefinedError{Name: "root", Root: "root"},
		&ptx.UndefinedError{Name: "gone", Root: "k", Callers: []ptx.Place{{Symbol: "k", Input: "a"}, {Symbol: "g", Input: "a"}}},
		&ptx.MismatchError{Name: "f", Declared: ".func f()", Defined: ".func f(.align 8 .b8[16])", DeclaredIn: "a", DefinedIn: "b"},
		&ptx.MismatchError{Name: "v", Declared: ".global v (8 bytes)", Defined: ".const v (8 bytes)", DeclaredIn: "a", DefinedIn: "b"},
		&ptx.TargetError{Input: "b", Have: "sm_90", Want: "sm_80"},
	}
	if !reflect.DeepEqual(err, errors.Join(want...)) {
		t.Errorf("got\n%v", err)
	}
}

func TestTargets(t *testing.T) {
	for targets, want := range map[string]string{
		"sm_75 sm_90a":    "sm_90a",
		"sm_100f sm_103":  "sm_103f",
		"sm_100f sm_103a": "sm_103a",
		"sm_90a sm_100":   "b is built for sm_100, but this link is for sm_90a",
		"sm_100f sm_120":  "a is built for sm_100f, but this link is for sm_120f",
	} {
		var texts []string
		for target := range strings.FieldsSeq(targets) {
			texts = append(texts, ".version 8.8 .target "+target+calling(" .entry k"))
		}
		m, err := ptx.Link(inputs(t, texts...), ptx.LinkOptions{})
		got := fmt.Sprint(err)
		if err == nil {
			got = m.Target
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", targets, got, want)
		}
	}
}

// TestLinkKeepsMeaning links random call graphs whose private functions share
// names, and checks that each kernel still passes through the same bodies.
func TestLinkKeepsMeaning(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"f", "f_$_1", "f_$_2", "f_$_1_$_1", "g"}), 3, 3, rapid.ID)
		var texts []string
		for part := range 3 {
			var prototypes, bodies string
			own := names.Draw(r, "names")
			for i, name := range own {
				prototypes += ".func " + name + "();"
				bodies += fmt.Sprintf(".func %s() { mov.u32 %%r, %%envreg%d; call %s, (); }", name, 3*part+i, rapid.SampledFrom(own).Draw(r, "callee"))
			}
			texts = append(texts, prototypes+bodies+calling(fmt.Sprint(".entry k", part), own[0]))
		}
		in := inputs(t, texts...)
		m, err := ptx.Link(in, ptx.LinkOptions{})
		testenv.Check(t, err)
		m = parse(t, m.Bytes())
		trace := func(m *ptx.Module, name string) (values []string) {
			for range 6 {
				name = m.Lookup(name).Refs[0]
				values = append(values, m.Lookup(name).SpecialRegisters...)
			}
			return values
		}
		for i, part := range in {
			if k := fmt.Sprint("k", i); !slices.Equal(trace(m, k), trace(part.Module, k)) {
				r.Fatalf("%s changed:\n%s", k, m.Bytes())
			}
		}
	})
}
