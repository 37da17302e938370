package llvm

import (
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// glibc gives each thread a heap, and huge pages there save most of LLVM's faults. If the environment
// asked for them from the start, as it does of ptxas, the kernel would clear one for each of Go's own
// threads as well. That is 3% of a small link.
const (
	hugePage = 2 << 20
	// mostFromHeap is the largest block that malloc can be told not to map apart.
	mostFromHeap = 32 << 20
)

// The options of mallopt, from malloc.h.
const (
	trimThreshold = -1
	topPad        = -2
	mmapThreshold = -3
)

func libc(name string) function {
	address, _ := purego.Dlsym(purego.RTLD_DEFAULT, name) // 0 if it has none
	return function(address)
}

// tuneMalloc reports whether the C library has taken an option.
func tuneMalloc(option int, value uintptr) bool {
	mallopt := libc("mallopt")
	return mallopt != 0 && int32(mallopt.call(uintptr(option), value)) != 0
}

var keepsRoom = sync.OnceValue(func() bool {
	return tuneMalloc(mmapThreshold, mostFromHeap) && tuneMalloc(trimThreshold, 2*mostFromHeap)
})

// growHeap gives this thread's heap room for most jobs, in huge pages.
func growHeap() {
	if !keepsRoom() {
		return
	}
	const size = mostFromHeap - hugePage
	malloc := libc("malloc")
	room := malloc.call(size)
	if room == 0 {
		return
	}
	next := (room + hugePage) &^ (hugePage - 1)
	_ = unix.Madvise(cBytes(next, size-hugePage), unix.MADV_HUGEPAGE) // without them it is only slower
	libc("free").call(room)
	// The heap's present page has been touched, and so cannot be huge. This block takes up the rest of it, and is never used.
	malloc.call(next - room)
}

// padHeaps has every heap grow in large steps from now on, which glibc makes of huge pages.
var padHeaps = sync.OnceFunc(func() { tuneMalloc(topPad, mostFromHeap) })
