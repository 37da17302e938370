package main

import (
	"context"
	"fmt"
	"os"

	"github.com/ptxlink/ptxlink/internal/tools/rustc"
	"github.com/ptxlink/ptxlink/link"
)

// wrapRustc runs "ptxlink rustc ARG...", which is also how cargo calls its RUSTC_WRAPPER.
func wrapRustc(command []string) int {
	code, err := rustc.Become(context.Background(), command)
	if err != nil {
		return report(os.Stderr, &link.Error{Message: fmt.Sprintf("cannot run %s: %v", command[0], err), Help: "install Rust, or give rustc's path"})
	}
	return code
}
