package llvm

// These do nothing, since only glibc takes such advice.
func growHeap() {}
func padHeaps() {}
