package ptx_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/ptx"
)

// library returns library.cu as nvcc compiles it with the given flag.
func library(tb testing.TB, flag string) string {
	tb.Helper()
	nvcc := testenv.CUDATool(tb, "nvcc")
	dir, err := toolchain.Cached("ptx-library", nvcc+flag+string(testenv.ReadFile(tb, "testdata/library.cu")), func(dir string) error {
		_, err := toolchain.Output(testenv.Command(tb, nvcc, flag, "-rdc=true", "-ptx", "testdata/library.cu", "-o", filepath.Join(dir, "out.ptx")))
		return err
	})
	testenv.Check(tb, err)
	return string(testenv.ReadFile(tb, dir, "out.ptx"))
}

// caller returns caller.ll as LLVM compiles it with the given kind of debug information.
func caller(tb testing.TB, kind string) string {
	tb.Helper()
	level := map[string]string{"FullDebug": "-O0"}[kind]
	if level == "" {
		level = "-O3"
	}
	llc := testenv.Command(tb, testenv.LLVM(tb, "llc"), level, "-mcpu=sm_75", "-mattr=+ptx75")
	llc.Stdin = strings.NewReader(strings.Replace(string(testenv.ReadFile(tb, "testdata/caller.ll")), "NoDebug", kind, 1))
	return testenv.Output(tb, llc)
}

var (
	callerKinds  = []string{"NoDebug", "DebugDirectivesOnly", "FullDebug"}
	libraryFlags = []string{"-O3", "-lineinfo", "-G"}
)

func TestRenameKeepsMachineCode(t *testing.T) {
	t.Run("syntax", func(t *testing.T) { ptxtest.CheckRename(t, testenv.ReadFile(t, "testdata/syntax.ptx")) })
	for _, kind := range callerKinds {
		t.Run("llc "+kind, func(t *testing.T) { ptxtest.CheckRename(t, []byte(caller(t, kind))) })
	}
	for _, flag := range libraryFlags {
		t.Run("nvcc "+flag, func(t *testing.T) { ptxtest.CheckRename(t, []byte(library(t, flag))) })
	}
}

// mixedLinks links the caller with the library, for each kind of debug
// information on either side, with and without inlining.
func mixedLinks(t *testing.T, visit func(name string, m *ptx.Module)) {
	for _, kind := range callerKinds {
		for _, flag := range libraryFlags {
			in := inputs(t, caller(t, kind), library(t, flag))
			for _, inline := range []bool{false, true} {
				m, err := ptx.Link(in, ptx.LinkOptions{Inline: func(s *ptx.Symbol) bool { return inline && s.Origin == "b" }})
				testenv.Check(t, err)
				visit(fmt.Sprintf("%s%s-inline-%v", kind, flag, inline), m)
			}
		}
	}
}

func TestLinkLLVMWithNVCC(t *testing.T) {
	mixedLinks(t, func(name string, m *ptx.Module) {
		t.Run(name, func(t *testing.T) {
			for _, function := range []string{"clamp_steps", "blend", "pick", "swap_shared"} {
				if kept := m.Lookup(function) != nil; kept != strings.HasSuffix(name, "false") {
					t.Errorf("%s kept: %v", function, kept)
				}
			}
			if m.Lookup("unused") != nil || m.Lookup("fibonacci") == nil {
				t.Errorf("got %s", origins(m))
			}
			ptxtest.Assemble(t, m.Bytes())
		})
	})
}

func TestMinVersionAgreesWithPtxas(t *testing.T) {
	ptxas := testenv.CUDATool(t, "ptxas")
	for target := range strings.FieldsSeq("sm_75 sm_80 sm_86 sm_87 sm_88 sm_89 sm_90 sm_90a sm_100 sm_100f sm_103a sm_110 sm_120 sm_120f sm_121") {
		version, _ := ptx.MinVersion(target)
		source := filepath.Join(t.TempDir(), "k.ptx")
		testenv.Check(t, os.WriteFile(source, fmt.Appendf(nil, ".version %s\n.target %s\n.address_size 64\n.entry k() { ret; }\n", version, target), 0o666))
		testenv.Run(t, ptxas, "-arch", target, source, "-o", source+".cubin")
	}
}
