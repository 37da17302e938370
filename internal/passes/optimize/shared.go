package optimize

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/target"
)

// SharedAddress is for Rust that gets shared memory from assembly that ends in cvta.shared. LLVM
// cannot see into that, so every access would be a generic one, in ptxas too.
var SharedAddress = &pass.Pass{
	Name: "shared-address", Kind: pass.Optimize,
	Summary: "shows LLVM that an address from assembly is in shared memory",
	Example: pass.Example{Before: "st.b64", After: "cvta.to.shared; st.shared.b64"},
	When:    func(t pass.Target) bool { return t.Level != target.O0 },
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: exposeSharedAddress}},
}

// exposeSharedAddress has the assembly give its address as one in shared memory,
// and leaves the conversion to LLVM, which then knows where it points.
func exposeSharedAddress(_ *pass.Site, in llvmir.Inst) {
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
