//go:build unix

package device

import (
	"slices"
	"strings"
)

// A twin is one computation in both languages, which must give each thread the
// same bits. It can use the fields of Input and the rest of testdata/twins.*.
type twin struct {
	rust string // the inside of a block
	cuda string // an expression, or statements that return
	ulps uint64 // how far apart two floats may be
}

// A subject is the twins that make up one kernel.
type subject struct {
	name string
	// arch is the oldest that has all of them.
	arch  string
	twins []twin
}

var subjects = []subject{
	{"indices", "sm_70", indices()},
	{"barriers", "sm_70", barriers()},
	{"warps", "sm_70", warps()},
	{"memory", "sm_70", memory()},
	{"atomics", "sm_70", atomics()},
	{"floats", "sm_70", floats()},
	{"approximations", "sm_75", approximations()},
	{"halves", "sm_70", halves()},
	{"vectors", "sm_70", vectors()},
	{"matrices", "sm_80", matrices()},
	{"copies", "sm_80", copies()},
	{"groups", "sm_75", groups()},
}

// pairs makes twins of Rust and C++ in turn.
func pairs(sources ...string) (twins []twin) {
	for pair := range slices.Chunk(sources, 2) {
		twins = append(twins, twin{rust: pair[0], cuda: pair[1]})
	}
	return twins
}

// each returns the twins once for each row, with $A, $B and so on replaced by the
// row's values. The variables are given as "A|B", and a row as "a|b".
func each(twins []twin, variables string, rows ...string) (all []twin) {
	for _, row := range rows {
		var replacements []string
		values := strings.Split(row, "|")
		for i, variable := range strings.Split(variables, "|") {
			replacements = append(replacements, "$"+variable, values[i])
		}
		r := strings.NewReplacer(replacements...)
		for _, t := range twins {
			all = append(all, twin{r.Replace(t.rust), r.Replace(t.cuda), t.ulps})
		}
	}
	return all
}

// given puts statements before each twin.
func given(rust, cuda string, twins ...[]twin) (all []twin) {
	for _, t := range slices.Concat(twins...) {
		all = append(all, twin{rust + " " + t.rust, cuda + " " + statements(t.cuda), t.ulps})
	}
	return all
}

func statements(cuda string) string {
	if strings.Contains(cuda, "return ") {
		return cuda
	}
	return "return " + cuda + ";"
}

func within(ulps uint64, twins []twin) []twin {
	for i := range twins {
		twins[i].ulps = ulps
	}
	return twins
}

func indices() []twin {
	return pairs(
		"thread_idx()", "threadIdx", "block_idx()", "blockIdx", "block_dim()", "blockDim", "grid_dim()", "gridDim",
		"lane_id()", "lane()", "WARP_SIZE", "warpSize",
		"global_index()", "blockIdx.x * blockDim.x + threadIdx.x", "global_size()", "gridDim.x * blockDim.x",
		"grid_stride(a as usize % 200).fold(0, |sum, i| (sum, i).bits())",
		"u64 sum = 0; for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < a % 200; i += gridDim.x * blockDim.x) sum = mix(sum, i); return sum;",
		"if a == 0 { ptxlink_device::trap() } 1", "if (a == 0) __trap(); return 1;",
	)
}

func barriers() []twin {
	return slices.Concat(
		pairs("sync_threads_count(a & 1 == 0)", "__syncthreads_count(!(a & 1))",
			"sync_threads_all(a % 128 != 0)", "!!__syncthreads_and(a % 128 != 0)",
			"sync_threads_any(a % 128 == 0)", "!!__syncthreads_or(a % 128 == 0)",
			// rustc copies the barrier onto both sides of the branch.
			"let odd = a & 1 != 0; if odd { own::<u64>(input).write_volatile(b) } let n = sync_threads_count(odd); if odd { own::<u64>(input).write_volatile(a) } n",
			"__syncthreads_count(a & 1)"),
		each(pairs(
			"sync_threads(); *own(input) = a; $RUST(); sync_threads(); *own::<u64>(input.sub(rank()).add(BLOCK - 1 - rank()))",
			"__syncthreads(); *own<u64>(input) = a; $CUDA(); __syncthreads(); return *own<u64>(input - rank() + (BLOCK - 1 - rank()));"),
			"RUST|CUDA", "fence_block|__threadfence_block", "fence_device|__threadfence", "fence_system|__threadfence_system"),
	)
}

