package cuda

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/ptx"
)

func arch(t *testing.T, name string) Arch {
	t.Helper()
	a, err := ParseArch(name)
	testenv.Check(t, err)
	return a
}

func installed(tb testing.TB) (*Toolkit, *tool.Runner) {
	tb.Helper()
	toolkit, err := Find(testenv.CUDA(tb))
	testenv.Check(tb, err)
	return toolkit, &tool.Runner{KeepDir: tb.TempDir()}
}

func TestArchsRoundTripInOrder(t *testing.T) {
	if !slices.IsSortedFunc(Archs(), Arch.Compare) {
		t.Errorf("out of order: %s", JoinArchs(Archs()))
	}
	for _, a := range Archs() {
		if arch(t, a.String()) != a || arch(t, a.Compute().String()).Real() != a {
			t.Errorf("%s does not round-trip", a)
		}
	}
}

func TestUnknownArchHasAFix(t *testing.T) {
	for name, want := range map[string]string{
		"90": "write it as sm_90", "8.6": "write it as sm_86", "SM90a": "write it as sm_90a", "compute90": "write it as sm_90",
		"sm_9": "one of sm_20", "sm_090": "one of", "sm_+90": "one of", "gfx90a": "one of", "": "one of", "sm_": "one of",
	} {
		if _, err := ParseArch(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseArch(%q): %v; want %q", name, err, want)
		}
	}
}

func TestWhatRunsWhere(t *testing.T) {
	for _, c := range []struct {
		code, gpu  string
		cubin, ptx bool
	}{
		{"sm_80", "sm_86", true, true}, {"sm_86", "sm_80", false, false}, {"sm_80", "sm_90", false, true},
		{"sm_80", "sm_87", false, true}, {"sm_90a", "sm_90", true, true}, {"sm_90a", "sm_100", false, false},
		{"sm_100f", "sm_103", true, true}, {"sm_100a", "sm_103", false, false}, {"sm_100f", "sm_120", false, false},
	} {
		code, gpu := arch(t, c.code), arch(t, c.gpu)
		if code.CubinRunsOn(gpu) != c.cubin || code.PTXRunsOn(gpu) != c.ptx {
			t.Errorf("%s on %s: cubin %t, PTX %t; want %t, %t", code, gpu, code.CubinRunsOn(gpu), code.PTXRunsOn(gpu), c.cubin, c.ptx)
		}
	}
}

func TestReleasesAndISAs(t *testing.T) {
	for release, isa := range map[Version]Version{{9, 2}: {6, 2}, {10, 0}: {6, 3}, {11, 8}: {7, 8}, {12, 5}: {8, 5}, {12, 8}: {8, 7}, {12, 9}: {8, 8}, {13, 0}: {9, 0}} {
		if MaxPTX(release) != isa || ReleaseFor(isa) != release {
			t.Errorf("CUDA %s and PTX %s: got PTX %s and CUDA %s", release, isa, MaxPTX(release), ReleaseFor(isa))
		}
	}
}

func TestPackagePTXHasTheSameRules(t *testing.T) {
	for _, written := range Archs() {
		module, err := ptx.Parse(fmt.Appendf(nil, ".version %s\n.target %s\n.entry k() { ret; }\n", written.MinPTX(), written))
		testenv.Check(t, err)
		for _, target := range Archs() {
			linked, err := ptx.Link([]ptx.Input{{Name: "k", Module: module}}, ptx.LinkOptions{Target: target.String()})
			if want := written.AssemblesFor(target); (err == nil) != want {
				t.Errorf("%s.AssemblesFor(%s) is %t, and ptx.Link gives %v", written, target, want, err)
			} else if want {
				out := arch(t, linked.Target)
				if !out.AssemblesFor(target) || written.Suffix != 0 && out.Suffix == 0 || Version(linked.Version).Compare(out.MinPTX()) < 0 {
					t.Errorf("%s linked for %s is PTX %s for %s", written, target, linked.Version, out)
				}
			}
		}
	}
}

func TestPtxasJudgesWhatTheTableLacks(t *testing.T) {
	toolkit, _ := installed(t)
	for toolkit, want := range map[*Toolkit]string{toolkit: "refuses; choose one of " + toolkit.LowestArch().String(), nil: "no ptxas"} {
		if err := JudgeArch(t.Context(), toolkit, arch(t, "sm_91")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTablesAgreeWithPtxas(t *testing.T) {
	toolkit, runner := installed(t)
	accepts := func(version Version, written, target Arch) bool {
		path, err := runner.WriteFile("k.ptx", fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n.entry k() { ret; }\n", version, written))
		testenv.Check(t, err)
		_, err = toolkit.Ptxas(t.Context(), runner, target, path, path+".cubin")
		return err == nil
	}
	var usable []Arch
	for _, a := range Archs() {
		want := toolkit.CheckArch(a) == nil
		if accepts(a.MinPTX(), a, a) != want {
			t.Errorf("%s at PTX %s: CheckArch says %t, and ptxas disagrees", a, a.MinPTX(), want)
		}
		if want && slices.Contains([]int{80, 90, 100, 103, 110}, a.SM) {
			usable = append(usable, a)
		}
	}
	for _, written := range append(usable, arch(t, "sm_101"), arch(t, "sm_101f"), arch(t, "sm_101a")) {
		for _, target := range usable {
			if want := written.AssemblesFor(target); accepts(MaxPTX(toolkit.Version), written, target) != want {
				t.Errorf("%s.AssemblesFor(%s) is %t, and ptxas disagrees", written, target, want)
			}
		}
	}
}
