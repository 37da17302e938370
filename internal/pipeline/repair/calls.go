package repair

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
)

func callRemainder(_ *site, in llvmir.Inst) {
	if t := in.Type(); t.Scalar().Kind == llvmir.FloatType {
		b := in.Replace()
		b.Call(b.Need("llvm.frem."+t.String()), llvmir.Func(t, t, t), in.Args()...)
	}
}

// exposeSharedAddress has the assembly give its address as one in shared memory,
// and leaves the conversion to LLVM, which then knows where it points.
func exposeSharedAddress(_ *site, in llvmir.Inst) {
	asm, ok := in.Asm()
	if !ok {
		return
	}
	t := in.Type()
	statements := strings.Trim(asm.Text, " \t\n{};")
	last := strings.Fields(statements[strings.LastIndexByte(statements, ';')+1:])
	if t.String() != "ptr" && t.String() != "i64" || len(in.Args()) > 0 || strings.Contains(asm.Text, "bra") || strings.Contains(asm.Text, "//") ||
		len(last) != 3 || last[0] != "cvta.shared.u64" || last[1] != "${0}," && last[1] != "$0," {
		return
	}
	asm.Text += "\n\tcvta.to.shared.u64 $0, $0;"
	b := in.Replace()
	if address := b.Cast(llvmir.ChangeSpace, b.Assemble(asm, llvmir.Pointer(llvmir.SharedMemory)), llvmir.Pointer(llvmir.Generic)); t.Kind == llvmir.IntegerType {
		b.Cast(llvmir.PointerToInt, address, t)
	}
}

// widenPointerMask works the mask out, since rustc writes it as a cast that is invalid too.
func widenPointerMask(s *site, in llvmir.Inst) {
	if in.CalleeName() != "llvm.ptrmask.p0.i32" || len(in.Args()) != 2 {
		return
	}
	pointer := in.Args()[0]
	if constant, ok := s.AddressOf(in.Args()[1]); ok && constant.Global < 0 {
		b, mask := in.Replace(), llvmir.Int(llvmir.Integer(64), constant.Offset)
		b.Call(b.Need("llvm.ptrmask.p0.i64"), llvmir.Func(in.Type(), pointer.Type, mask.Type), pointer, mask)
	}
}

func callKernelBody(s *site, in llvmir.Inst) {
	if global, direct := in.Callee(); direct && s.Bound[global].Kernel {
		in.Retarget(s.Variant(Body, global), in.Type())
	}
}

// dropKernelConvention changes calls, since LLVM 23 refuses to read one of a kernel.
func dropKernelConvention(text []byte) []byte {
	if !bytes.Contains(text, []byte("call ptx_kernel ")) {
		return text
	}
	return regexp.MustCompile(`(?m)^([ \t]*(?:\w*tail )?call )ptx_kernel `).ReplaceAll(text, []byte("$1"))
}

func matchResult(s *site, in llvmir.Inst) {
	global, direct := in.Callee()
	if bound := s.Bound[global]; direct && !bound.Kernel && bound.Result != nil && !in.Used() {
		if b := in.Retarget(in.Target(), bound.Result); in.Type().Kind != llvmir.VoidType {
			b.Copy(llvmir.Zero(in.Type()))
		}
	}
}

// Reflects reports whether a function of this name asks LLVM about the target.
func Reflects(name string) bool {
	return name == "__nvvm_reflect" || strings.HasPrefix(name, "llvm.nvvm.reflect")
}

// question returns what a call asks LLVM about the target, or "".
func (s *site) question(in llvmir.Inst) string {
	if !Reflects(in.CalleeName()) || len(in.Args()) != 1 {
		return ""
	}
	if address, ok := s.AddressOf(in.Args()[0]); ok && address.Global >= 0 {
		if text, err := s.Module().Image(address.Global, s.layout); err == nil && len(text.Pieces) == 1 {
			return string(text.Pieces[0].Bytes)
		}
	}
	return ""
}

func answerPreciseRoot(s *site, in llvmir.Inst) {
	if s.Floats.PrecSqrt != target.Off && s.question(in) == "__CUDA_PREC_SQRT" {
		in.Replace().Copy(llvmir.Int(in.Type(), 1))
	}
}
