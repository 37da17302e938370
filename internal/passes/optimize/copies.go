package optimize

import (
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// WideCopy is needed since LLVM copies at most 8 bytes at a time, and from 128 bytes on only one.
var WideCopy = &pass.Pass{
	Name: "wide-copy", Kind: pass.Optimize,
	Summary: "copies memory up to 16 bytes at a time",
	Example: pass.Example{Before: "ld.b64; ld.b64", After: "ld.v4.b32"},
	When:    pass.Optimises,
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, On: pass.On(llvmir.Call), Instruction: widenCopy}},
}

// Sizes of copies, in bytes.
const (
	widestAccess = 16
	// smallCopy is where LLVM turns from whole registers to a loop over single bytes.
	smallCopy = 128
	// mostAccesses bounds a copy that is written out, all of which is in registers at once.
	mostAccesses = 16
)

// widenCopy does a memcpy, a memmove or a memset in the widest accesses that its alignment allows.
func widenCopy(s *pass.Site, in llvmir.Inst) {
	name, ok := strings.CutPrefix(in.CalleeName(), "llvm.mem")
	kind, _, _ := strings.Cut(name, ".")
	if !ok || kind != "cpy" && kind != "move" && kind != "set" {
		return
	}
	args := in.Args()
	if len(args) != 4 || !s.IsZero(args[3]) || args[2].Type.Bits != 64 {
		return // it is volatile, or not from a compiler for 64 bits
	}
	width := min(in.ArgAlign(0), widestAccess)
	if kind != "set" {
		width = min(width, in.ArgAlign(1))
	}
	size, constant := s.Integer(args[2])
	switch small := constant && size < smallCopy; {
	case width < 4 || small && (width < widestAccess || size < widestAccess):
	case constant && size > 0 && uint64(size)%width == 0 && uint64(size) <= mostAccesses*width && (kind != "set" || s.IsZero(args[1])):
		writeOutCopy(in.Replace(), kind, args, uint64(size), width)
	case !small:
		loopOverCopy(in.Replace(), kind, args, width, !isMultiple(s, args[2], width))
	}
}

func writeOutCopy(b llvmir.Builder, kind string, args []llvmir.Value, size, width uint64) {
	t := llvmir.Vector(width/4, llvmir.Integer(32))
	if width == 4 {
		t = llvmir.Integer(32)
	}
	values := make([]llvmir.Value, size/width)
	for i := range values {
		if values[i] = llvmir.Zero(t); kind != "set" {
			values[i] = b.Load(b.Step(args[1], int64(i)*int64(width)), t, width)
		}
	}
	for i, v := range values {
		b.Store(b.Step(args[0], int64(i)*int64(width)), v, width)
	}
}

// loopOverCopy writes assembly, since an edit cannot add a block. Its operands
// are the destination, the source or the byte, and the size.
func loopOverCopy(b llvmir.Builder, kind string, args []llvmir.Value, width uint64, hasTail bool) {
	for i, arg := range args[:2] {
		if arg.Type.Kind == llvmir.PointerType && arg.Type.Space != llvmir.Generic {
			args[i] = b.Cast(llvmir.ChangeSpace, arg, llvmir.Pointer(llvmir.Generic))
		}
	}
	shape, registers := map[uint64]string{4: "b32", 8: "v2.b32", 16: "v4.b32"}[width], map[uint64]string{4: "%w0", 8: "{%w0, %w1}", 16: "{%w0, %w1, %w2, %w3}"}[width]
	move := func(shape, registers string) string {
		store := fmt.Sprintf("add.s64 %%place, $0, %%at; st.%s [%%place], %s;", shape, registers)
		if kind == "set" {
			return store
		}
		return fmt.Sprintf("add.s64 %%place, $1, %%at; ld.%s %s, [%%place]; %s", shape, registers, store)
	}
	wide, narrow := move(shape, registers), move("u8", "%w0")
	// Each goes until %at is at an end. The tail is short, so ptxas is not to unroll it.
	loop := func(label, end, pragma, body string) string {
		test := fmt.Sprintf("setp.eq.u64 %%done, %%at, %s;", end)
		return fmt.Sprintf("%[2]s @%%done bra %[1]s_end;\n%[1]s: %[3]s%[4]s %[2]s @!%%done bra %[1]s;\n%[1]s_end:\n", label, test, pragma, body)
	}
	const short = `.pragma "nounroll"; `
	up := loop("copy_wide", "%whole", "", fmt.Sprintf("%s add.s64 %%at, %%at, %d;", wide, width))
	down := loop("copy_down", "0", "", fmt.Sprintf("sub.s64 %%at, %%at, %d; %s", width, wide))
	if hasTail {
		up += loop("copy_tail", "$2", short, narrow+" add.s64 %at, %at, 1;")
		down = loop("copy_tail_down", "%whole", short, "sub.s64 %at, %at, 1; "+narrow) + down
	}
	text := fmt.Sprintf("{\n.reg .b64 %%at, %%whole, %%place; .reg .b32 %%w<4>; .reg .pred %%done;\nand.b64 %%whole, $2, -%d;\n", width)
	constraints := "l,l,l,~{memory}"
	switch kind {
	case "set":
		args[1], constraints = b.Cast(llvmir.ZeroExtend, args[1], llvmir.Integer(32)), "l,r,l,~{memory}"
		text += "mul.lo.u32 %w0, $1, 0x01010101; mov.b32 %w1, %w0; mov.b32 %w2, %w0; mov.b32 %w3, %w0;\n"
	case "move":
		text += "setp.le.u64 %done, $0, $1; @%done bra copy_up; mov.b64 %at, $2;\n" + down + "bra copy_end;\ncopy_up: "
		up += "copy_end:\n"
	}
	b.Assemble(llvmir.Asm{Text: text + "mov.b64 %at, 0;\n" + up + "\t}", Constraints: constraints}, llvmir.Void, args[:3]...)
}

// isMultiple reports whether a size is sure to be a multiple of a power of two, as that of a slice is of its items' alignment.
func isMultiple(s *pass.Site, size llvmir.Value, of uint64) bool {
	factor, isConstant := s.Integer(size)
	switch op, source := s.Source(size); op {
	case llvmir.Multiply:
		factor, isConstant = s.Integer(source.Arg(1))
	case llvmir.ShiftLeft:
		factor, isConstant = s.Integer(source.Arg(1))
		factor = 1 << (factor & 63)
	}
	return isConstant && uint64(factor)%of == 0
}
