package helper

import (
	"fmt"
	"strings"
)

// These are needs that are no intrinsic.
const (
	// Panic takes no arguments, and calls the one function in its Calls: the panic handler.
	Panic = "panic"
	// PanicAt does the same for a handler that reads the location, which is its argument.
	PanicAt = "panic_at"
	// PanicSite passes its arguments on to the function that a handler reports with. They are the
	// location, an index and a length, and the hash of the kernel's name.
	PanicSite = "panic_site"
)

// IsPanic reports whether a need is one of those.
func IsPanic(name string) bool { return name == Panic || name == PanicAt || name == PanicSite }

// IsPanicSite reports whether a name in PTX is that of the helper for PanicSite, or of a copy.
func IsPanicSite(linked string) bool { return strings.HasPrefix(linked, "__ptxlink_"+PanicSite) }

// ForPanicSite returns that helper.
func ForPanicSite() Replacement {
	const params = "(ptr %at, i64 %index, i64 %length, i32 %kernel)"
	return Replacement{Calls: []string{"report"}, helper: func(name string, calls []string) string {
		return fmt.Sprintf("void @%q%s cold noinline noreturn nounwind {\n  call void @%q%[2]s\n  unreachable\n}\ndeclare void @%[3]q%[2]s\n", name, params, calls[0])
	}}
}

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
