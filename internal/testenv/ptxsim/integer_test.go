package ptxsim

import (
	"math"
	"math/big"
	"math/bits"
	"testing"
)

func low[T int8 | int16 | int32 | int64 | int | uint16 | uint32](x T) uint64 {
	return uint64(uint32(x))
}

func pick(first bool, a, b uint64) uint64 {
	if first {
		return a
	}
	return b
}

func TestIntegerInstructionsMatchGo(t *testing.T) {
	for code, want := range map[string]func(a, b, c uint64) uint64{
		"add.s16 d16, a16, b16":           func(a, b, _ uint64) uint64 { return uint64(uint16(a + b)) },
		"sub.s64 d64, a64, -3":            func(a, _, _ uint64) uint64 { return a + 3 },
		"add.u32 d32, a32, (1 << 4) + 2":  func(a, _, _ uint64) uint64 { return low(uint32(a) + 18) },
		"add.u16x2 d32, a32, b32":         func(a, b, _ uint64) uint64 { return low(uint16(a+b)) | low(uint16(a>>16+b>>16))<<16 },
		"mul.wide.s32 d64, a32, b32":      func(a, b, _ uint64) uint64 { return uint64(int64(int32(a)) * int64(int32(b))) },
		"mad.wide.u16 d32, a16, b16, c32": func(a, b, c uint64) uint64 { return low(uint32(a&0xffff*(b&0xffff) + c)) },
		"mad.lo.s64 d64, a64, b64, c64":   func(a, b, c uint64) uint64 { return a*b + c },
		"mul.hi.u32 d32, a32, b32":        func(a, b, _ uint64) uint64 { return low(uint32(a)) * low(uint32(b)) >> 32 },
		"mul24.lo.s32 d32, a32, b32":      func(a, b, _ uint64) uint64 { return low(int32(a) << 8 >> 8 * (int32(b) << 8 >> 8)) },
		"mul.hi.s64 d64, a64, b64": func(a, b, _ uint64) uint64 {
			product := big.NewInt(int64(a))
			return uint64(product.Mul(product, big.NewInt(int64(b))).Rsh(product, 64).Int64())
		},
		"add.sat.s32 d32, a32, b32": func(a, b, _ uint64) uint64 {
			return low(max(min(int64(int32(a))+int64(int32(b)), math.MaxInt32), math.MinInt32))
		},
		"or.b32 b32, b32, 1; div.s32 d32, a32, b32": func(a, b, _ uint64) uint64 { return low(int32(a) / int32(b|1)) },
		"or.b64 b64, b64, 1; rem.s64 d64, a64, b64": func(a, b, _ uint64) uint64 { return uint64(int64(a) % int64(b|1)) },
		"or.b16 b16, b16, 1; rem.u16 d16, a16, b16": func(a, b, _ uint64) uint64 { return low(uint16(a) % uint16(b|1)) },
		"abs.s32 d32, a32":                          func(a, _, _ uint64) uint64 { return low(max(int32(a), -int32(a))) },
		"neg.s16 d16, a16":                          func(a, _, _ uint64) uint64 { return low(-uint16(a)) },
		"min.s32 d32, a32, b32":                     func(a, b, _ uint64) uint64 { return low(min(int32(a), int32(b))) },
		"max.u64 d64, a64, b64":                     func(a, b, _ uint64) uint64 { return max(a, b) },
		"dp4a.s32.u32 d32, a32, b32, c32": func(a, b, c uint64) uint64 {
			for i := 0; i < 32; i += 8 {
				c += uint64(int(int8(a>>i)) * int(uint8(b>>i)))
			}
			return low(uint32(c))
		},

		"add.cc.u64 w, a64, b64; addc.u64 d64, c64, 0":                  func(a, b, c uint64) uint64 { return c + pick(a+b < a, 1, 0) },
		"sub.cc.u32 r0, a32, b32; subc.u32 d32, c32, 0":                 func(a, b, c uint64) uint64 { return low(uint32(c - pick(uint32(a) < uint32(b), 1, 0))) },
		"mad.lo.cc.u32 r0, a32, b32, c32; madc.hi.u32 d32, a32, b32, 0": func(a, b, c uint64) uint64 { return (low(uint32(a))*low(uint32(b)) + low(uint32(c))) >> 32 },

		"lop3.b32 d32, a32, b32, c32, 0x1a":  func(a, b, c uint64) uint64 { return low(uint32((a&b | c) ^ a)) },
		"not.b16 d16, a16":                   func(a, _, _ uint64) uint64 { return low(^uint16(a)) },
		"and.pred p, pa, pb; not.pred q, pc": func(a, b, c uint64) uint64 { return a&b&1 | ^c&1<<1 },
		"shl.b32 d32, a32, b32":              func(a, b, _ uint64) uint64 { return low(uint32(a) << uint32(b)) },
		"shr.s16 d16, a16, b32":              func(a, b, _ uint64) uint64 { return low(uint16(int16(a) >> uint32(b))) },
		"shr.u64 d64, a64, b32":              func(a, b, _ uint64) uint64 { return a >> uint32(b) },
		"shf.l.wrap.b32 d32, a32, a32, b32":  func(a, b, _ uint64) uint64 { return low(bits.RotateLeft32(uint32(a), int(b&31))) },
		"shf.r.clamp.b32 d32, a32, b32, 40":  func(_, b, _ uint64) uint64 { return low(uint32(b)) },
		"bfe.s32 d32, a32, 8, 8":             func(a, _, _ uint64) uint64 { return low(int8(a >> 8)) },
		"bfe.s32 d32, a32, 28, 8":            func(a, _, _ uint64) uint64 { return low(int32(a) >> 28) },
		"bfe.u64 d64, a64, b32, 5":           func(a, b, _ uint64) uint64 { return a >> uint8(b) & 31 },
		"bfi.b32 d32, a32, b32, 28, 8":       func(a, b, _ uint64) uint64 { return low(uint32(a<<28 | b&0xfffffff)) },
		"prmt.b32 d32, a32, b32, 0x0123":     func(a, _, _ uint64) uint64 { return low(bits.ReverseBytes32(uint32(a))) },
		"prmt.b32 d32, a32, b32, 0xddd5":     func(_, b, _ uint64) uint64 { return low(int8(b >> 8)) },
		"prmt.b32.f4e d32, a32, b32, c32":    func(a, b, c uint64) uint64 { return low(uint32((b<<32 | low(uint32(a))) >> (c & 3 * 8))) },
		"brev.b32 d32, a32":                  func(a, _, _ uint64) uint64 { return low(bits.Reverse32(uint32(a))) },
		"popc.b64 d32, a64":                  func(a, _, _ uint64) uint64 { return low(bits.OnesCount64(a)) },
		"clz.b32 d32, a32":                   func(a, _, _ uint64) uint64 { return low(bits.LeadingZeros32(uint32(a))) },
		"bfind.u64 d32, a64":                 func(a, _, _ uint64) uint64 { return low(63 - bits.LeadingZeros64(a)) },
		"fns.b32 d32, a32, 0, 1":             func(a, _, _ uint64) uint64 { return pick(uint32(a) == 0, math.MaxUint32, low(bits.TrailingZeros64(a))) },

		"setp.lt.s16 p, a16, b16":            func(a, b, _ uint64) uint64 { return pick(int16(a) < int16(b), 1, 0) },
		"setp.hs.and.u64 p|q, a64, b64, !pc": func(a, b, c uint64) uint64 { return pick(c&1 == 1, 0, pick(a >= b, 1, 2)) },
		"set.ne.u32.s32 d32, a32, b32":       func(a, b, _ uint64) uint64 { return pick(uint32(a) != uint32(b), math.MaxUint32, 0) },
		"selp.b64 d64, a64, b64, pc":         func(a, b, c uint64) uint64 { return pick(c&1 == 1, a, b) },
		"slct.b64.s32 d64, a64, b64, c32":    func(a, b, c uint64) uint64 { return pick(int32(c) >= 0, a, b) },
		"@!pc mov.b64 d64, a64":              func(a, _, c uint64) uint64 { return pick(c&1 == 0, a, 0) },

		"cvt.s64.s8 d64, a32":                        func(a, _, _ uint64) uint64 { return uint64(int8(a)) },
		"cvt.s8.u64 d32, a64":                        func(a, _, _ uint64) uint64 { return low(int8(a)) },
		"cvt.u16.s8 d32, a16":                        func(a, _, _ uint64) uint64 { return low(uint16(int8(a))) },
		"cvt.sat.u8.s32 d16, a32":                    func(a, _, _ uint64) uint64 { return low(min(max(int32(a), 0), 255)) },
		"cvt.rn.f64.u64 d64, a64":                    func(a, _, _ uint64) uint64 { return math.Float64bits(float64(a)) },
		"cvt.rn.f32.s32 d32, a32":                    func(a, _, _ uint64) uint64 { return low(math.Float32bits(float32(int32(a)))) },
		"mov.b64 d64, {a16, b16, c16, a16}":          func(a, b, c uint64) uint64 { return a&0xffff | b&0xffff<<16 | c&0xffff<<32 | a<<48 },
		"mov.b64 {_, d32}, a64":                      func(a, _, _ uint64) uint64 { return a >> 32 },
		"ld.global.s8 d32, [own+9]":                  func(_, b, _ uint64) uint64 { return low(int8(b >> 8)) },
		"ld.shared.v2.u16 {r0, d32}, [near + 2*2]":   func(a, _, _ uint64) uint64 { return a >> 48 },
		"st.u8 [own], c64; ld.global.u16 d64, [own]": func(a, _, c uint64) uint64 { return a&0xff00 | c&0xff },

		"atom.add.u64 d64, [own], c64":                              func(a, _, _ uint64) uint64 { return a },
		"red.global.min.s32 [own], c32; ld.b32 d32, [own]":          func(a, _, c uint64) uint64 { return low(min(int32(a), int32(c))) },
		"red.shared.inc.u32 [near], b32; ld.shared.b32 d32, [near]": func(a, b, _ uint64) uint64 { return pick(uint32(a) >= uint32(b), 0, low(uint32(a)+1)) },
		"red.dec.u32 [own], b32; ld.b32 d32, [own]": func(a, b, _ uint64) uint64 {
			return pick(uint32(a) == 0 || uint32(a) > uint32(b), low(uint32(b)), low(uint32(a)-1))
		},
		".reg .b128 x, y; mov.b128 x, {a64, a64}; mov.b128 y, {c64, c64}; atom.cas.b128 x, [own], x, y; ld.b64 d64, [own]": func(a, b, c uint64) uint64 {
			return pick(a == b, c, a)
		},
		"cp.async.ca.shared.global [near], [own+16], 8, 3; cp.async.wait_all; ld.shared.b64 d64, [near]": func(_, _, c uint64) uint64 { return c & 0xffffff },
	} {
		form{code: code}.check(t, format{}, alone(want))
	}
}

