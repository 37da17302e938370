// Package ptx reads, links and prints PTX, the assembly language that NVIDIA's
// driver and ptxas compile for a GPU. It needs no CUDA toolkit.
//
// A module is text. It opens with the version of the language and the oldest
// GPU that it runs on, and goes on with variables, functions (.func) and
// kernels (.entry), each declared before its first use:
//
//	.version 7.8
//	.target sm_90
//	.address_size 64
//
//	.extern .func (.param .b32 result) twice(.param .b32 x);
//	.visible .global .u32 count = 1;
//	.visible .entry step(.param .u64 out) { ... }
//
// The first word gives the [Linkage]; a symbol without one is private. A body
// is a list of labels, instructions and declarations in nested { } scopes,
// where a local name hides an outer one. ".reg .b32 %r<4>" declares %r0 to %r3.
// A call passes its arguments in .param variables that the caller declares:
//
//	{
//	.param .b32 param0;
//	.param .b32 retval0;
//	st.param.b32 [param0], %r1;
//	call.uni (retval0), twice, (param0);
//	ld.param.b32 %r2, [retval0];
//	}
//
// Line information is a table of numbered .file directives and the .loc
// directives that cite them. Full debug information is DWARF, spelled out as
// numbers and labels in .section blocks.
//
// [Parse] understands declarations, scopes and names. It does not check
// instructions, so those of later PTX versions pass through unchanged.
package ptx
