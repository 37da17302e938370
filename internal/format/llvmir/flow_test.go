package llvmir_test

import (
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestLoopsAreNotJustBranchesBack(t *testing.T) {
	const copyOf = "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr null, i64 SIZE, i1 false)\nret void"
	for body, want := range map[string]bool{
		"br label %b\na: ret void\nb: br label %a":                                               false,
		"br label %a\na: br i1 %c, label %a, label %b\nb: ret void":                              true,
		"br label %a\na: switch i64 %n, label %b [i64 1, label %z]\nb: br label %a\nz: ret void": true,
		strings.Replace(copyOf, "SIZE", "16", 1):                                                 false,
		strings.Replace(copyOf, "SIZE", "%n", 1):                                                 true,
	} {
		command := testenv.Command(t, testenv.LLVM(t, "opt"), "-f")
		command.Stdin = strings.NewReader("define void @f(ptr %p, i64 %n, i1 %c) {\n" + body + "\n}")
		data, err := command.Output()
		testenv.Check(t, err)
		d, err := parse(t, data).Read(0, false, nil)
		if testenv.Check(t, err); d.Loops() != want {
			t.Errorf("%q loops: %t", body, !want)
		}
	}
}
