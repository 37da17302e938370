package repair

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// NoLocation stands for the argument that holds a panic's location, where none matters or none does.
const NoLocation = -1

func divertPanic(s *site, in llvmir.Inst) {
	global, direct := in.Callee()
	if s.Panics == nil || !direct || !in.Fatal() || in.Type().Kind != llvmir.VoidType {
		return
	}
	switch location, ok := s.Panics(global); {
	case !ok:
	case location == NoLocation:
		in.Divert(Panic)
	case location < len(in.Args()) && in.Args()[location].Type.Equal(llvmir.Pointer(llvmir.Generic)):
		in.Divert(PanicAt, in.Args()[location])
		param, passedOn := s.Param(in.Args()[location])
		if !passedOn {
			param = NoLocation
		}
		s.Locations = append(s.Locations, param)
	}
}

// panicHelper makes up the handler's argument. Its layout is rustc's secret, so every word of it is the location.
func panicHelper(name string) (Replacement, bool) {
	param, fill := "", ""
	if name == PanicAt {
		param = "ptr %at"
		for word := range 3 {
			fill += fmt.Sprintf("  %%word%d = getelementptr ptr, ptr %%info, i64 %[1]d\n  store ptr %%at, ptr %%word%[1]d\n", word)
		}
	}
	return Replacement{Calls: []string{"handler"}, helper: func(name string, calls []string) string {
		return fmt.Sprintf("void @%q(%s) cold noinline noreturn nounwind {\n  %%info = alloca [32 x i8], align 8\n%s"+
			"  call void @%q(ptr %%info)\n  unreachable\n}\ndeclare void @%[4]q(ptr)\n", name, param, fill, calls[0])
	}}, name == Panic || name == PanicAt
}
