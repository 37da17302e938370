package workaround

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// WidenByte is needed since ptxas keeps 16 bits in a register of 32, and takes the rest to be zeros once it has
// widened a byte there. It leaves ones there if the byte is a parameter, or a caller has widened it already.
var WidenByte = &pass.Pass{
	Name: "widen-byte", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "widens a signed byte to 16 bits by way of 32",
	Example: pass.Example{Before: "cvt.s16.s8", After: "cvt.s32.s8; cvt.u16.u32"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: widenBytes, AnyCompiler: true}},
}

// MisalignedParam is needed since nvcc stores a packed struct's member to a parameter whole, which ptxas puts in the wrong bytes.
var MisalignedParam = &pass.Pass{
	Name: "misaligned-param", Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas},
	Summary: "loads and stores a misaligned part of a parameter by bytes",
	Example: pass.Example{Before: "ld.param.b32 [x+1]", After: "ld.param.u8 [x+1]; …"},
	Steps:   []pass.Step{{Stage: pass.Final, Function: splitMisaligned, AnyCompiler: true}},
}

func widenBytes(f pass.Function) {
	f.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		o := in.Operands
		if len(o) != 2 || o[0].Kind != ptxir.Register || o[0].Bits() != 16 {
			return
		}
		switch in.Op.Text {
		case "cvt.s16.s8", "cvt.u16.s8", "cvt.s8.s8", "cvt.s8.s16", "cvt.s8.u16", "cvt.s8.s32", "cvt.s8.u32", "cvt.s8.s64", "cvt.s8.u64":
			w.Emit("cvt.u16.u32", o[0], w.Compute(ptxir.B32, "cvt.s32.s8", o[1]))
		case "ld.param.s8":
			w.Emit("cvt.u16.u32", o[0], w.Compute(ptxir.B32, "cvt.s32.s8", w.Compute(ptxir.B16, "ld.param.u8", o[1])))
		}
	})
}

func splitMisaligned(f pass.Function) {
	f.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Space != ptxir.ParamSpace || in.Op.Name != "ld" && in.Op.Name != "st" || len(in.Operands) != 2 {
			return
		}
		address, values, access := in.Operands[0], in.Values(1), storeBytes
		if in.Op.Name == "ld" {
			address, values, access = in.Operands[1], in.Values(0), loadBytes
		}
		typ := in.Op.Type()
		if size := typ.Size(); size < 2 || size > 8 || address.HasRegister() || address.Value%(size*int64(len(values))) == 0 {
			return
		}
		for _, value := range values {
			access(w, typ, address, value)
			address.Value += typ.Size()
		}
	})
}

func storeBytes(w *ptxir.Builder, typ ptxir.Type, address, value ptxir.Operand) {
	if value.Kind != ptxir.Register {
		value = w.Compute(ptxir.Untyped(typ.Bits()), "mov"+string(typ), value)
	}
	bits := ptxir.Untyped(value.Bits())
	value = w.Compute(bits, "mov"+string(bits), value)
	for at := range typ.Size() {
		part := w.Compute(bits, "shr"+string(bits), value, ptxir.Int(8*at))
		w.Emit("st.param.b8", address, w.Compute(ptxir.B16, fmt.Sprintf("cvt.u8.u%d", bits.Bits()), part))
		address.Value++
	}
}

func loadBytes(w *ptxir.Builder, typ ptxir.Type, address, result ptxir.Operand) {
	if result.Kind != ptxir.Register {
		return
	}
	whole := w.Compute(ptxir.B64, "mov.b64", ptxir.Int(0))
	for at := range typ.Size() {
		part := w.Compute(ptxir.B64, "cvt.u64.u8", w.Compute(ptxir.B16, "ld.param.u8", address))
		whole = w.Compute(ptxir.B64, "or.b64", whole, w.Compute(ptxir.B64, "shl.b64", part, ptxir.Int(8*at)))
		address.Value++
	}
	sign, bits := "u", ptxir.Untyped(result.Bits())
	if typ.IsSigned() {
		sign = "s"
	}
	w.Emit("mov"+string(bits), result, w.Compute(bits, fmt.Sprintf("cvt.%s%d.%[1]s%[3]d", sign, result.Bits(), typ.Bits()), whole))
}
