package tool

import (
	"os"
	"strings"
)

// CompilerEnviron returns this process's environment with glibc's allocator suited
// to a compiler, which makes many small objects in a short life: huge pages save
// faults, and larger caches save merging free chunks. The user's own settings come
// last, and so win.
func CompilerEnviron() []string {
	const (
		name = "GLIBC_TUNABLES"
		ours = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=2000:glibc.malloc.top_pad=33554432"
	)
	// Of two values for one name, os/exec takes the last.
	return append(os.Environ(), name+"="+strings.TrimSuffix(ours+":"+os.Getenv(name), ":"))
}
