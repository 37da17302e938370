package llvmir_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

func TestEveryLayoutIsTheGPUs(t *testing.T) {
	for _, llvm := range []int{0, 15, 21, 22, 23} {
		layout := llvmir.NewLayout(llvm)
		if a, b := layout.Align(llvmir.Integer(64)), layout.Align(llvmir.Integer(128)); a != 8 || b != 16 {
			t.Errorf("LLVM %d aligns i64 to %d and i128 to %d", llvm, a, b)
		}
	}
}

func TestLayoutAgreesWithLLVM(t *testing.T) {
	members := []string{
		"i1", "i16", "i24", "i64", "i65", "i128", "i192", "i256", "i512", "half", "bfloat", "double", "fp128", "ptr", "ptr addrspace(3)", "ptr addrspace(6)",
		"<2 x i8>", "<3 x i8>", "<9 x i1>", "<3 x float>", "<4 x double>", "<2 x ptr>", "[0 x i64]", "[3 x i24]", "{}", "{i32, i64, double}", "<{i8, i64}>",
	}
	source := fmt.Sprintf("target datalayout = %q\n", target.DataLayout(toolchain.RustLLVM))
	for i, member := range members {
		source += strings.NewReplacer("T", "{i8, "+member+", i8}", "N", fmt.Sprint(i)).Replace(`
			@vN = external global T
			define i64 @offsetN() { ret i64 ptrtoint (ptr getelementptr (T, ptr null, i32 0, i32 1) to i64) }
			define i64 @sizeN() { ret i64 ptrtoint (ptr getelementptr (T, ptr null, i32 1) to i64) }`)
	}
	run := func(program string, args ...string) string {
		cmd := testenv.Command(t, testenv.LLVM(t, program), args...)
		cmd.Stdin = strings.NewReader(source)
		return testenv.Output(t, cmd)
	}
	m, folded := parse(t, []byte(run("llvm-as"))), run("opt", "-S", "-passes=instcombine")
	answers := regexp.MustCompile(`(?s)ret i64 (\d+).*?ret i64 (\d+)`).FindAllStringSubmatch(folded, -1)
	if len(answers) != len(members) {
		t.Fatalf("LLVM has not folded them all:\n%s", folded)
	}
	layout := llvmir.NewLayout(toolchain.RustLLVM)
	for i, member := range members { // variables come first among the globals
		whole := m.TypeOf(i)
		if got, want := fmt.Sprint(layout.Offset(whole, []uint64{1}), layout.Size(whole)), answers[i][1]+" "+answers[i][2]; got != want {
			t.Errorf("{i8, %s, i8}: the member's offset and the size are %s, want %s", member, got, want)
		}
	}
}
