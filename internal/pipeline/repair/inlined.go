package repair

import (
	"bytes"
)

// AfterInlining returns a whole program with the repairs for ptxas's calls in each function that
// is left, whichever compiler made it, and without those of the functions that were inlined.
func AfterInlining(text []byte, sm int) []byte {
	var kept []byte
	for line := range bytes.Lines(text) {
		// The inliner adds to the names of what it copies.
		if !bytes.Contains(line, []byte(".reg .pred %never$")) {
			kept = append(kept, line...)
		}
	}
	return rewriteBodies(dropNoReturn(kept), func(body []byte, isKernel bool) []byte {
		if !bytes.Contains(body, []byte("@%never mov")) {
			if hidden := hideResult(body, isKernel); hidden != nil {
				body = hidden
			}
		}
		if sm >= 70 && !isKernel && !bytes.Contains(body, []byte(yield)) {
			return addYield(body, isKernel)
		}
		return body
	})
}
