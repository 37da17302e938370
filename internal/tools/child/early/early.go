// Package early starts LLVM's worker when it is imported, if the command line is one of rustc's.
//
// That is a millisecond before main runs, since Go has most other packages yet to initialise.
// Importing strings, here or in child, would put this after them.
// The worker is then ready about when the inputs have shown which LLVM they need.
package early

import (
	"os"
	"slices"

	"github.com/ptxlink/ptxlink/internal/tools/child"
)

func init() {
	if isFromRustc(os.Args) {
		child.Prestart()
	}
}

// isFromRustc reports whether a command line looks like one of rustc's, whose link is sure to need LLVM.
func isFromRustc(args []string) bool {
	const suffix = ".rlib"
	isRlib := func(arg string) bool { return arg[max(0, len(arg)-len(suffix)):] == suffix }
	return slices.Contains(args, "--target") && slices.ContainsFunc(args, isRlib)
}
