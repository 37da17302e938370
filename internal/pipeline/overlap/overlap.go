// Package overlap lets a thread have several loads in flight. A GPU hides the
// latency of memory only if it does, but ptxas moves no load above a branch, and
// Rust has a branch before each one: a bounds check, or the end of an iterator.
//
// So the tests of several such branches are made first, on spare registers. If
// none would be taken, the code runs with no branches. Otherwise it runs as it was
// written. Either way each thread does the same things in the same order.
//
// It works on the PTX that LLVM prints, which has a statement on each line.
package overlap

import "bytes"

// Module rewrites the functions of a module.
func Module(text []byte) []byte {
	var out []byte
	copied := 0
	for at := 0; ; {
		open := bytes.Index(text[at:], []byte("\n{\n"))
		if open < 0 {
			break
		}
		start := at + open + len("\n{\n")
		size := bytes.Index(text[start:], []byte("\n}\n")) + 1
		if size == 0 {
			break
		}
		head, body := text[at:start], text[start:start+size]
		if rewritten := rewrite(body, bytes.LastIndex(head, []byte(".entry ")) > bytes.LastIndex(head, []byte(".func "))); rewritten != nil {
			out, copied = append(append(out, text[copied:start]...), rewritten...), start+size
		}
		at = start + size
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// rewrite returns a function's new body, or nil. Outside a kernel, a generic
// address is mostly one on the stack, where there is no latency to hide.
func rewrite(body []byte, isKernel bool) []byte {
	if !bytes.Contains(body, []byte(" bra ")) || !isKernel && !bytes.Contains(body, []byte("\tld.global.")) {
		return nil
	}
	f := parse(string(body), isKernel)
	if f == nil {
		return nil
	}
	unrolled := f.unrollLoops()
	if hoisted := f.hoistChecks(); !unrolled && !hoisted {
		return nil
	}
	return f.print()
}
