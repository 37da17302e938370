package repair

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// test/cases links and runs those files.
func TestEachRepairHasATestOfItsName(t *testing.T) {
	var names []string
	for _, r := range table() {
		names = append(names, r.name)
	}
	files, _ := filepath.Glob("testdata/*.txtar")
	for i, file := range files {
		files[i] = strings.TrimSuffix(filepath.Base(file), ".txtar")
	}
	slices.Sort(names)
	if slices.Sort(files); !slices.Equal(slices.Compact(names), files) {
		t.Errorf("the repairs are %q, and the tests %q", slices.Compact(names), files)
	}
}

func FuzzPrint(f *testing.F) {
	f.Add("{\n\tadd.f16 %rs1, %rs2, %rs2;\n\tst.v2.b8 [%rd1], {%rs1, 0};\n\tatom.cas.b32 %r1, [%rd1+4], 1, 2;\n\tabs.s16 %rs1, %rs1;\n}\n.global .u64 a = b-4;\n")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := "\t// begin inline asm\n" + strings.NewReplacer("// end", "", "\n{\n", "", "\n.noreturn", "").Replace("\t"+text+"\t") + "\n"
		if got := Print([]byte(quoted), Target{LLVM: 22, SM: 90}); string(got) != quoted {
			t.Errorf("inline assembly became %q", got)
		}
		if got := Print([]byte(text), Target{LLVM: 22, SM: 90}); strings.Count(string(got), ";") < strings.Count(text, ";") {
			t.Errorf("a statement is lost in %q", got)
		}
	})
}