func warps() []twin {
	shuffles := each(pairs("Warp::ALL.$RUST(v, b as u32 % 32)", "__$CUDA_sync(~0u, v, b % 32)",
		"Warp::ALL.with_width(8).$RUST(v, b as u32 % 8)", "__$CUDA_sync(~0u, v, b % 8, 8)"),
		"RUST|CUDA", "shuffle|shfl", "shuffle_up|shfl_up", "shuffle_down|shfl_down", "shuffle_xor|shfl_xor")
	one := pairs("Warp::ALL.shuffle_xor(v, 5)", "__shfl_xor_sync(~0u, v, 5)")
	return slices.Concat(
		each(given("let v = a as $T;", "$T v = a;", shuffles), "T", "u32", "i64"),
		each(given("let v = a as $T;", "$T v = a;", one), "T", "i32", "u64", "usize", "isize"),
		each(given("let v = x as $T;", "$T v = x;", one), "T", "f32", "f64"),
		each(given("let v = $T::from_f32(x as f32);", "$T v = f32(x);", one), "T", "F16", "Bf16"),
		each(given("let v = $T::from_f32(x as f32, y as f32);", "$T v{f32(x), f32(y)};", one), "T", "F16x2", "Bf16x2"),
		pairs("Warp::ALL.shuffle_xor((a as u8, b), 5)", "both(__shfl_xor_sync(~0u, u32(a) & 255, 5), __shfl_xor_sync(~0u, b, 5))"),
		pairs("Warp::ALL.all(a % 32 != 0)", "!!__all_sync(~0u, a % 32 != 0)",
			"Warp::ALL.any(a % 32 == 0)", "!!__any_sync(~0u, a % 32 == 0)",
			"Warp::ALL.ballot(a & 1 != 0)", "__ballot_sync(~0u, a & 1)",
			"Warp::ALL.match_any(a as u32 % 5)", "__match_any_sync(~0u, u32(a) % 5)",
			"Warp::ALL.match_any(a >> 62 << 40)", "__match_any_sync(~0u, a >> 62 << 40)",
			"let odd = Warp::from_mask(Warp::ALL.ballot(a & 1 != 0)); if a & 1 != 0 { odd.ballot(b & 1 != 0) } else { 0 }",
			"u32 odd = __ballot_sync(~0u, a & 1); return a & 1 ? __ballot_sync(odd, b & 1) : 0;",
			"if lane_id() == 5 { Warp::active().mask() } else { 0 }", "lane() == 5 ? __activemask() : 0",
			"STAGE[rank()].write(tame(a, b)); Warp::ALL.sync(); STAGE[rank() ^ 1].read()",
			"STAGE[rank()] = tame(a, b); __syncwarp(); return STAGE[rank() ^ 1];"),
	)
}

