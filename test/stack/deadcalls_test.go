//go:build linux

package stack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// withDeadCall returns PTX whose kernel k calls middle, which calls next. Its call of dead is never made, which ptxas finds only late.
func withDeadCall(params, next, more string) string {
	return fmt.Sprintf(`.version 8.0
.target sm_90
.address_size 64
.global .u32 seen;
.func dead() { st.volatile.global.u32 [seen], 1; ret; }
.func leaf(.param .u32 x) { st.volatile.global.u32 [seen], 2; ret; }
.func middle(.param .u32 x) {
	.reg .b32 n;
	.reg .pred zero, again;
	ld.param.u32 n, [x];
	setp.eq.u32 zero, n, 0;
	@zero bra on;
	setp.eq.u32 again, n, 0;
	@again bra fail;
on:
	{ .param .u32 y; st.param.u32 [y], n; call.uni %s, (y); }
	bra.uni end;
fail:
	call.uni dead, ();
end:
	ret;
}
.visible .entry k(%s) {
	.reg .b32 n;
	ld.volatile.global.u32 n, [seen];
	{ .param .u32 y; st.param.u32 [y], n; call.uni middle, (y); }
	ret;
}
%s
`, next, params, more)
}

// With parameters, ptxas would crash. With none, it would leave out the bank that a launch needs for them.
func TestADeadCallLeavesAKernelThatCanBeLaunched(t *testing.T) {
	t.Parallel()
	for _, params := range []string{"", ".param .u32 unused"} {
		for why, text := range map[string]string{
			"recursion": withDeadCall(params, "middle", ""),
			"a pointer": withDeadCall(params, "leaf", ".visible .global .u64 table = middle;"),
		} {
			for name, file := range map[string]string{
				"cubin": linkQuietly(t, text, "k.cubin", ""), "units": linkQuietly(t, text+".visible .entry flat() { ret; }", "k.cubin", "--split max"),
				"PTX": assembled(t, linkQuietly(t, text, "k.ptx", "")),
			} {
				if !strings.Contains(string(testenv.ReadFile(t, file)), ".nv.constant0.k\x00") {
					t.Errorf("with %s, the kernel in the %s has no bank for its parameters", why, name)
				}
			}
		}
	}
}

func TestAKernelThatWasMadeWeakStillClashesInALaterLink(t *testing.T) {
	t.Parallel()
	first := linkQuietly(t, recursive(8), "k.ptx", "--arch sm_90")
	if text := string(testenv.ReadFile(t, first)); !strings.Contains(text, ".weak .entry k(") || !strings.Contains(text, ".visible .entry flat(") {
		t.Fatalf("the kernel that recurses is not the only weak one:\n%s", text)
	}
	if _, said, err := link(t, ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry k(.param .b64 p) { ret; }", "k.ptx", first); err == nil || !strings.Contains(said, "defined") {
		t.Errorf("a second k gave %v: %s", err, said)
	}
}

func TestAKernelThatRecursesStillBeatsAWeakOneInACubin(t *testing.T) {
	t.Parallel()
	weak := filepath.Join(t.TempDir(), "weak.ptx")
	testenv.Check(t, os.WriteFile(weak, []byte(".version 6.0\n.target sm_50\n.address_size 64\n.weak .entry k(.param .b64 p) { ret; }"), 0o644))
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", "-c", weak, "-o", weak+".cubin")
	linked := linkQuietly(t, recursive(1000), "k.cubin", "--arch sm_90 "+weak+".cubin")
	if sass := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-sass", "-fun", "k", linked); !strings.Contains(sass, "CALL") {
		t.Errorf("k is the weak one:\n%s", sass)
	}
}
