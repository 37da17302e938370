//go:build unix

package device

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// hopperUses pairs a use of each function with the machine code that it must become. Package hopper runs them.
var hopperUses = [][2]string{
	{"B.init(n)", `SYNCS\.EXCH`},
	{"B.arrive()", `SYNCS\.ARRIVE\.TRANS64\.A1T0`},
	{"B.arrive_expecting(n as usize)", `SYNCS\.ARRIVE\.TRANS64 `},
	{"B.expect(n as usize)", `SYNCS\.ARRIVE\.TRANS64\.RED\.A0TR`},
	{"*p = B.has_ended(true) as u32", `SYNCS\.PHASECHK\.TRANS64 `},
	{"B.wait(n == 0)", `SYNCS\.PHASECHK\.TRANS64\.TRYWAIT`},
	{"B.invalidate()", `SYNCS\.CCTL\.IV`},
	{"bulk::load(&W[..], &*p.cast::<[u32; 64]>(), &B)", `UBLKCP\.S\.G `},
	{"bulk::multicast(&W[..], &*p.cast::<[u32; 64]>(), &B, 3)", `UBLKCP\.S\.G\.MULTICAST`},
	{"bulk::send(n, &W[..4], &W[4..8], &B)", `UBLKCP\.S\.S`},
	{"bulk::store(p, &W[..]); bulk::commit(); bulk::wait::<2>()", `UBLKCP\.G\.S(?s:.*)UTMACMDFLUSH(?s:.*)DEPBAR\.LE SB0, 0x2`},
	{"bulk::commit(); bulk::wait_read::<1>()", `DEPBAR\.LE SB0, 0x1`},
	{"bulk::fence()", `FENCE\.VIEW\.ASYNC`},
	{"map.prefetch()", `UTMACCTL\.PF`},
	{"map.at([1, 2, 3]).prefetch()", `UTMAPF\.L2\.3D`},
	{"map.at([1, 2, 3]).with_policy(Policy::evict_last()).load(&T[0], &B)", `UTMALDG\.3D `},
	{"map.at([1, 2, 3]).multicast(&T[0], &B, 3)", `UTMALDG\.3D\.MULTICAST`},
	{"map.at([1, 2, 3]).store(&T[1])", `UTMASTG\.3D`},
	{"map.at([1, 2, 3]).accumulate(&T[1])", `UTMAREDG\.3D\.ADD`},
	{"product!(f32, 4, T[0].rows(0).step(3), T[1].rows::<8>(8).step(0))", `HGMMA\.64x8x16\.F32\.BF16 R\d+, gdesc\[UR\d+\],`},
	{"product!(f32, 64, [n; 4], T.columns::<128>().step(1))", `HGMMA\.64x128x16\.F32\.BF16 R\d+, R\d+, gdesc\[UR\d+\]\.tnspB`},
	{"product!(f32, 128, [n; 4], tile::<F16, 16>().rows::<256>(0).step(0))", `HGMMA\.64x256x16\.F32 `},
	{"product!(f32, 8, [n; 4], tile::<f32, 8>().rows::<16>(0).step(0))", `HGMMA\.64x16x8\.F32\.TF32`},
	{"product!(f32, 8, [n; 4], tile::<F8E4M3, 32>().rows::<16>(0).step(0))", `QGMMA\.64x16x32\.F32\.E4M3\.E4M3`},
	{"product!(f32, 8, [n; 4], tile::<F8E5M2, 32>().rows::<16>(0).step(0))", `QGMMA\.64x16x32\.F32\.E5M2\.E5M2`},
	{"product!(i32, 8, [n; 4], tile::<i8, 32>().rows::<16>(0).step(0))", `IGMMA\.64x16x32\.S8\.S8`},
	{"product!(i32, 8, [n; 4], tile::<u8, 32>().rows::<16>(0).step(0))", `IGMMA\.64x16x32\.U8\.U8`},
	{"if warpgroup::index() == 0 { warpgroup::shrink_registers::<40>() } else { warpgroup::grow_registers::<200>() }",
		`USETMAXREG\.DEALLOC\.CTAPOOL 0x28(?s:.*)TRY_ALLOC\.CTAPOOL \w+, 0xc8|TRY_ALLOC\.CTAPOOL \w+, 0xc8(?s:.*)DEALLOC\.CTAPOOL 0x28`},
	{"NamedBarrier::new(3, 64).arrive(); NamedBarrier::new(4, 96).sync()", `BAR\.ARV 0x3, 0x40(?s:.*)BAR\.SYNC\S* 0x4, 0x60`},
	{"*p = Warp::ALL.elect() as u32", `ELECT`},
	{"*p = cluster::block_rank()", `SR_CgaCtaId`},
	{"cluster::sync()", `UCGABAR_ARV(?s:.*)UCGABAR_WAIT`},
	{"*p = cluster::remote(n, &W[1]).read()", `PRMT \w+, \w+, 0x654`},
	{"cluster::remote(n, &B).arrive()", `0x654(?s:.*)SYNCS\.ARRIVE\.TRANS64\.RED\.A1T0`},
	{"mma::store_matrix_x2(&W[0], U32x2::splat(n)); mma::store_matrix_x4_transposed(&W[4], U32x4::splat(n))", `STSM\.16\.M88\.2(?s:.*)STSM\.16\.MT88\.4`},
	{"*p = F8E4M3x2::from_f32(x, -x).to_bits().into()", `F2FP\.SATFINITE\.E4M3\.F32\.PACK_AB`},
	{"*p = F8E5M2x2::from_f16x2(F16x2::from_bits(n)).to_bits().into()", `F2FP\.SATFINITE\.E5M2\.F16`},
	{"*p = F8E4M3::from_bits(n as u8).to_f32().to_bits()", `F2FP\.F16\.E4M3\.UNPACK_B`},
	{"*p = Bf16x2::from_f32_saturating(x, -x).to_bits()", `F2FP\.SATFINITE\.BF16\.F32\.PACK_AB`},
	{"*p = F16x2::from_f32_relu(x, -x).to_bits()", `F2FP\.RELU\.F16\.F32\.PACK_AB`},
	{"*p = packed::saturate_i8x4(*p.cast())", `I2IP\.S8\.S32\.SAT`},
	{"*p = packed::saturate_u16x2(*p.cast())", `I2IP\.U16\.S32\.SAT`},
	{"*p = packed::round_to_i8(x) as u32", `F2I\.S8`},
	{"*p = packed::dp4a_u8_i8(n, *p, 1) as u32", `IDP\.4A\.(U8\.S8|S8\.U8)`},
	{"*p = packed::permute(n, *p, 0x9150)", `PRMT \w+, \w+, 0x9150`},
	{"*p = time::clock()", `SR_CLOCKLO`},
	{"*p.cast() = time::clock64()", `CS2R R\d+, SR_CLOCKLO`},
	{"*p.cast() = time::global_timer()", `SR_GLOBALTIMERLO`},
	{"time::nanosleep(n)", `NANOSLEEP`},
	{"cache::store_streaming(&mut *p.cast(), cache::load_streaming(&*p.cast::<U32x4>().add(1)))", `LDG?\.E\.EF\.128(?s:.*)STG?\.E\.EF\.128`},
	{"cache::store_past_l1(&mut *p, cache::load_past_l1(&*p.add(1)))", `LDG?\.E\.STRONG\.GPU(?s:.*)STG?\.E\.STRONG\.GPU`},
	{"cache::prefetch(&*p)", `CCTL\.E\.PF2`},
}

