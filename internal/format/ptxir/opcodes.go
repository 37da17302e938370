package ptxir

// An instruction is one row of the table.
type instruction struct {
	name string
	// operands has a letter for each that must be there. The first is the result, unless it is A or -.
	//
	//	T     of the instruction's type    W  the same, or twice as wide with .wide
	//	D, S  of its first, or last type   U  of 32 bits
	//	P     a predicate                  A  an address
	//	?, -  anything
	operands string
	effects  Effects
	since    []since
}

// A since says which version of PTX, and which GPU, brought the forms of an instruction that have some modifiers.
// Nothing older than PTX 6.0 is listed. The facts are from NVIDIA's "Parallel Thread Execution ISA".
type since struct {
	// modifiers must all be there. One that ends in :: stands for all that start so.
	modifiers string
	ptx       int // as in +ptx78
	sm        int // 0 unless every such form needs it
}

var instructions = [...]instruction{
	// Arithmetic.
	{"add", "TTT", 0, []since{{"bf16", 78, 90}, {"bf16x2", 78, 90}}},
	{"sub", "TTT", 0, []since{{"bf16", 78, 90}, {"bf16x2", 78, 90}}},
	{"mul", "WTT", 0, []since{{"bf16", 78, 90}, {"bf16x2", 78, 90}}},
	{"mad", "WTTW", 0, nil},
	{"mul24", "TTT", 0, nil},
	{"mad24", "TTTT", 0, nil},
	{"sad", "TTTT", 0, nil},
	{"fma", "TTTT", 0, nil},
	{"div", "TTT", 0, nil},
	{"rem", "TTT", 0, nil},
	{"addc", "TTT", Ordered, nil},
	{"subc", "TTT", Ordered, nil},
	{"madc", "TTTT", Ordered, nil},
	{"dp4a", "UUUU", 0, nil},
	{"dp2a", "UUUU", 0, nil},
	{"neg", "TT", 0, nil},
	{"abs", "TT", 0, []since{{"f16", 65, 0}, {"f16x2", 65, 0}}},
	{"min", "TTT", 0, []since{{"f16", 70, 80}, {"f16x2", 70, 80}, {"relu", 80, 90}}},
	{"max", "TTT", 0, []since{{"f16", 70, 80}, {"f16x2", 70, 80}, {"relu", 80, 90}}},
	{"copysign", "TTT", 0, nil},
	{"rcp", "TT", 0, nil},
	{"sqrt", "TT", 0, nil},
	{"rsqrt", "TT", 0, nil},
	{"ex2", "TT", 0, []since{{"f16", 70, 75}, {"f16x2", 70, 75}}},
	{"lg2", "TT", 0, nil},
	{"sin", "TT", 0, nil},
	{"cos", "TT", 0, nil},
	{"tanh", "TT", 0, []since{{"", 70, 75}}},

	// Bits.
	{"and", "TTT", 0, nil},
	{"or", "TTT", 0, nil},
	{"xor", "TTT", 0, nil},
	{"not", "TT", 0, nil},
	{"cnot", "TT", 0, nil},
	{"lop3", "TTTT?", 0, []since{{"and", 82, 70}, {"or", 82, 70}}},
	{"shl", "TTU", 0, nil},
	{"shr", "TTU", 0, nil},
	{"shf", "TTTU", 0, nil},
	{"bfe", "TTUU", 0, nil},
	{"bfi", "TTTUU", 0, nil},
	{"bmsk", "TTT", 0, []since{{"", 76, 70}}},
	{"szext", "TTU", 0, []since{{"", 76, 70}}},
	{"prmt", "TTTT", 0, nil},
	{"popc", "UT", 0, nil},
	{"clz", "UT", 0, nil},
	{"bfind", "UT", 0, nil},
	{"brev", "TT", 0, nil},
	{"fns", "T???", 0, nil},

	// Comparisons, choices and conversions.
	{"setp", "PTT", 0, nil},
	{"set", "DSS", 0, nil},
	{"testp", "PT", 0, nil},
	{"selp", "TTTP", 0, nil},
	{"slct", "DDDS", 0, nil},
	{"mov", "TT", 0, nil},
	{"cvt", "DS", 0, []since{
		{"pack", 65, 72}, {"f16x2", 70, 80}, {"f32 bf16", 71, 0}, {"e4m3x2", 81, 89}, {"e5m2x2", 81, 89}, {"satfinite", 81, 0},
		{"rs", 87, 100},
	}},
	{"cvta", "T?", 0, []since{{"param", 77, 0}}},
	{"isspacep", "P?", 0, []since{{"param", 77, 0}}},

	// Memory.
	{"ld", "TA", Loads, []since{{"v8 b32", 88, 100}, {"v8 f32", 88, 100}, {"v8 u32", 88, 100}}},
	{"ldu", "TA", Loads, nil},
	{"st", "AT", Stores, []since{{"async", 81, 90}, {"bulk", 86, 100}, {"v8 b32", 88, 100}, {"v8 f32", 88, 100}, {"v8 u32", 88, 100}}},
	{"atom", "TAT", Loads | Stores | Ordered, []since{
		{"f16", 63, 70}, {"b16", 63, 70}, {"f16x2", 62, 0}, {"bf16", 78, 90}, {"bf16x2", 78, 90}, {"v2", 81, 90},
		{"v4", 81, 90}, {"v8", 81, 90}, {"b128", 83, 90},
	}},
	{"red", "AT", Loads | Stores | Ordered, []since{
		{"f16", 63, 70}, {"f16x2", 62, 0}, {"bf16", 78, 90}, {"bf16x2", 78, 90}, {"async", 81, 90}, {"v2", 81, 90},
		{"v4", 81, 90}, {"v8", 81, 90},
	}},
	{"fence", "", Ordered, []since{
		{"async", 80, 90}, {"mbarrier_init", 80, 90}, {"alias", 75, 70}, {"tensormap::", 83, 90}, {"acquire", 86, 0}, {"release", 86, 0},
		{"sync_restrict::", 86, 90},
	}},
	{"membar", "", Ordered, nil},
	{"prefetch", "A", Ordered, []since{{"tensormap", 80, 90}}},
	{"cp", "", Loads | Stores | Ordered, []since{{"async", 70, 80}, {"bulk", 80, 90}}},
	{"alloca", "T?", Ordered, []since{{"", 73, 0}}},
	{"stacksave", "T", Ordered, []since{{"", 73, 0}}},
	{"stackrestore", "-", Ordered, []since{{"", 73, 0}}},

	// Control.
	{"bra", "-", Jumps, nil},
	{"brx", "--", Jumps, nil},
	{"ret", "", Jumps, nil},
	{"exit", "", Jumps, nil},
	{"trap", "", Jumps, nil},
	{"call", "-", Calls, nil},
	{"nanosleep", "-", Yields, []since{{"", 63, 70}}},

	// Threads together.
	{"bar", "-", Barrier, []since{{"cta", 78, 0}}},
	{"barrier", "", Barrier, []since{{"cta", 78, 0}, {"release", 80, 90}, {"acquire", 80, 90}, {"relaxed", 80, 90}}},
	{"shfl", "T???", Convergent, nil},
	{"vote", "TP", Convergent, nil},
	{"match", "??", Convergent, nil},
	{"redux", "T??", Convergent, []since{{"", 70, 80}, {"f32", 86, 100}}},
	{"activemask", "T", Convergent, []since{{"", 62, 0}}},
	{"elect", "??", Convergent, []since{{"", 80, 90}}},
	{"mma", "????", Convergent, []since{
		{"", 64, 70}, {"m16n8k8", 65, 75}, {"m8n8k16", 65, 75}, {"m8n8k32", 65, 75}, {"m16n8k16", 70, 80}, {"m16n8k32", 70, 80},
		{"m16n8k64", 70, 80}, {"f64", 70, 80}, {"b1", 70, 0}, {"sp", 71, 80}, {"and", 71, 80}, {"e4m3", 84, 89},
		{"e5m2", 84, 89}, {"sp::", 85, 80}, {"kind::", 87, 0}, {"m16n8k16 e4m3", 87, 89}, {"m16n8k16 e5m2", 87, 89},
	}},
	{"ldmatrix", "?A", Convergent | Loads, []since{{"", 65, 75}, {"b8", 86, 100}, {"b8x16", 86, 100}}},
	{"stmatrix", "A?", Convergent | Stores, []since{{"", 78, 90}, {"b8", 86, 100}}},
	{"movmatrix", "??", Convergent, []since{{"", 78, 75}}},

	// Of these, only the versions are known.
	{"wmma", "", Opaque, []since{{"", 63, 70}, {"f64", 70, 80}, {"and", 71, 80}}},
	{"mbarrier", "", Opaque, []since{
		{"", 70, 80}, {"parity", 71, 80}, {"try_wait", 78, 90}, {"expect_tx", 80, 90}, {"complete_tx", 80, 90}, {"shared::cluster", 80, 90},
		{"release", 80, 0}, {"acquire", 80, 0}, {"relaxed", 80, 0}, {"cta", 80, 0}, {"cluster", 80, 90},
	}},
	{"createpolicy", "", Opaque, []since{{"", 74, 80}}},
	{"applypriority", "", Opaque, []since{{"", 74, 80}}},
	{"discard", "", Opaque, []since{{"", 74, 80}}},
	{"mapa", "", Opaque, []since{{"", 78, 90}}},
	{"getctarank", "", Opaque, []since{{"", 78, 90}}},
	{"griddepcontrol", "", Opaque, []since{{"", 78, 90}}},
	{"wgmma", "", Opaque, []since{{"", 80, 90}, {"sp", 82, 90}}},
	{"setmaxnreg", "", Opaque, []since{{"", 80, 90}}},
	{"multimem", "", Opaque, []since{{"", 81, 90}}},
	{"tensormap", "", Opaque, []since{{"", 83, 90}}},
	{"tcgen05", "", Opaque, []since{{"", 86, 100}}},
	{"clusterlaunchcontrol", "", Opaque, []since{{"", 86, 100}}},
}

