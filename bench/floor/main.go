//go:build linux

// Floor loads the library named by its argument and exits. With libLLVM, that is
// the least that any linker built on it can do.
package main

import (
	"log"
	"os"

	"github.com/ebitengine/purego"
)

func main() {
	for _, library := range os.Args[1:] {
		if _, err := purego.Dlopen(library, purego.RTLD_LAZY); err != nil {
			log.Fatal(err)
		}
	}
}
