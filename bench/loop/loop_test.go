package main

import (
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// The edits quote the kernels of testdata/compute, which change for reasons of their own.
func TestEveryEditFindsItsPlace(t *testing.T) {
	for _, l := range []language{rust, cuda} {
		files, err := l.sources(testenv.Root(t))
		testenv.Check(t, err)
		source := files[l.file]
		for _, kind := range kinds {
			for _, e := range kind.edits {
				if source, err = map[language]change{rust: e.rust, cuda: e.cuda}[l].apply(source); err != nil {
					t.Fatalf("%s: %s: %v", l.name, kind.name, err)
				}
			}
		}
	}
}
