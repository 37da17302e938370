package ptx_test

import (
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

// bumping returns a kernel that works out %rd0, and has an inlined function add one to what it points to.
func bumping(t *testing.T, before, after string) string {
	m := inlineAll(t, `.global .u64 kept; .shared .u32 tile;
.func bump(.param .b64 p) { .reg .b64 %rd; .reg .b32 %r; ld.param.b64 %rd, [p]; ld.u32 %r, [%rd]; add.u32 %r, %r, 1; st.u32 [%rd], %r; ret; }
.entry k(.param .u64 data, .param .u64 n) { .local .align 8 .b8 depot[16]; .reg .b64 %rd<4>; .reg .b32 %r; .reg .pred %p;
mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 0;
`+before+`
{ .param .b64 a; st.param.b64 [a], %rd0; call bump, (a); }
`+after+" ret; }")
	ptxtest.Assemble(t, m.Bytes())
	return m.Lookup("k").Text()
}

func TestAFrameStaysInMemoryOnlyIfItsAddressGetsOut(t *testing.T) {
	const place = "mov.u64 %rd1, depot; cvta.local.u64 %rd2, %rd1; add.u64 %rd0, %rd2, 4; st.local.u32 [%rd1+4], %r;"
	for after, inMemory := range map[string]bool{
		"ld.local.u32 %r, [%rd1+4]; st.global.u32 [kept], %r;":                false,
		"st.global.u64 [kept], %rd0;":                                         true,
		"cvt.u64.u32 %rd3, %r; add.u64 %rd3, %rd2, %rd3; st.u32 [%rd3], %r;":  true,
		"ld.volatile.u32 %r, [%rd0];":                                         true,
		"atom.add.u32 %r, [%rd0], 1;":                                         true,
		"@%p mov.u64 %rd0, 0; st.u32 [%rd0], %r; st.global.u64 [kept], %rd0;": true,
	} {
		if text := bumping(t, place, after); strings.Contains(text, "depot[16]") != inMemory {
			t.Errorf("after %s:\n%s", after, text)
		}
	}
}

func TestOnlyPointersFromAKernelsParametersAreGlobal(t *testing.T) {
	const data, tile = "ld.param.u64 %rd1, [data]; ", "cvta.shared.u64 %rd2, tile; "
	for before, isGlobal := range map[string]bool{
		data + "mov.u64 %rd0, %rd1;":                                               true,
		data + "mul.wide.u32 %rd2, %r, 4; add.s64 %rd0, %rd2, %rd1;":               true,
		data + "mov.u64 %rd0, %rd1; again: add.s64 %rd0, %rd0, -4; @%p bra again;": true,
		tile + "ld.param.u64 %rd1, [n]; add.s64 %rd0, %rd1, %rd2;":                 false,
		data + tile + "mov.u64 %rd0, %rd1; @%p mov.u64 %rd0, %rd2;":                false,
		data + tile + "selp.b64 %rd0, %rd1, %rd2, %p;":                             false,
		data + "ld.u64 %rd0, [%rd1];":                                              false,
	} {
		if text := bumping(t, before, ""); strings.Contains(text, "st.global.u32") != isGlobal {
			t.Errorf("after %s:\n%s", before, text)
		}
	}
}
