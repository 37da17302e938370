package llvmir_test

//go:generate llvm-as testdata/everything.ll
//go:generate llvm-as testdata/rewrites.ll
//go:generate llvm-as testdata/values.ll

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func parse(t *testing.T, data []byte) *llvmir.Module {
	t.Helper()
	m, err := llvmir.Parse(data)
	testenv.Check(t, err)
	return m
}

// extract defines the globals of m that are named, or with no names all of them,
// each after edit has seen it. Aliases become what they name.
func extract(m *llvmir.Module, c llvmir.Extract, edit func(*llvmir.Definition), names ...string) ([]byte, error) {
	c.Triple, c.DataLayout = m.Triple, m.DataLayout
	c.Supply = func(need llvmir.Need) llvmir.Binding { return llvmir.Binding{Name: need.Name} }
	if c.Bind == nil {
		c.Bind = asItIs(m)
	}
	for i, g := range m.Globals {
		if !g.Defined || g.Kind == llvmir.Alias || len(names) > 0 && !slices.Contains(names, g.Name) {
			continue
		}
		d, err := m.Read(i, c.Debug != llvmir.NoDebug, edit)
		if err != nil {
			return nil, err
		}
		if g.Kind == llvmir.Variable && edit != nil {
			edit(d)
		}
		c.Define = append(c.Define, d)
	}
	return m.Extract(&c)
}

func asItIs(m *llvmir.Module) func(int) llvmir.Binding {
	return func(i int) llvmir.Binding {
		g := &m.Globals[i]
		return llvmir.Binding{Name: g.Name, Linkage: g.Linkage, Kernel: g.Kernel, Space: g.Space()}
	}
}

// disassemble has LLVM verify bitcode, and print it.
func disassemble(t *testing.T, data []byte, flags ...string) string {
	t.Helper()
	command := testenv.Command(t, testenv.LLVM(t, "opt"), append(flags, "-S")...)
	command.Stdin = bytes.NewReader(data)
	return testenv.Output(t, command)
}

// bodies returns the instructions of each function, without the numbers of
// attribute groups and metadata, and without comments.
func bodies(text string) map[string]string {
	text = regexp.MustCompile(` *; preds.*| #\d+|(!)\d+`).ReplaceAllString(text, "$1")
	found := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^define [^@]*@([^(]+).*\n((?:[^}].*\n|\n)*)`).FindAllStringSubmatch(text, -1) {
		found[match[1]] = match[2]
	}
	return found
}

func checkSameCode(t *testing.T, original []byte) {
	t.Helper()
	for debug, flags := range map[llvmir.Debug][]string{llvmir.FullDebug: nil, llvmir.NoDebug: {"-strip-debug"}} {
		data, err := extract(parse(t, original), llvmir.Extract{Debug: debug}, nil)
		testenv.Check(t, err)
		got, want := disassemble(t, data), disassemble(t, original, flags...)
		gotBodies, wantBodies := bodies(got), bodies(want)
		if len(wantBodies) == 0 || len(gotBodies) != len(wantBodies) {
			t.Fatalf("debug level %d: %d functions, want %d", debug, len(gotBodies), len(wantBodies))
		}
		// Stripping leaves loop metadata that is empty, where LLVM removes it. PTX has no fastcc.
		plain := strings.NewReplacer(", !llvm.loop !", "", " fastcc", "").Replace
		for name, body := range wantBodies {
			if plain(gotBodies[name]) != plain(body) {
				t.Fatalf("debug level %d: %s is\n%s\nwant\n%s", debug, name, gotBodies[name], body)
			}
		}
		variables := regexp.MustCompile(`(?m)^@.* (constant|global) ([^!\n]*)`)
		values := func(text string) (all []string) {
			for _, match := range variables.FindAllStringSubmatch(text, -1) {
				all = append(all, match[2])
			}
			return slices.Sorted(slices.Values(all))
		}
		if !slices.Equal(values(got), values(want)) {
			t.Errorf("debug level %d: the variables differ", debug)
		}
	}
}

// withoutNames keeps the names of values out of the comparison, as Extract drops them.
func withoutNames(t *testing.T, path ...string) []byte {
	t.Helper()
	command := testenv.Command(t, testenv.LLVM(t, "opt"), "-discard-value-names", "-f")
	command.Stdin = bytes.NewReader(testenv.ReadFile(t, path...))
	data, err := command.Output()
	testenv.Check(t, err)
	return data
}

func TestExtractOfEverythingIsTheSameCode(t *testing.T) {
	t.Run("each instruction", func(t *testing.T) { checkSameCode(t, withoutNames(t, "testdata", "everything.bc")) })
	t.Run("alloc", func(t *testing.T) {
		archive, err := ar.Parse(testenv.ReadFile(t, testenv.Rust(t).Rlib("alloc")))
		testenv.Check(t, err)
		for member, err := range archive.Members() {
			testenv.Check(t, err)
			if strings.HasSuffix(member.Name, ".o") {
				checkSameCode(t, member.Data)
				return
			}
		}
		t.Fatal("the rlib has no code")
	})
}

func checkText(t *testing.T, text string, want ...string) {
	t.Helper()
	text = strings.Join(strings.Fields(text), " ")
	for _, pattern := range want {
		pattern, absent := strings.CutPrefix(pattern, "no ")
		if regexp.MustCompile(pattern).MatchString(text) == absent {
			t.Errorf("match of %q should be %t in\n%s", pattern, !absent, text)
		}
	}
}

func TestExtractDeclaresWhatItLeavesOut(t *testing.T) {
	m := parse(t, testenv.ReadFile(t, "testdata", "everything.bc"))
	data, err := extract(m, llvmir.Extract{CPU: "sm_80", Add: llvmir.Set(llvmir.Convergent)}, nil, "control")
	testenv.Check(t, err)
	checkText(t, disassemble(t, data), `declare i32 @other_name\(i32\)`, `@count = external global i64`, "no @leaf", "no @values", "no DICompileUnit",
		`"target-cpu"="sm_80"`, `asm .* #\d+ ret`, `\{ convergent \}`, `llvm.loop.unroll.disable`, `!\{i32 0, i32 10\}`)
}

