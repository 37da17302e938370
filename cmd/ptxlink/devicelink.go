package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/link"
)

func (f *linkFlags) sayIgnored(w io.Writer) {
	if f.Verbose && len(f.nvcc.ignored) > 0 {
		_, _ = fmt.Fprintln(w, "ptxlink: ignoring flags that are not for a device link:", text.Printable(strings.Join(f.nvcc.ignored, " ")))
	}
}

// checkPrintLinkFlags makes sure of a device link, which needs no output if
// only its flags are wanted.
func (f *linkFlags) checkPrintLinkFlags() error {
	if f.Emit == "" && f.Output == "" && !f.Relocatable {
		f.Emit = link.StaticLib // which takes objects of any kind
	} else if f.Emit == "" && filepath.Ext(f.Output) != ".a" {
		f.Emit = link.Object
	}
	switch {
	case f.Output == "-":
		return &link.Error{Message: "--print-link-flags and -o - both write to standard output", Help: "name a file with -o", Usage: true}
	case f.Emit != "" && f.Emit != link.Object && f.Emit != link.StaticLib:
		return &link.Error{Message: "--print-link-flags is for output that a host linker takes", Help: "use --emit object or staticlib", Usage: true}
	}
	return nil
}

// printLinkFlags prints one line, quoted for a shell only where it must be.
func printLinkFlags(w io.Writer, flags []string) error {
	words := make([]string, len(flags))
	for i, flag := range flags {
		words[i] = tool.Quote(flag)
	}
	_, err := fmt.Fprintln(w, strings.Join(words, " "))
	return err
}
