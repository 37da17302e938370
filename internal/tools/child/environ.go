package child

import (
	"os"
	"slices"
)

// CompilerEnviron returns this process's environment with glibc's allocator suited
// to a compiler, which makes many small objects in a short life: huge pages save
// faults, and larger caches save merging free chunks. The user's own settings come
// last, and so win.
func CompilerEnviron() []string { return withAllocator(":glibc.malloc.top_pad=33554432") }

// withAllocator is CompilerEnviron with other settings in place of the step by which heaps grow.
func withAllocator(more string) []string {
	const name = "GLIBC_TUNABLES"
	settings := "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=2000" + more
	users := os.Getenv(name)
	if users != "" {
		settings += ":" + users
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return v == name+"="+users })
	return append(env, name+"="+settings)
}

// QuietCrashes returns the variables that stop a crashing LLVM from spending seconds on a trace that nobody sees.
func QuietCrashes() []string {
	return []string{"LLVM_DISABLE_SYMBOLIZATION=1", "LLVM_DISABLE_CRASH_REPORT=1"}
}
