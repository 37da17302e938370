//go:build !linux

package main

import "runtime/debug"

func prepareHeap() { delayCollection(debug.SetGCPercent(-1)) }