// anyInstruction holds the modifiers that came at once for all instructions that take them.
var anyInstruction = []since{
	{"bf16", 70, 80}, {"bf16x2", 70, 80}, {"tf32", 70, 80}, {"NaN", 70, 80}, {"relu", 70, 80}, {"xorsign", 72, 86}, {"L1::", 74, 0},
	{"L2::", 74, 0}, {"L2::cache_hint", 74, 80}, {"cluster", 78, 90}, {"shared::", 78, 0}, {"shared::cluster", 78, 90}, {"s16x2", 80, 90}, {"u16x2", 80, 90}, {"mmio", 82, 70},
	{"b128", 83, 70}, {"param::", 83, 0}, {"b128 sys", 84, 70}, {"f32x2", 86, 100}, {"e2m1x2", 86, 100}, {"e2m3x2", 86, 100}, {"e3m2x2", 86, 100},
	{"ue8m0x2", 86, 100},
}

// newRegisters holds the special registers in the same way.
var newRegisters = [...]since{
	{"%clusterid", 78, 90}, {"%nclusterid", 78, 90}, {"%cluster_ctaid", 78, 90}, {"%cluster_nctaid", 78, 90},
	{"%cluster_ctarank", 78, 90}, {"%cluster_nctarank", 78, 90}, {"%is_explicit_cluster", 78, 90}, {"%reserved_smem_offset_begin", 76, 80},
	{"%reserved_smem_offset_end", 76, 80}, {"%reserved_smem_offset_cap", 76, 80}, {"%current_graph_exec", 80, 0}, {"%aggr_smem_size", 81, 90},
}
