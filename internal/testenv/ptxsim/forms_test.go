package ptxsim

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

const header = ".version 8.3\n.target sm_90\n.address_size 64\n"

// A form is some instructions that run in many threads, each with its own edge values. They find those in
// a16, a32, a64, b16 and so on, and pa, pb and pc are their lowest bits. They leave the result in d16, d32, d64, p or q.
type form struct {
	code string // in which each <x,y> stands for both
	in   format // of the sources, if they are floats
}

var alternatives = regexp.MustCompile(`<([^<>]*)>`)

func expand(code string) (all []string) {
	at := alternatives.FindStringSubmatchIndex(code)
	if at == nil {
		return []string{code}
	}
	for choice := range strings.SplitSeq(code[at[2]:at[3]], ",") {
		all = append(all, expand(code[:at[0]]+choice+code[at[1]:])...)
	}
	return all
}

// kernel also gives each thread 16 bytes of global memory at [own], which start as a64 and b64, and of shared at [near].
func (f form) kernel(name string) string {
	return fmt.Sprintf(`.visible .entry %s(.param .u64 rows) {
	.reg .pred p, q, pa, pb, pc;
	.reg .b16 a16, b16, c16, d16;
	.reg .b32 a32, b32, c32, d32, near, r<12>;
	.reg .b64 a64, b64, c64, d64, own, w;
	.shared .align 16 .b8 tile[1024];
	ld.param.u64 own, [rows];
	mov.u32 r0, %%ctaid.x; mov.u32 r1, %%tid.x; mad.lo.u32 r0, r0, 64, r1; mad.wide.u32 own, r0, 32, own;
	mov.u32 near, tile; mad.lo.u32 near, r1, 16, near;
	ld.global.v2.b64 {a64, b64}, [own]; ld.global.b64 c64, [own+16];
	st.shared.v2.b64 [near], {a64, b64}; bar.sync 0;
	cvt.u32.u64 a32, a64; cvt.u32.u64 b32, b64; cvt.u32.u64 c32, c64;
	cvt.u16.u64 a16, a64; cvt.u16.u64 b16, b64; cvt.u16.u64 c16, c64;
	and.b32 r0, a32, 1; setp.ne.b32 pa, r0, 0; and.b32 r0, b32, 1; setp.ne.b32 pb, r0, 0; and.b32 r0, c32, 1; setp.ne.b32 pc, r0, 0;
	mov.b16 d16, 0; mov.b32 d32, 0; mov.b64 d64, 0; mov.pred p, 0; mov.pred q, 0;
	{ %s; }
	cvt.u64.u16 w, d16; xor.b64 d64, d64, w; cvt.u64.u32 w, d32; xor.b64 d64, d64, w;
	selp.b64 w, 1, 0, p; xor.b64 d64, d64, w; selp.b64 w, 2, 0, q; xor.b64 d64, d64, w;
	st.global.b64 [own+24], d64;
}
`, name, f.code)
}

func (f form) edges() []uint64 {
	if f.in == (format{}) {
		return []uint64{0, 1, 2, 7, 15, 16, 31, 32, 33, 63, 64, 0x80, 0xff, 0x1808, 0x7fff, 0x8000, 0xffff, 0x800000, 1<<24 + 1, 1<<31 - 1, 1 << 31,
			1<<32 - 1, 1 << 32, 1<<53 + 1, 1<<63 - 1, 1 << 63, 1<<64 - 2, 1<<64 - 1}
	}
	one := ones(f.in.exponent-1) << f.in.fraction
	all := []uint64{0, 1, ones(f.in.fraction), 1 << f.in.fraction, one - 1, one, one + 1, f.in.infinity() - 1, f.in.infinity(), f.in.sign() - 1}
	for _, x := range []float64{0.5, 1.5, 2.5, 3, 255.5, 65520, 0x1p31, 0x1p63} {
		all = append(all, f.in.encode(inexact{near: x}, towardZero))
	}
	for _, x := range all {
		all = append(all, x|f.in.sign())
	}
	return all
}

// rows returns a, b, c and room for the result, for each thread: every pair of edge values, and then random ones.
func (f form) rows() (rows [][4]uint64) {
	edges, random := f.edges(), rand.New(rand.NewPCG(1, 2))
	for _, a := range edges {
		for _, b := range edges {
			rows = append(rows, [4]uint64{a, b, edges[random.IntN(len(edges))]})
		}
	}
	for len(rows) < 2048 {
		row := [4]uint64{random.Uint64(), random.Uint64(), random.Uint64()}
		for i := range 3 {
			if f.in != (format{}) && len(rows)%2 == 0 { // of like size, so that sums round and cancel
				row[i] = f.in.encode(inexact{near: math.Ldexp(2*random.Float64()-1, random.IntN(4))}, towardZero)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

var formLaunch = driver.Launch{Grid: driver.Dim{X: 32}, Block: driver.Dim{X: 64}}

// simulate returns each thread's result, and whether that is set.
func (f form) simulate(t *testing.T) (results []uint64, set []bool) {
	t.Helper()
	m, rows := load(t, f.kernel("k")), f.rows()
	data, err := binary.Append(nil, binary.LittleEndian, rows)
	testenv.Check(t, err)
	b := m.Alloc(len(data))
	b.Write(data)
	testenv.Check(t, m.Run("k", formLaunch, b.Addr))
	for i := range rows {
		word, err := b.Range(32*i+24, 8)
		results, set = append(results, binary.LittleEndian.Uint64(word)), append(set, err == nil)
	}
	return results, set
}

func load(t *testing.T, ptx string) *Module {
	t.Helper()
	m, err := Load([]byte(header + ptx))
	testenv.Check(t, err)
	return m
}

// same takes any NaN of a format for any other.
func same(out format, a, b uint64) bool {
	return a == b || out != (format{}) && max(a, b) <= ones(out.width()) && out.isNaN(a) && out.isNaN(b)
}

// check compares each result with what want gives for the thread's row, or for its warp's rows and its lane.
func (f form) check(t *testing.T, out format, want func(warp [][4]uint64, lane int) uint64) {
	t.Helper()
	got, set := f.simulate(t)
	warps := slices.Collect(slices.Chunk(f.rows(), warpSize))
	for i := range got {
		warp, lane := warps[i/warpSize], i%warpSize
		if w := want(warp, lane); !same(out, got[i], w) || !set[i] {
			t.Errorf("%s\nfor %#x in lane %d: got %#x (set: %t), want %#x", f.code, warp[lane][:3], lane, got[i], set[i], w)
			return
		}
	}
}

func alone(f func(a, b, c uint64) uint64) func([][4]uint64, int) uint64 {
	return func(warp [][4]uint64, lane int) uint64 { return f(warp[lane][0], warp[lane][1], warp[lane][2]) }
}
