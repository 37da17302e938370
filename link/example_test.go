package link_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ptxlink/ptxlink/link"
)

func ExampleRun() {
	result, err := link.Run(context.Background(), link.Options{
		Inputs: []link.Input{{Path: "testdata/kernel.ptx"}, {Path: "testdata/square.ptx"}},
		Archs:  []string{"sm_90"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Kernels)
	// Output: [squares]
}