func TestWarpInstructionsMatchGo(t *testing.T) {
	type warp = [][4]uint64
	a := func(w warp, lane int) uint64 { return low(uint32(w[lane][0])) }
	where := func(is func(lane int) bool) (mask uint64) {
		for lane := range warpSize {
			mask |= pick(is(lane), 1<<lane, 0)
		}
		return mask
	}
	element := func(w warp, row, column int) uint64 { return w[row][column/4] >> (column % 4 * 16) & 0xffff }
	for code, want := range map[string]func(w warp, lane int) uint64{
		"shfl.sync.idx.b32 a32, a32, b32, 0x181f, -1; mov.b32 d32, a32": func(w warp, lane int) uint64 { return a(w, lane&^7|int(w[lane][1]&7)) },
		"shfl.sync.bfly.b32 d32, a32, 5, 31, -1":                        func(w warp, lane int) uint64 { return a(w, lane^5) },
		"shfl.sync.up.b32 d32|p, a32, 3, 0, -1":                         func(w warp, lane int) uint64 { return pick(lane < 3, a(w, lane), a(w, max(lane-3, 0))^1) },
		"shfl.sync.down.b32 d32, a32, 1, 0x101f, -1":                    func(w warp, lane int) uint64 { return a(w, min(lane+1, lane|15)) },
		"vote.sync.ballot.b32 d32, !pb, -1":                             func(w warp, _ int) uint64 { return where(func(i int) bool { return w[i][1]&1 == 0 }) },
		"match.any.sync.b32 d32, a32, -1":                               func(w warp, lane int) uint64 { return where(func(i int) bool { return a(w, i) == a(w, lane) }) },
		"@pb activemask.b32 d32": func(w warp, lane int) uint64 {
			return w[lane][1] & 1 * where(func(i int) bool { return w[i][1]&1 == 1 })
		},
		"@pb activemask.b32 r0; activemask.b32 d32": func(warp, int) uint64 { return math.MaxUint32 },
		"redux.sync.add.u32 d32, a32, -1": func(w warp, _ int) (sum uint64) {
			for lane := range w {
				sum += a(w, lane)
			}
			return low(uint32(sum))
		},
		"ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r0, d32}, [near]": func(w warp, lane int) uint64 {
			return element(w, 8+lane/4, lane%4*2) | element(w, 8+lane/4, lane%4*2+1)<<16
		},
		"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {r0, r1, d32, r2}, [near]": func(w warp, lane int) uint64 {
			return element(w, 16+lane%4*2, lane/4) | element(w, 16+lane%4*2+1, lane/4)<<16
		},
		// The second result is at row lane/4 and column lane%4*2+1. Only the first registers of A and B are not zero.
		"mov.b32 r0, 0; mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {r1, d32, r2, r3}, {a32, r0, r0, r0}, {b32, r0}, {r0, c32, r0, r0}": func(w warp, lane int) uint64 {
			sum := int32(w[lane][2])
			for k := range 16 {
				sum += int32(int8(w[lane/4*4+k/4][0]>>(k%4*8))) * int32(int8(w[(lane%4*2+1)*4+k/4][1]>>(k%4*8)))
			}
			return low(sum)
		},
	} {
		form{code: code}.check(t, format{}, want)
	}
}
