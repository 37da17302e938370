package helper_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func runLLVM(t *testing.T, module, program string, args ...string) string {
	t.Helper()
	command := testenv.Command(t, testenv.LLVM(t, program), args...)
	command.Stdin = strings.NewReader(module)
	return testenv.Output(t, command)
}

func TestLibdeviceNames(t *testing.T) {
	for name, want := range map[string]string{
		"sin": "__nv_sin", "sinf": "__nv_sinf", "erf": "__nv_erf", "erff": "__nv_erff", "modf": "__nv_modf", "__nv_j0": "__nv_j0",
		"sqrtf": "__nv_fsqrt_rn", "sinl": "__nv_sin", "ceil": "__nv_ceil", "lroundf": "__nv_llroundf", "scalbln": "", "si": "", "f": "", "": "", "sin sincos": "",
	} {
		if got := helper.Libdevice(name); got != want {
			t.Errorf("Libdevice(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestWhatLLVMCompilesIsLeftAlone(t *testing.T) {
	for _, name := range []string{"llvm.sqrt.f32", "llvm.fptosi.sat.i64.f64", "llvm.sin.f128", "llvm.sin", "llvm.memcpy.p0.p0.i64", "llvm.powi.f32"} {
		if _, ok := helper.ForIntrinsic(name); ok {
			t.Errorf("%s is replaced", name)
		}
	}
}

func TestEveryHelperCompiles(t *testing.T) {
	var replacements []helper.Replacement
	for _, float := range []string{"f16", "bf16", "f32", "f64", "v3f16", "v2f64"} {
		lanes := strings.TrimSuffix(strings.TrimRight(float, "123456"), "f")
		lanes = strings.TrimPrefix(lanes, "b")
		for _, form := range []string{"sin.F", "pow.F", "frem.F", "powi.F.i32", "sincos.F", "modf.F", "lround.Li64.F", "llrint.Li64.F", "fptoui.sat.Li128.F", "fptosi.sat.Li128.F"} {
			name := "llvm." + strings.NewReplacer("F", float, "L", lanes).Replace(form)
			r, ok := helper.ForIntrinsic(name)
			if !ok {
				t.Fatalf("%s has no replacement", name)
			}
			replacements = append(replacements, r)
		}
	}
	panicking, _ := helper.ForPanic(helper.Panic)
	replacements = append(replacements, panicking)
	for name := range strings.FieldsSeq("floor fminf fma llroundf scalbln scalblnf nexttoward nexttowardf lgamma_r lgammaf_r") {
		r, ok := helper.ForMaths(name)
		if !ok {
			t.Fatalf("%s has no helper", name)
		}
		replacements = append(replacements, r)
	}
	var module strings.Builder
	seen, helpers := map[string]bool{}, 0
	for i, r := range replacements {
		if !r.IsHelper() {
			continue
		}
		helpers++
		for line := range strings.Lines(r.Text(fmt.Sprint("helper", i), r.Calls, false)) {
			declared, _, _ := strings.Cut(line, "(")
			if !strings.HasPrefix(line, "declare") || !seen[declared] {
				module.WriteString(line)
			}
			seen[declared] = true
		}
	}
	ptx := runLLVM(t, module.String(), "llc", "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_70", "-mattr=+ptx71")
	if got := strings.Count(ptx, ".visible .func"); got != helpers || strings.Contains(ptx, "approx") {
		t.Errorf("%d functions for %d helpers, or an approximation:\n%s", got, helpers, ptx)
	}
}

// LLVM's constant folder computes each helper here. The tests on a GPU run them.
func TestHelpersComputeTheRightValues(t *testing.T) {
	const nan, inf = "0x7FF8000000000000", "0x7FF0000000000000"
	for _, c := range []struct{ intrinsic, result, args, want string }{
		{"powi.f64.i32", "double", "double 3.0, i32 5", "2.430000e+02"},
		{"powi.f64.i32", "double", "double 2.0, i32 -3", "1.250000e-01"},
		{"powi.f32.i32", "float", "float 7.0, i32 0", "1.000000e+00"},
		{"fptoui.sat.i128.f64", "i128", "double 1.0e25", "10000000000000000905969664"},
		{"fptoui.sat.i128.f64", "i128", "double 12.9", "12"},
		{"fptoui.sat.i128.f64", "i128", "double -5.0", "0"},
		{"fptoui.sat.i128.f64", "i128", "double 0x47F0000000000000", "-1"},
		{"fptoui.sat.i128.f64", "i128", "double " + nan, "0"},
		{"fptosi.sat.i128.f32", "i128", "float -2.5", "-2"},
		{"fptosi.sat.i128.f64", "i128", "double -1.0e25", "-10000000000000000905969664"},
		{"fptosi.sat.i128.f64", "i128", "double " + inf, "170141183460469231731687303715884105727"},
		{"fptosi.sat.i128.f64", "i128", "double -1.0e300", "-170141183460469231731687303715884105728"},
		{"fptosi.sat.i128.f64", "i128", "double " + nan, "0"},
		{"lround.i64.f64", "i64", "double -2.5", "-3"},
		{"lrint.i64.f64", "i64", "double 2.5", "2"},
		{"modf.f64", "{ double, double }", "double -2.5", "{ double -5.000000e-01, double -2.000000e+00 }"},
	} {
		r, _ := helper.ForIntrinsic("llvm." + c.intrinsic)
		module := r.Text("helper", nil, false) + fmt.Sprintf("define %s @value() {\n%%v = call %[1]s @helper(%s)\nret %[1]s %%v\n}\n", c.result, c.args)
		_, folded, _ := strings.Cut(runLLVM(t, module, "opt", "-O2", "-S"), "@value")
		if !strings.Contains(folded, "ret "+c.result+" "+c.want+"\n") {
			t.Errorf("%s(%s) is not %s:%s", c.intrinsic, c.args, c.want, folded)
		}
	}
}