func TestLinesOnlyKeepsLocations(t *testing.T) {
	m := parse(t, testenv.ReadFile(t, "testdata", "everything.bc"))
	data, err := extract(m, llvmir.Extract{Debug: llvmir.LinesOnly}, nil, "leaf")
	testenv.Check(t, err)
	checkText(t, disassemble(t, data), "emissionKind: DebugDirectivesOnly", `DILocation\(line: 2`)
	for i, g := range m.Globals {
		if got := m.HasDebugInfo(i); g.Defined && got != (g.Name == "leaf") || m.Has(i, llvmir.NoInline) != (g.Name == "leaf") {
			t.Errorf("%s: has debug info %t, noinline %t", g.Name, got, m.Has(i, llvmir.NoInline))
		}
	}
}

func divertPanics(d *llvmir.Definition) {
	for op, in := range d.Instructions() {
		if op == llvmir.Call && in.CalleeName() == "panic" {
			in.Divert("diverted")
		}
	}
}

func TestDivertingDropsTheStoresThatNothingReads(t *testing.T) {
	data, err := extract(parse(t, testenv.ReadFile(t, "testdata", "rewrites.bc")), llvmir.Extract{}, divertPanics)
	testenv.Check(t, err)
	code := bodies(disassemble(t, data))
	checkText(t, code["message"], `call void @diverted\(\)`, "no store")
	checkText(t, code["reported_message"], `call void @diverted\(\)`, "store ptr @format")
}

func TestBehaviourAndReferences(t *testing.T) {
	m := parse(t, testenv.ReadFile(t, "testdata", "rewrites.bc"))
	for name, want := range map[string]struct {
		llvmir.Behaviour
		uses string
	}{
		"message":          {Behaviour: llvmir.Behaviour{Diverts: true}},
		"reported_message": {llvmir.Behaviour{Effects: true, Diverts: true, UsesParams: true}, "format false true, report true false, "},
		"trapping":         {llvmir.Behaviour{Effects: true, Traps: true}, "llvm.trap false false, "},
		"indexing":         {llvmir.Behaviour{Returns: true, UsesParams: true, IndexedLocals: true}, ""},
	} {
		d, err := m.Read(slices.IndexFunc(m.Globals, func(g llvmir.Global) bool { return g.Name == name }), false, divertPanics)
		testenv.Check(t, err)
		var uses string
		for _, ref := range d.Globals {
			uses += fmt.Sprintf("%s %t %t, ", m.Globals[ref.Global].Name, ref.Called, ref.Taken)
		}
		if d.Behaviour != want.Behaviour || uses != want.uses {
			t.Errorf("%s: %+v using %q, want %+v", name, d.Behaviour, uses, want)
		}
	}
}
