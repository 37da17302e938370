package target_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func arch(t *testing.T, name string) target.Arch {
	t.Helper()
	a, err := target.ParseArch(name)
	testenv.Check(t, err)
	return a
}

func TestArchsRoundTripInOrder(t *testing.T) {
	if !slices.IsSortedFunc(target.Archs(), target.Arch.Compare) {
		t.Errorf("out of order: %s", target.JoinArchs(target.Archs()))
	}
	for _, a := range target.Archs() {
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
		if _, err := target.ParseArch(name); err == nil || !strings.Contains(err.Error(), want) {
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
	for cuda, ptx := range map[int]int{9020: 62, 10000: 63, 11080: 78, 12050: 85, 12080: 87, 12090: 88, 13000: 90} {
		release, isa := target.DecodeCUDA(cuda), target.DecodePTX(ptx)
		if target.MaxPTX(release) != isa || target.ReleaseFor(isa) != release {
			t.Errorf("CUDA %s and PTX %s: got PTX %s and CUDA %s", release, isa, target.MaxPTX(release), target.ReleaseFor(isa))
		}
	}
}

func TestPTXLinksForWhatItAssemblesFor(t *testing.T) {
	for _, written := range target.Archs() {
		module, err := ptxir.Parse(fmt.Appendf(nil, ".version %s\n.target %s\n.entry k() { ret; }\n", written.MinPTX(), written))
		testenv.Check(t, err)
		for _, asked := range target.Archs() {
			linked, err := ptxir.Link([]ptxir.Input{{Name: "k", Module: module}}, ptxir.LinkOptions{Target: asked.String()})
			if want := written.AssemblesFor(asked); (err == nil) != want {
				t.Errorf("%s.AssemblesFor(%s) is %t, and ptxir.Link gives %v", written, asked, want, err)
			} else if want {
				out := arch(t, linked.Target)
				if !out.AssemblesFor(asked) || written.Suffix != 0 && out.Suffix == 0 || linked.Version.Compare(out.MinPTX()) < 0 {
					t.Errorf("%s linked for %s is PTX %s for %s", written, asked, linked.Version, out)
				}
			}
		}
	}
}
