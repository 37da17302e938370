package link_test

import (
	"bytes"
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

// A program that makes code as it runs can link it without writing a file.
func ExampleBytes() {
	const square = `
.version 7.0
.target sm_80
.address_size 64
.visible .func (.param .b32 result) square(.param .b32 x)
{
	.reg .b32 %r;
	ld.param.b32 %r, [x];
	mul.lo.u32 %r, %r, %r;
	st.param.b32 [result], %r;
	ret;
}`
	result, err := link.Run(context.Background(), link.Options{
		Inputs: []link.Input{{Path: "testdata/kernel.ptx"}, link.Bytes("the user's function", []byte(square))},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Kernels, bytes.Contains(result.Data, []byte("mul.lo.u32")))
	// Output: [squares] true
}
