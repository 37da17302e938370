package main

import (
	"runtime"
	"runtime/debug"
	"slices"
)

// tuneHeap puts off Go's first collection of garbage until most links are over, and then restores the usual GOGC.
func tuneHeap(args []string) {
	const (
		forMost = 64 << 20
		// rustc's debug builds are several times the size.
		forDebug = 160 << 20
	)
	size, usual := forMost, debug.SetGCPercent(-1)
	if slices.Contains(args, "-O0") && slices.Contains(args, "--debug") {
		size = forDebug
	}
	const leastHeap = 4 << 20 // Go's, when GOGC is 100
	debug.SetGCPercent(100 * (size / leastHeap))
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
