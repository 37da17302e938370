package fatbin_test

import (
	"fmt"
	"log"
	"os"

	"github.com/ptxlink/ptxlink/fatbin"
)

// List the kernels in a fatbin. A host object, library or program would do as well.
func Example() {
	data, err := os.ReadFile("testdata/fill.fatbin")
	if err != nil {
		log.Fatal(err)
	}
	fatbins, err := fatbin.Find(data)
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range fatbins[0].Entries {
		fmt.Println(entry.Kind, entry.Arch, entry.Compression)
		if entry.Kind != fatbin.Cubin {
			continue
		}
		cubin, err := entry.Unpack(1 << 20)
		if err != nil {
			log.Fatal(err)
		}
		module, err := fatbin.ParseCubin(cubin)
		if err != nil {
			log.Fatal(err)
		}
		for _, s := range module.Symbols {
			fmt.Println(" ", s.Kind, s.Name, s.Params)
		}
	}
	// Output:
	// cubin sm_90 zstd
	//   kernel fill [{0 8} {8 4}]
	// PTX sm_90 zstd
}
