package tool

import (
	"os"
	"slices"
	"strings"
)

// CompilerEnviron returns this process's environment with glibc's allocator suited
// to a compiler, which makes many small objects in a short life: huge pages save
// faults, and larger caches save merging free chunks. The user's own settings come
// last, and so win.
func CompilerEnviron() []string {
	const name = "GLIBC_TUNABLES"
	const settings = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:glibc.malloc.tcache_count=2000"
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, name+"=") })
	return append(env, name+"="+strings.TrimSuffix(settings+":"+os.Getenv(name), ":"))
}
