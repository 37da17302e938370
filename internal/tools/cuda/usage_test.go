package cuda

import (
	"reflect"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
)

func TestParseLog(t *testing.T) {
	got := ParseLog(`ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'a' for 'sm_90'
ptxas info    : Function properties for a
    8 bytes stack frame, 4 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 24 registers, used 1 barriers, 312 bytes cumulative stack size, 256 bytes smem
ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized
ptxas info    : Compile time = 2.253 ms
ptxas info    : Function properties for heavy$3
    0 bytes stack frame, 324 bytes spill stores, 320 bytes spill loads
ptxas info    : Function properties for b
    0 bytes stack frame, 16 bytes spill stores, 16 bytes spill loads
ptxas info    : Used 24 registers, used 0 barriers
nvlink warning : Stack size for entry function 'b' cannot be statically determined
nvlink info    : Function properties for 'b':
nvlink info    : used 40 registers, used 0 barriers, 352 stack, 64 bytes smem, 536 bytes cmem[0], 0 bytes lmem
`)
	want := Log{
		Usage: map[string]Usage{
			"a":     {Kernel: true, Registers: 24, Stack: 312, Frame: 8, Shared: 256, SpillStores: 4, SpillLoads: 12},
			"b":     {Kernel: true, Registers: 40, Stack: 352, Shared: 64, SpillStores: 16, SpillLoads: 16},
			"heavy": {SpillStores: 324, SpillLoads: 320},
		},
		Warnings: []string{
			"ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized",
			"nvlink warning : Stack size for entry function 'b' cannot be statically determined",
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// FuzzParse covers all that reads text from users and tools.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"sm_90a", "compute_100f", "13.0.88", "ptxas info    : Function properties for f$1\nptxas info    : Used 8 registers, 4 bytes smem"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if a, ok := target.ScanArch(s); ok && a.String() != s {
			t.Errorf("%q reads as %s", s, a)
		}
		if a, err := target.ParseArch(s); err == nil && !a.Known() {
			t.Errorf("%q reads as the unknown %s", s, a)
		}
		if v, ok := target.ParseCUDA(s); ok {
			if again, _ := target.ParseCUDA(v.String()); again != v {
				t.Errorf("%q reads as %s, and that as %s", s, v, again)
			}
		}
		for _, warning := range ParseLog(s).Warnings {
			if warning == "" || !strings.Contains(s, warning) {
				t.Errorf("%q has no warning %q", s, warning)
			}
		}
	})
}
