package isa

// A feature is something in PTX that came with a version, or with a GPU.
type feature struct {
	// pattern is an opcode or *, then modifiers that must all be there. A modifier
	// that ends in :: stands for all that start so.
	pattern string
	ptx     int // as in +ptx78
	sm      int // 0 unless every form needs it
}

// features starts after PTX 6.0, the first for sm_70. It is from the notes on
// each instruction in NVIDIA's "Parallel Thread Execution ISA".
var features = [...]feature{
	{"activemask", 62, 0},
	{"nanosleep", 63, 70}, {"wmma", 63, 70}, {"atom f16", 63, 70}, {"red f16", 63, 70}, {"atom b16", 63, 70}, {"atom f16x2", 62, 0}, {"red f16x2", 62, 0},
	{"mma", 64, 70},
	{"ldmatrix", 65, 75}, {"cvt pack", 65, 72}, {"abs f16", 65, 0}, {"abs f16x2", 65, 0}, {"mma m16n8k8", 65, 75}, {"mma m8n8k16", 65, 75}, {"mma m8n8k32", 65, 75},

	{"cp async", 70, 80}, {"mbarrier", 70, 80}, {"redux", 70, 80}, {"tanh", 70, 75}, {"ex2 f16", 70, 75}, {"ex2 f16x2", 70, 75},
	{"* bf16", 70, 80}, {"* bf16x2", 70, 80}, {"* tf32", 70, 80}, {"* NaN", 70, 80}, {"* relu", 70, 80}, {"cvt f16x2", 70, 80},
	{"min f16", 70, 80}, {"max f16", 70, 80}, {"min f16x2", 70, 80}, {"max f16x2", 70, 80},
	{"mma m16n8k16", 70, 80}, {"mma m16n8k32", 70, 80}, {"mma m16n8k64", 70, 80}, {"mma f64", 70, 80}, {"mma b1", 70, 0}, {"wmma f64", 70, 80},
	{"mma sp", 71, 80}, {"mbarrier parity", 71, 80}, {"mma and", 71, 80}, {"wmma and", 71, 80}, {"cvt f32 bf16", 71, 0},
	{"* xorsign", 72, 86},
	{"alloca", 73, 0}, {"stacksave", 73, 0}, {"stackrestore", 73, 0},
	{"createpolicy", 74, 80}, {"applypriority", 74, 80}, {"discard", 74, 80}, {"* L1::", 74, 0}, {"* L2::", 74, 0},
	{"bmsk", 76, 70}, {"szext", 76, 70},
	{"cvta param", 77, 0}, {"isspacep param", 77, 0},
	{"* cluster", 78, 90}, {"* shared::", 78, 0}, {"* shared::cluster", 78, 90}, {"mapa", 78, 90}, {"getctarank", 78, 90}, {"griddepcontrol", 78, 90},
	{"movmatrix", 78, 75}, {"stmatrix", 78, 90}, {"mbarrier try_wait", 78, 90}, {"bar cta", 78, 0}, {"barrier cta", 78, 0},
	{"add bf16", 78, 90}, {"sub bf16", 78, 90}, {"mul bf16", 78, 90}, {"add bf16x2", 78, 90}, {"sub bf16x2", 78, 90}, {"mul bf16x2", 78, 90},
	{"atom bf16", 78, 90}, {"red bf16", 78, 90}, {"atom bf16x2", 78, 90}, {"red bf16x2", 78, 90},

	{"elect", 80, 90}, {"wgmma", 80, 90}, {"setmaxnreg", 80, 90}, {"cp bulk", 80, 90}, {"fence async", 80, 90}, {"fence mbarrier_init", 80, 90},
	{"fence alias", 75, 70}, {"prefetch tensormap", 80, 90}, {"* s16x2", 80, 90}, {"* u16x2", 80, 90}, {"min relu", 80, 90}, {"max relu", 80, 90},
	{"mbarrier expect_tx", 80, 90}, {"mbarrier complete_tx", 80, 90}, {"mbarrier shared::cluster", 80, 90},
	{"mbarrier release", 80, 0}, {"mbarrier acquire", 80, 0}, {"mbarrier relaxed", 80, 0}, {"mbarrier cta", 80, 0}, {"mbarrier cluster", 80, 90},
	{"barrier release", 80, 90}, {"barrier acquire", 80, 90}, {"barrier relaxed", 80, 90},
	{"multimem", 81, 90}, {"st async", 81, 90}, {"red async", 81, 90}, {"cvt e4m3x2", 81, 89}, {"cvt e5m2x2", 81, 89}, {"cvt satfinite", 81, 0},
	{"atom v2", 81, 90}, {"atom v4", 81, 90}, {"atom v8", 81, 90}, {"red v2", 81, 90}, {"red v4", 81, 90}, {"red v8", 81, 90},
	{"* mmio", 82, 70}, {"lop3 and", 82, 70}, {"lop3 or", 82, 70}, {"wgmma sp", 82, 90},
	{"* b128", 83, 70}, {"atom b128", 83, 90}, {"tensormap", 83, 90}, {"* param::", 83, 0}, {"fence tensormap::", 83, 90},
	{"* b128 sys", 84, 70}, {"mma e4m3", 84, 89}, {"mma e5m2", 84, 89},
	{"mma sp::", 85, 80},
	{"tcgen05", 86, 100}, {"clusterlaunchcontrol", 86, 100}, {"st bulk", 86, 100}, {"* f32x2", 86, 100}, {"redux f32", 86, 100},
	{"* e2m1x2", 86, 100}, {"* e2m3x2", 86, 100}, {"* e3m2x2", 86, 100}, {"* ue8m0x2", 86, 100}, {"ldmatrix b8", 86, 100}, {"ldmatrix b8x16", 86, 100}, {"stmatrix b8", 86, 100},
	{"fence acquire", 86, 0}, {"fence release", 86, 0}, {"fence sync_restrict::", 86, 90},
	{"cvt rs", 87, 100}, {"mma kind::", 87, 0}, {"mma m16n8k16 e4m3", 87, 89}, {"mma m16n8k16 e5m2", 87, 89},
	{"ld v8 b32", 88, 100}, {"st v8 b32", 88, 100}, {"ld v8 f32", 88, 100}, {"st v8 f32", 88, 100}, {"ld v8 u32", 88, 100}, {"st v8 u32", 88, 100},

	{"%clusterid", 78, 90}, {"%nclusterid", 78, 90}, {"%cluster_ctaid", 78, 90}, {"%cluster_nctaid", 78, 90},
	{"%cluster_ctarank", 78, 90}, {"%cluster_nctarank", 78, 90}, {"%is_explicit_cluster", 78, 90},
	{"%reserved_smem_offset_begin", 76, 80}, {"%reserved_smem_offset_end", 76, 80}, {"%reserved_smem_offset_cap", 76, 80},
	{"%current_graph_exec", 80, 0}, {"%aggr_smem_size", 81, 90},
}
