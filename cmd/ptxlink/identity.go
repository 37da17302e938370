package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/identity"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// printIdentity is --print-identity. It is a flag of the link, and no command, so
// that it passes through a script that adds flags, and heeds them.
func printIdentity(c *cobra.Command, flags *linkFlags) error {
	request := identity.Request{CUDAPath: flags.CUDAPath, LLVM: llvm.Search{Override: flags.LLVM}, Native: slices.Contains(flags.Archs, "native")}
	for _, in := range flags.Inputs {
		request.LLVM.Inputs = append(request.LLVM.Inputs, in.Path)
	}
	report, err := identity.Describe(c.Context(), request)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(c.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
