package main

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// prepareHeap has the start of the heap made of huge pages, where the system gives
// those only on request. Otherwise a tenth of a large link goes in page faults.
//
// Go cannot be asked to make that request, but it keeps a block that it has freed,
// and the kernel keeps the advice. Pages that are never touched take no memory.
func prepareHeap() {
	usual := debug.SetGCPercent(-1)
	go func() {
		_ = unix.Madvise(make([]byte, uncollected), unix.MADV_HUGEPAGE) // without them it is only slower
		runtime.GC()
		delayCollection(usual)
	}()
}
