package main

import (
	"context"
	"log"
	"os"

	"github.com/ptxlink/ptxlink/link"
)

func main() {
	options := link.Options{Inputs: []link.Input{{Path: os.Args[1]}}, Output: os.Args[2]}
	if _, err := link.Run(context.Background(), options); err != nil {
		log.Fatal(err)
	}
}
