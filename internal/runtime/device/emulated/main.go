// Command emulated writes the host's side of ptxlink-device's cooperative groups to a file.
package main

import (
	"log"
	"os"

	"github.com/ptxlink/ptxlink/wrappers"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: emulated FILE")
	}
	if err := os.WriteFile(os.Args[1], wrappers.EmulatedRust(), 0o666); err != nil {
		log.Fatal(err)
	}
}
