//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// watchMemory follows a process and its descendants. The function it returns
// ends the watch, and gives the largest sum of their peak resident sizes at any
// moment. Pages that two of them share count twice.
//
// wait4 would not do: it gives the largest one process, and only of those that
// were waited for.
func watchMemory(pid int) (stop func() int64) {
	done, answer := make(chan struct{}), make(chan int64)
	go func() {
		tree := map[string]bool{strconv.Itoa(pid): true}
		var peak int64
		for start := time.Now(); ; {
			peak = max(peak, sampleTree(tree))
			select {
			case <-done:
				answer <- max(peak, sampleTree(tree))
				return
			case <-time.After(min(time.Since(start)/100, 20*time.Millisecond)):
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-answer
	}
}

// sampleTree adds new children to tree, drops the dead, and sums the rest.
func sampleTree(tree map[string]bool) int64 {
	var sum int64
	for pid := range tree {
		status, err := os.ReadFile("/proc/" + pid + "/status")
		if err != nil {
			delete(tree, pid)
			continue
		}
		var kilobytes int64
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(rest, &kilobytes) // a zombie has no such line
		sum += kilobytes << 10

		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				tree[child] = true
			}
		}
	}
	return sum
}
