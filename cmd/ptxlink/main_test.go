package main

import (
	"strings"
	"testing"
)

func TestOnlyRustcsCommandLinesStartAWorkerAtOnce(t *testing.T) {
	for line, want := range map[string]bool{
		"k.o libcore.rlib --target nvptx64-nvidia-cuda": true, "inspect libcore.rlib": false, "--target x a.o lib": false, "": false,
	} {
		if got := isFromRustc(strings.Split(line, " ")); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}
