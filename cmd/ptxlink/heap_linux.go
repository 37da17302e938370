package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// useHugePages has the next part of the heap made of huge pages, where the system gives
// those only on request. Otherwise a tenth of a large link goes in page faults.
//
// Go cannot be asked to make that request, but it reuses a block that it has freed,
// and the kernel keeps the advice. Pages that are never touched take no memory.
func useHugePages(size int) {
	// With two, GC spins for milliseconds while the other waits for a core that LLVM's process has.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // without them it is only slower
	runtime.GC()
}