func memory() []twin {
	safe := each(pairs("shared! { static S: [$T; BLOCK]; } S[rank()].store(a as $T); sync_threads(); S[b as usize % BLOCK].load()",
		"__shared__ $C s[BLOCK]; s[rank()] = a; __syncthreads(); return u64(s[b % BLOCK]);"),
		"T|C", "u8|unsigned char", "u16|unsigned short", "u32|u32", "u64|u64")
	return append(safe, pairs(
		"STAGE[rank()].store(tame(a, b)); sync_threads(); STAGE[b as usize % BLOCK].load()",
		"STAGE[rank()] = tame(a, b); __syncthreads(); return STAGE[b % BLOCK];",
		"fn row<const N: usize>() -> &'static Shared<[u32; BLOCK]> { shared! { static S: [u32; BLOCK]; } S } row::<0>()[rank()].store(a as u32); row::<1>()[rank()].store(b as u32); sync_threads(); (row::<0>()[1].load(), row::<1>()[2].load())",
		"__shared__ u32 s[2][BLOCK]; s[0][rank()] = a, s[1][rank()] = b; __syncthreads(); return both(s[0][1], s[1][2]);",
		"STAGE[rank()].write(tame(a, b)); sync_threads(); *STAGE[b as usize % BLOCK].as_ptr()",
		"STAGE[rank()] = tame(a, b); __syncthreads(); return STAGE[b % BLOCK];",
		"shared! { static N: u32; } if rank() == 0 { N.write(a as u32) } sync_threads(); N.atomic().fetch_add(b as u32); sync_threads(); N.read()",
		"__shared__ u32 n; if (rank() == 0) n = a; __syncthreads(); atomicAdd(&n, u32(b)); __syncthreads(); return n;",
		"shared! { static T: [[u64; 3]; BLOCK / 3]; } T[rank() / 3][rank() % 3].write(a); sync_threads(); T.iter().fold(0, |sum, row| (sum, row[rank() % 3].read()).bits())",
		"__shared__ u64 t[BLOCK / 3][3]; t[rank() / 3][rank() % 3] = a; __syncthreads(); u64 sum = 0; for (auto &row : t) sum = mix(sum, row[rank() % 3]); return sum;",
		"dynamic_shared::<u32>()[rank()].write(a as u32); sync_threads(); dynamic_shared::<u32>()[b as usize % BLOCK].read()",
		"DYNAMIC[rank()] = a; __syncthreads(); return DYNAMIC[b % BLOCK];",
		"(dynamic_shared::<u8>().len(), dynamic_shared::<[u8; 7]>().len())", "both(4 * BLOCK, 4 * BLOCK / 7)",
		"TABLE[a as usize % 4]", "TABLE[a % 4]",
		"let mut v = alloc::vec::Vec::new(); for i in 0..a % 20 { v.push(b ^ i) } core::hint::black_box(v).into_iter().fold(0, |sum, n| (sum, n).bits())",
		"u64 *v = (u64 *)malloc(160), sum = 0; for (u64 i = 0; i < a % 20; i++) v[i] = b ^ i; for (u64 i = 0; i < a % 20; i++) sum = mix(sum, v[i]); free(v); return sum;",
		"#[repr(align(256))] struct Wide(u64); let p = core::hint::black_box(alloc::boxed::Box::new(Wide(a))); (core::hint::black_box(&raw const *p).addr() % 256, p.0)",
		"both(0, a)",
	)...)
}

func atomics() []twin {
	// Each thread has a cell of its own, so the results are in no doubt.
	const rust, cuda = "let p = own::<$T>(input); *p = u; let cell = $ATOMIC::from_ptr(p);", "$T *p = own<$T>(input); *p = u;"
	update := pairs("(cell.$RUST(v), *cell.as_ptr())", "$T old = atomic$CUDA$SCOPE(($AS *)p, ($AS)v); return both(old, *p);")
	access := pairs("let old = cell.load(); cell.store(v); (old, *p)", "both(u, v)")
	add := pairs("(cell.fetch_add(v), *p)", "$T old = atomicAdd(p, v); return both(old, *p);")
	integers := given("let (u, v) = (a as $T, b as $T); "+rust, "$T u = a, v = b; "+cuda, access,
		each(update, "RUST|CUDA|AS", "fetch_add|Add|$BITS", "fetch_min|Min|$T", "fetch_max|Max|$T", "fetch_and|And|$BITS", "fetch_or|Or|$BITS", "fetch_xor|Xor|$BITS", "swap|Exch|$BITS"),
		pairs("(cell.fetch_sub(v), *p)", "$T old = atomicAdd$SCOPE(($BITS *)p, -($BITS)v); return both(old, *p);",
			"let r = cell.compare_exchange(u ^ v & 1, v); ((r.is_ok(), r.unwrap_or_else(|old| old)), *p)",
			"$T old = atomicCAS$SCOPE(($BITS *)p, ($BITS)(u ^ (v & 1)), ($BITS)v); return both(both(!(v & 1), old), *p);"))
	floats := given("let (u, v) = (x as $T, y as $T); "+rust, "$T u = x, v = y; "+cuda, access, add,
		pairs("(cell.swap(v), *p)", "both(u, v)", "(cell.compare_exchange(u, v).is_ok(), *p)", "both(true, v)"))
	// The whole block adds to one cell, in numbers whose sum is exact in any order.
	contended := pairs(
		"let p = common::<$T>(input); sync_threads(); if rank() == 0 { *p = 0 as $T } sync_threads(); $ATOMIC::from_ptr(p).fetch_add((a % 99) as $T); sync_threads(); *p",
		"$T *p = common<$T>(input); __syncthreads(); if (rank() == 0) *p = 0; __syncthreads(); atomicAdd$SCOPE(p, $T(a % 99)); __syncthreads(); return *p;")
	return append(each(slices.Concat(
		each(integers, "T|BITS", "u32|u32", "i32|u32", "u64|u64", "i64|u64"),
		each(floats, "T", "f32", "f64"),
		each(given("let (u, v) = ($T::from_f32(x as f32), $T::from_f32(y as f32)); "+rust, "$T u = f32(x), v = f32(y); "+cuda, access, add), "T", "F16", "Bf16"),
		each(given("let (u, v) = ($T::from_f32(x as f32, y as f32), $T::from_f32(y as f32, z as f32)); "+rust, "$T u{f32(x), f32(y)}, v{f32(y), f32(z)}; "+cuda, access, add), "T", "F16x2", "Bf16x2"),
		each(contended, "T", "u32", "u64", "f32", "f64"),
	), "ATOMIC|SCOPE", "Atomic::<_>|", "BlockAtomic|_block"),
		pairs("static N: Atomic<u32> = Atomic::new(7); N.fetch_or(a as u32 & 7)", "7")...)
}

