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
		loopOverCopy(in.Replace(), kind, args, width)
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
func loopOverCopy(b llvmir.Builder, kind string, args []llvmir.Value, width uint64) {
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
	up := func(label, end, body string, step uint64) string {
		return fmt.Sprintf("%[1]s: setp.ge.u64 %%done, %%at, %[2]s; @%%done bra %[1]s_end; %[3]s add.s64 %%at, %%at, %[4]d; bra %[1]s;\n%[1]s_end:\n", label, end, body, step)
	}
	down := func(label, end, body string, step uint64) string {
		return fmt.Sprintf("%[1]s: setp.le.u64 %%done, %%at, %[2]s; @%%done bra %[1]s_end; sub.s64 %%at, %%at, %[4]d; %[3]s bra %[1]s;\n%[1]s_end:\n", label, end, body, step)
	}
	text := fmt.Sprintf("{\n.reg .b64 %%at, %%whole, %%place; .reg .b32 %%w<4>; .reg .pred %%done;\nand.b64 %%whole, $2, -%d;\n", width)
	constraints := "l,l,l,~{memory}"
	switch kind {
	case "set":
		args[1], constraints = b.Cast(llvmir.ZeroExtend, args[1], llvmir.Integer(32)), "l,r,l,~{memory}"
		text += "mul.lo.u32 %w0, $1, 0x01010101; mov.b32 %w1, %w0; mov.b32 %w2, %w0; mov.b32 %w3, %w0;\n"
	case "move":
		text += "setp.le.u64 %done, $0, $1; @%done bra copy_up; mov.b64 %at, $2;\n" +
			down("copy_tail_down", "%whole", narrow, 1) + down("copy_down", "0", wide, width) + "bra copy_tail_end;\ncopy_up: "
	}
	text += "mov.b64 %at, 0;\n" + up("copy_wide", "%whole", wide, width) + up("copy_tail", "$2", narrow, 1) + "\t}"
	b.Assemble(llvmir.Asm{Text: text, Constraints: constraints}, llvmir.Void, args[:3]...)
}