const hopperPrelude = `
use ptxlink_device::{cache::Policy, fp8::*, packed, tensor::*, time, warpgroup::NamedBarrier};
shared! { static B: Mbarrier; static W: [u32; 64]; static T: [Swizzled<Bf16, 64, 64>; 2]; }
#[inline(always)]
fn tile<E, const COLUMNS: usize>() -> &'static Shared<Swizzled<E, 256, COLUMNS>> { &dynamic_shared()[0] }
`

const hopperKernel = `#[kernel(block = 384, min_blocks = 1)] pub unsafe fn k%d(p: *mut u32, n: u32, x: f32, map: &TensorMapMut<Swizzled<Bf16, 64, 64>, 3>) {
    macro_rules! product { ($sum:ty, $count:literal, $a:expr, $b:expr) => {{
        let (mut sums, a, b) = ([0 as $sum; $count], $a, $b);
        wgmma::fence(&mut sums); wgmma::multiply(&mut sums, a, b, true); wgmma::commit(); wgmma::wait::<0>(&mut sums);
        *p.cast() = sums;
    }} }
    unsafe { %s }
}
`

func TestHopperFunctionsAreTheirInstructions(t *testing.T) {
	source := hopperPrelude
	for i, use := range hopperUses {
		source += fmt.Sprintf(hopperKernel, i, use[0])
	}
	kernels := map[string]string{}
	for part := range strings.SplitSeq(machineCode(t, release, source, "sm_90a"), "Function : ") {
		name, code, _ := strings.Cut(part, "\n")
		kernels[name] = regexp.MustCompile(`\s*/\*[^*]*\*/\s*`).ReplaceAllString(code, " ")
	}
	for i, use := range hopperUses {
		if code := kernels[fmt.Sprint("k", i)]; !regexp.MustCompile(use[1]).MatchString(code) || strings.Contains(code, " STL") {
			t.Errorf("%s: want %s, and no stack, in:\n%.900s", use[0], use[1], code)
		}
	}
	machineCode(t, debug, source, "sm_90a")
}

// Those that say so work on any GPU, in a debug build too.
func TestHopperFallbacksLinkForOlderGPUs(t *testing.T) {
	source := hopperPrelude
	for i, use := range hopperUses {
		if regexp.MustCompile(`^(\*p\S* = (F|Bf|packed|time|Warp)|cache|time|Named)`).MatchString(use[0]) {
			source += fmt.Sprintf(hopperKernel, i, use[0])
		}
	}
	source += fmt.Sprintf(hopperKernel, 99, "Policy::evict_first().store(&mut *p, n)")
	for _, p := range profiles {
		machineCode(t, p, source, "sm_75")
	}
}

// The examples' speed rests on these, which need no GPU to see.
func TestExamplesKeepTheirPipelines(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"matmul":    {`HGMMA`: 4, `WARPGROUP\.DEPBAR`: 2, `UTMALDG\.2D\.MULTICAST`: 1},
		"attention": {`HGMMA`: 32, `WARPGROUP\.DEPBAR`: 4},
	} {
		source := string(testenv.ReadFile(t, filepath.Join(testenv.Root(t), "examples", name, "src", "lib.rs")))
		_, source, _ = strings.Cut(source, "use ptxlink_device::prelude::*;")
		want[`STL|LDL`], want[`USETMAXREG`] = 0, 2
		wantCounts(t, []byte(machineCode(t, release, source, "sm_90a")), want)

		p := release
		p.convergent = true
		link(t, p.compile(t, source), "--arch=sm_90a", "--llvm="+testenv.LibLLVM(t, toolchain.NextLLVM), "--emit=cubin")
	}
}