func floats() []twin {
	return each(given("let (x, y, z) = (x as $T, y as $T, z as $T);", "$T u = x, v = y, w = z;",
		each(pairs("x.$F()", "$F(u)"), "F", "floor", "ceil", "round", "trunc", "sqrt", "cbrt", "exp", "exp2", "log2", "log10",
			"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
		// These are the crate's own formulas. CUDA's are within 4 ulps of the truth.
		within(8, each(pairs("x.$F()", "$F(u)"), "F", "asinh", "acosh", "atanh")),
		within(4, pairs("(1.5 as $T).powi(a as i32 % 16)", "pow($T(1.5), $T(i32(a) % 16))")),
		pairs("x.round_ties_even()", "rint(u)", "x.exp_m1()", "expm1(u)", "x.ln()", "log(u)", "x.ln_1p()", "log1p(u)",
			"x.mul_add(y, z)", "fma(u, v, w)", "x.hypot(y)", "hypot(u, v)", "x.powf(y)", "pow(u, v)", "x.atan2(y)", "atan2(u, v)",
			"x.fract()", "u - trunc(u)", "x.log(y)", "log(u) / log(v)", "x.sin_cos()", "both(sin(u), cos(u))",
			"(x.powi(3), x.powi(-2))", "both(u * (u * u), 1 / (u * u))",
			"x.div_euclid(y)", "$T q = trunc(u / v); return fmod(u, v) < 0 ? (v > 0 ? q - 1 : q + 1) : q;",
			"x.rem_euclid(y)", "$T r = fmod(u, v); return r < 0 ? r + fabs(v) : r;"),
	), "T", "f32", "f64")
}

func approximations() []twin {
	return given("let (x, y) = (x as f32, y as f32);", "f32 u = x, v = y;",
		each(pairs("fast::$RUST(x)", "$CUDA(u)"), "RUST|CUDA", "sin|__sinf", "cos|__cosf", "tan|__tanf", "tanh|__tanhf", "exp|__expf", "exp2|exp2f",
			"exp10|__exp10f", "ln|__logf", "log2|__log2f", "log10|__log10f", "rsqrt|rsqrtf", "saturate|__saturatef"),
		pairs("fast::div(x, y)", "__fdividef(u, v)", "fast::powf(x, y)", "__powf(u, v)",
			"fast::sqrt(x)", `asm("sqrt.approx.f32 %0, %0;" : "+f"(u)); return u;`))
}

func halves() []twin {
	arithmetic := pairs("u + v", "__hadd$2_rn(u, v)", "u - v", "__hsub$2_rn(u, v)", "u * v", "__hmul$2_rn(u, v)", "-u", "__hneg$2(u)",
		"u.mul_add(v, w)", "__hfma$2(u, v, w)", "u.abs()", "__habs$2(u)", "u.min(v)", "__hmin$2(u, v)", "u.max(v)", "__hmax$2(u, v)",
		"let mut r = u; r += v; r *= w; r -= u; r", "__hsub$2_rn(__hmul$2_rn(__hadd$2_rn(u, v), w), u)")
	scalars := given("let [u, v, w] = [x, y, z].map(|x| $T::from_f32(x as f32));", "$T u = f32(x), v = f32(y), w = f32(z);",
		each(arithmetic, "2", ""),
		// __hdiv multiplies by an approximate reciprocal.
		pairs("let mut r = u; r /= v; r", "$T(f32(u) / f32(v))", "(u.to_f32(), f32::from(v))", "both(f32(u), f32(v))",
			"((u < v, u >= v), u == v)", "both(both(u < v, u >= v), u == v)", "($T::ZERO, $T::ONE)", "both($T(0.0f), $T(1.0f))",
			"$T::from_bits(a as u16)", "unsigned short n = a; $T r; memcpy(&r, &n, 2); return r;"))
	twos := given("let [u, v, w] = [(x, y), (y, z), (z, x)].map(|(x, y)| $Tx2::from_f32(x as f32, y as f32));",
		"$Tx2 u{f32(x), f32(y)}, v{f32(y), f32(z)}, w{f32(z), f32(x)};",
		each(arithmetic, "2", "2"),
		pairs("u / v", "both($T(f32(u.x) / f32(v.x)), $T(f32(u.y) / f32(v.y)))", "(u == v, u == u)", "both(__hbeq2(u, v), __hbeq2(u, u))",
			"($Tx2::new(u.high(), w.low()), $Tx2::splat(u.low()))", "both($Tx2(u.y, w.x), $Tx2(u.x, u.x))",
			"$Tx2::from_bits(a as u32)", "u32 n = a; $Tx2 r; memcpy(&r, &n, 4); return r;"))
	return each(slices.Concat(scalars, twos), "T", "F16", "Bf16")
}

func vectors() []twin {
	// The operands are small, so that no integer overflows.
	const rust, cuda = "let e = |i: u64| (a >> 8 * i & 7 | 8) as $E;", "auto e = [&](int i) -> $E { return (a >> 8 * i & 7) | 8; };"
	layout := pairs("(size_of::<$V>(), align_of::<$V>())", "both(sizeof($C), alignof($C))",
		"let (v, rest) = $V::split_slice(core::slice::from_raw_parts(input.cast::<$E>(), size_of::<$V>() / size_of::<$E>() + 1)).unwrap(); (v[0], (v.len(), rest[0]))",
		"both(*($C *)input, both(1, *($E *)(($C *)input + 1)))",
		"$V::split_slice(core::slice::from_raw_parts(input.cast::<$E>().add(1), 4)).is_none()", "true")
	return slices.Concat(
		each(slices.Concat(layout, given(rust, cuda, pairs(
			"let mut v = $V::new(e(0), e(1)) * $V::from([e(2), e(3)]); v += e(4); v -= $V::splat(e(5)); *own(input) = v / e(6); (*own::<$V>(input), v.to_array()[1])",
			"auto f = [&](int i) -> $E { return e(i) * e(i + 2) + e(4) - e(5); }; return both($C{f(0) / e(6), f(1) / e(6)}, f(1));"))),
			"V|E|C", "F32x2|f32|float2", "F64x2|f64|double2", "I32x2|i32|int2", "U32x2|u32|uint2", "U64x2|u64|ulonglong2"),
		each(slices.Concat(layout, given(rust, cuda, pairs(
			"let mut v = $V::new(e(0), e(1), e(2), e(3)); v *= $V::from([e(4), e(5), e(6), e(7)]); v = v + e(0) - e(1); v /= e(2); (v, v.to_array()[2])",
			"auto f = [&](int i) -> $E { return (e(i) * e(i + 4) + e(0) - e(1)) / e(2); }; return both($C{f(0), f(1), f(2), f(3)}, f(2));"))),
			"V|E|C", "F32x4|f32|float4", "I32x4|i32|int4", "U32x4|u32|uint4", "U8x4|u8|uchar4"),
		pairs("let mut v = *input.cast::<Aligned<[u64; 2]>>(); v[0] ^= v[1]; (v[0], align_of_val(&v))", "both(a ^ b, 16)"),
	)
}

func matrices() []twin {
	return slices.Concat(
		each(pairs(
			"let (m, n) = (tame(a, b), tame(b >> 3, a >> 5)); let c = $V::new(1 as _, 2 as _, 3 as _, (a % 9) as _); Warp::ALL.sync(); mma::$RUST(m, U32x2::new(n.x, n.z), c)",
			`uint4 m = tame(a, b), n = tame(b >> 3, a >> 5); n.y = n.z; $C c{1, 2, 3, 0}; c.w = a % 9; __syncwarp(); MMA("$PTX", "+$REGISTER", m, n, c); return c;`),
			"RUST|V|C|REGISTER|PTX", "m16n8k16_f16|F32x4|float4|f|m16n8k16.row.col.f32.f16.f16.f32", "m16n8k16_bf16|F32x4|float4|f|m16n8k16.row.col.f32.bf16.bf16.f32",
			"m16n8k8_tf32|F32x4|float4|f|m16n8k8.row.col.f32.tf32.tf32.f32", "m16n8k32_i8|I32x4|int4|r|m16n8k32.row.col.s32.s8.s8.s32"),
		pairs("f32::from_bits(mma::to_tf32(x as f32))", `u32 r; asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(r) : "f"(f32(x))); return __uint_as_float(r);`),
		each(pairs(
			"sync_threads(); STAGE[rank()].write(tame(a, b)); let row = &STAGE[rank() ^ 3]; sync_threads(); mma::load_matrix_$RUST(row)",
			`__syncthreads(); STAGE[rank()] = tame(a, b); __syncthreads(); uint4 r; LDMATRIX("$PTX", "$REGISTERS", &STAGE[rank() ^ 3], r); return $RESULT;`),
			"RUST|PTX|REGISTERS|RESULT", "x2|x2|{%0, %1}|both(r.x, r.y)", "x2_transposed|x2.trans|{%0, %1}|both(r.x, r.y)",
			"x4|x4|{%0, %1, %2, %3}|r", "x4_transposed|x4.trans|{%0, %1, %2, %3}|r"),
	)
}

func copies() []twin {
	const (
		rust = "sync_threads(); STAGE[rank()].write(U32x4::splat($FILL)); sync_threads(); let to = &*STAGE[rank()].as_ptr().cast::<Shared<$T>>();"
		cuda = "__syncthreads(); STAGE[rank()] = {$FILL, $FILL, $FILL, $FILL}; __syncthreads(); void *to = &STAGE[rank()];"
	)
	return slices.Concat(
		each(given(rust, cuda, pairs(
			"async_copy::start_or_zero(to, input.cast(), b & 1 != 0); async_copy::wait_all(); sync_threads(); STAGE[rank() ^ 1].read()",
			"__pipeline_memcpy_async(to, input, $SIZE, b & 1 ? 0 : $SIZE); __pipeline_commit(); __pipeline_wait_prior(0); __syncthreads(); return STAGE[rank() ^ 1];")),
			"T|SIZE|FILL", "u32|4|1", "u64|8|2", "U32x4|16|3"),
		// Empty groups follow the copy's, so that it is the newest that the wait covers.
		each(given(rust, cuda, pairs(
			"async_copy::start(to, input.cast()); for _ in 0..=$FILL { async_copy::commit() } async_copy::wait::<$FILL>(); to.read()",
			"__pipeline_memcpy_async(to, input, 16); for (int i = 0; i <= $FILL; i++) __pipeline_commit(); __pipeline_wait_prior($FILL); return STAGE[rank()];")),
			"T|FILL", "U32x4|0", "U32x4|1", "U32x4|2", "U32x4|3", "U32x4|4", "U32x4|5", "U32x4|6", "U32x4|7"),
	)
}

// groups only shows that the module is wired up. Package cg tests every function of the same bindings.
func groups() []twin {
	return pairs("this_thread_block().tiled_partition::<32>().reduce_add(a as u32)",
		"cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), u32(a), cg::plus<u32>())")
}
