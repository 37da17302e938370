package ar_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/ptxlink/ptxlink/ar"
)

// Find the member that defines a symbol, without reading the others.
func Example() {
	var library bytes.Buffer
	err := ar.Write(&library, []ar.File{
		{Name: "sqrt.o", Data: []byte("..."), Symbols: []string{"sqrt", "cbrt"}},
		{Name: "trigonometry_tables.o", Data: []byte("....."), Symbols: []string{"sin"}},
	})
	if err != nil {
		log.Fatal(err)
	}

	archive, err := ar.Parse(library.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	for name, offset := range archive.Symbols() {
		if string(name) == "sin" {
			member, err := archive.MemberAt(offset)
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(member.Name, member.Size)
		}
	}
	// Output: trigonometry_tables.o 5
}
