package main

import (
	"runtime"
	"runtime/debug"
)

// uncollected is how large the heap grows before Go collects garbage as usual. Most links are over by then.
const uncollected = 96 << 20

// delayCollection puts off the next collection until then, and afterwards restores the usual GOGC.
func delayCollection(usual int) {
	const leastHeap = 4 << 20 // Go's, when GOGC is 100
	debug.SetGCPercent(100 * uncollected / leastHeap)
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
