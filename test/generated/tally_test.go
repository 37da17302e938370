package generated_test

import (
	"fmt"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/internal/testenv/seeded"
)

// A stage is how far a link has got.
type stage int

const (
	tried stage = iota
	linked
	assembled
	matched
	stages
)

// A tally counts the links that reach each stage, by LLVM version.
type tally [seeded.NewerLLVM + 1][stages]atomic.Int64

func (t *tally) add(l seeded.Link, s stage) { t[l.LLVM][s].Add(1) }

// String has the lines that scripts/run-gpu-tests ends with.
func (t *tally) String() string {
	text := ""
	for _, version := range []int{seeded.RustLLVM, seeded.NewerLLVM} {
		n := &t[version]
		text += fmt.Sprintf("generated links on LLVM %d: %d tried, %d linked, %d assembled, %d matched the CPU\n",
			version, n[tried].Load(), n[linked].Load(), n[assembled].Load(), n[matched].Load())
	}
	return text
}
