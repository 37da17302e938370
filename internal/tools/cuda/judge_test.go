package cuda

import (
	"fmt"
	"regexp"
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

// eachPtxas runs a test with the toolkit that the other tests use, and with the newest.
func eachPtxas(t *testing.T, test func(*testing.T, *Toolkit, *tool.Runner)) {
	t.Run("usual", func(t *testing.T) {
		toolkit, runner := installed(t)
		test(t, toolkit, runner)
	})
	t.Run("newest", func(t *testing.T) {
		toolkit, err := Find(testenv.OtherCUDA(t, "newest"))
		testenv.Check(t, err)
		test(t, toolkit, &tool.Runner{KeepDir: t.TempDir()})
	})
}

func TestTablesLackNothingOfPtxas(t *testing.T) {
	eachPtxas(t, func(t *testing.T, toolkit *Toolkit, _ *tool.Runner) {
		ptxas, err := toolkit.Tool("ptxas")
		testenv.Check(t, err)
		names := regexp.MustCompile(`'(sm_\w+)'`).FindAllStringSubmatch(testenv.Run(t, ptxas, "--help"), -1)
		if len(names) == 0 {
			t.Error("ptxas lists no architecture")
		}
		for _, name := range names {
			if !arch(t, name[1]).Known() {
				t.Errorf("the table lacks %s", name[1])
			}
		}
		versions := strings.Fields(testenv.Run(t, ptxas, "--list-version"))
		if got, want := target.MaxPTX(toolkit.Version).String(), versions[len(versions)-1]; got != want {
			t.Errorf("MaxPTX(%s) is %s, and ptxas reads up to %s", toolkit.Version, got, want)
		}
	})
}

// ptxas warns of a number of blocks that a multiprocessor cannot hold.
func TestResidencyAgreesWithPtxas(t *testing.T) {
	testenv.Slow(t)
	eachPtxas(t, func(t *testing.T, toolkit *Toolkit, runner *tool.Runner) {
		for _, a := range target.Archs() {
			if a.Suffix != 0 || toolkit.CheckArch(a) != nil {
				continue
			}
			fits := func(threads, blocks int) bool {
				path, err := runner.WriteFile("k.ptx", fmt.Appendf(nil,
					".version %s\n.target %s\n.address_size 64\n.visible .entry k() .maxntid %d .minnctapersm %d { ret; }\n", a.MinPTX(), a, threads, blocks))
				testenv.Check(t, err)
				log, err := toolkit.Ptxas(t.Context(), runner, a, path, path+".cubin")
				return err == nil && log == ""
			}
			if blocks, warps := a.Residency(); !fits(32, blocks) || fits(32, blocks+1) || !fits(128, warps/4) || fits(128, warps/4+1) {
				t.Errorf("%s holds %d blocks and %d warps, and ptxas disagrees", a, blocks, warps)
			}
		}
	})
}

func TestTablesAgreeWithPtxas(t *testing.T) {
	testenv.Slow(t)
	eachPtxas(t, tablesAgree)
}

func tablesAgree(t *testing.T, toolkit *Toolkit, runner *tool.Runner) {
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
		if want && slices.Contains([]int{80, 90, 100, 103, 107, 110}, a.SM) {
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
