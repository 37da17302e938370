package helper

import "fmt"

// These are needs that are no intrinsic.
const (
	// Panic takes no arguments, and calls the one function in its Calls: the panic handler.
	Panic = "panic"
	// PanicAt does the same for a handler that reads the location, which is its argument.
	PanicAt = "panic_at"
)

// ForPanic makes up the handler's argument. Its layout is rustc's secret, so every word of it is the location.
func ForPanic(name string) (Replacement, bool) {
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
