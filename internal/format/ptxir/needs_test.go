package ptxir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

const samples = `ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%rd0];
{ .reg .pred q; @!q cp.async.commit_group; }
here: tanh.approx.f32 %r0, %r1;
redux.sync.add.s32 %r0, %r1, -1;
fma.rn.bf16 %rs0, %rs0, %rs0, %rs0;
mbarrier.test_wait.parity.shared.b64 %p0, [%rd0], 1;
max.xorsign.abs.f32 %r0, %r0, %r1;
alloca.u64 %rd0, 16;
ld.global.L1::no_allocate.u32 %r0, [%rd0];
szext.wrap.u32 %r0, %r1, 3;
ld.shared::cta.u32 %r0, [%rd0];
mov.u32 %r0, %clusterid.x;
add.bf16 %rs0, %rs0, %rs0;
barrier.cluster.arrive;
barrier.cluster.arrive.relaxed;
elect.sync %r0|%p0, -1;
mbarrier.arrive.expect_tx.shared.b64 %rd0, [%rd1], 4;
fence.proxy.async;
add.s16x2 %r0, %r0, %r1;
multimem.st.relaxed.gpu.global.b32 [%rd0], %r0;
mov.u32 %r0, %aggr_smem_size;
ld.mmio.relaxed.sys.global.u32 %r0, [%rd0];
{ .reg .b128 w; atom.exch.b128 w, [%rd0], w; }
{ .reg .b128 w; atom.sys.exch.b128 w, [%rd0], w; }
fence.proxy.tensormap::generic.release.gpu;`

// ptxas takes each sample under the header that its summary asks for, and not under the version before.
func TestNeedsAreWhatPtxasAsks(t *testing.T) {
	versions := target.PTXOf(23)
	for line := range strings.Lines(samples) {
		t.Run(strings.TrimSpace(line), func(t *testing.T) {
			t.Parallel()
			body := ".visible .entry k()\n{\n\t.reg .pred %p<2>; .reg .b16 %rs<2>; .reg .b32 %r<2>; .reg .b64 %rd<2>;\n\t" + line + "\n\tret;\n}\n"
			needs := ptxtest.Parse(t, []byte(header+body)).Lookup("k").Needs
			sm := max(needs.SM, 70)
			accepts := func(version target.PTX) bool {
				path := filepath.Join(t.TempDir(), "k.ptx")
				testenv.Check(t, os.WriteFile(path, fmt.Appendf(nil, ".version %s\n.target sm_%d\n.address_size 64\n%s", version, sm, body), 0o666))
				return testenv.Command(t, testenv.CUDATool(t, "ptxas"), "-arch", "sm_90", path, "-o", path+".cubin").Run() == nil
			}
			if at := slices.Index(versions, needs.PTX); at < 1 || !accepts(needs.PTX) || accepts(versions[at-1]) {
				t.Errorf("ptxas disagrees with %+v", needs)
			}
		})
	}
}

func TestRegistersFollowFromAKernelsBounds(t *testing.T) {
	for bounds, want := range map[string]int{
		"": 255, ".maxntid 1024, 1, 1": 64, ".reqntid 16, 16 .minnctapersm 4": 64, ".maxntid 640": 96, ".maxnreg 40": 40, ".maxntid 32": 255,
	} {
		m := ptxtest.Parse(t, []byte(".version 8.0 .target sm_90 .entry k() "+bounds+" { ret; }"))
		if got := m.Lookup("k").Registers(); got != want {
			t.Errorf("%q: got %d, want %d", bounds, got, want)
		}
	}
}
