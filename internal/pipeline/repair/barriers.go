package repair

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

func unalignBarrier(word string) func(*statement) {
	if word != "bar.sync" {
		return nil
	}
	return renameTo("barrier.sync")
}

// oneBarrier is weak, so that all parts share it. Its yield keeps ptxas from inlining it.
const oneBarrier = "\n.weak .func __ptxlink_barrier()\n{\n" + yield + "\tbarrier.sync.aligned 0;\n\tret;\n}\n"

var (
	// barrierOrAssembly matches the second only so that a barrier inside it is passed over.
	barrierOrAssembly = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)// begin inline asm.*?// end inline asm|\bbar\.sync\s+0;`)
	})
	// afterCall captures the first word that runs after a call.
	afterCall = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\} // callseq \d+\n(?:\s*(?://|\.loc|\$L).*\n)*\s*([^\s;]*)`)
	})
)

// callsAndGoesOn reports whether a function has a call that returns, as a panic does not.
func callsAndGoesOn(body []byte) bool {
	return slices.ContainsFunc(afterCall().FindAllSubmatch(body, -1), func(match [][]byte) bool {
		return string(match[1]) != "trap" && string(match[1]) != "exit"
	})
}

// shareBarrier has a block's barriers call one copy, except in a kernel that runs no other function.
func shareBarrier(text []byte) []byte {
	const header = ".address_size 64\n"
	if !bytes.Contains(text, []byte("bar.sync")) {
		return text
	}
	shared := false
	text = rewriteBodies(text, func(body []byte, isKernel bool) []byte {
		if !bytes.Contains(body, []byte("bar.sync")) || isKernel && !callsAndGoesOn(body) {
			return nil
		}
		return barrierOrAssembly().ReplaceAllFunc(body, func(match []byte) []byte {
			if match[0] == '/' {
				return match
			}
			shared = true
			return []byte("call.uni __ptxlink_barrier, ();")
		})
	})
	if !shared {
		return text
	}
	return bytes.Replace(text, []byte(header), []byte(header+oneBarrier), 1)
}
