package cuda

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

func arch(t *testing.T, name string) target.Arch {
	t.Helper()
	a, err := target.ParseArch(name)
	testenv.Check(t, err)
	return a
}

func installed(tb testing.TB) (*Toolkit, *tool.Runner) {
	tb.Helper()
	toolkit, err := Find(testenv.CUDA(tb))
	testenv.Check(tb, err)
	return toolkit, &tool.Runner{KeepDir: tb.TempDir()}
}

func TestPtxasJudgesWhatTheTableLacks(t *testing.T) {
	toolkit, _ := installed(t)
	for toolkit, want := range map[*Toolkit]string{toolkit: "refuses\n  help: choose one of " + toolkit.LowestArch().String(), nil: "no ptxas"} {
		if err := JudgeArch(t.Context(), toolkit, arch(t, "sm_91")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTablesAgreeWithPtxas(t *testing.T) {
	toolkit, runner := installed(t)
	accepts := func(version target.PTX, written, asked target.Arch) bool {
		path, err := runner.WriteFile("k.ptx", fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n.entry k() { ret; }\n", version, written))
		testenv.Check(t, err)
		_, err = toolkit.Ptxas(t.Context(), runner, asked, path, path+".cubin")
		return err == nil
	}
	var usable []target.Arch
	for _, a := range target.Archs() {
		want := toolkit.CheckArch(a) == nil
		if accepts(a.MinPTX(), a, a) != want {
			t.Errorf("%s at PTX %s: CheckArch says %t, and ptxas disagrees", a, a.MinPTX(), want)
		}
		if want && slices.Contains([]int{80, 90, 100, 103, 110}, a.SM) {
			usable = append(usable, a)
		}
	}
	for _, written := range append(usable, arch(t, "sm_101"), arch(t, "sm_101f"), arch(t, "sm_101a")) {
		for _, asked := range usable {
			if want := written.AssemblesFor(asked); accepts(target.MaxPTX(toolkit.Version), written, asked) != want {
				t.Errorf("%s.AssemblesFor(%s) is %t, and ptxas disagrees", written, asked, want)
			}
		}
	}
}
