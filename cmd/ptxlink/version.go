package main

import (
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by scripts/dist.
var version string

// addVersion gives root its --version. It is a plain flag, with no -v for short,
// since that is link's --verbose.
func addVersion(root *cobra.Command) {
	root.Flags().Bool("version", false, "print the version")
	root.Version = version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = strings.Trim(info.Main.Version, "()") // what go install or git recorded
	}
	if root.Version == "" {
		root.Version = "devel"
	}
}

// addBuiltinExamples gives cobra's own commands an example each, like ours.
func addBuiltinExamples(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, c := range root.Commands() {
		switch c.Name() {
		case "help":
			c.Example = "  ptxlink help inspect"
		case "completion":
			c.Example = "  source <(ptxlink completion bash)"
			for _, shell := range c.Commands() {
				shell.Example = "  ptxlink completion " + shell.Name() + " > ptxlink." + shell.Name()
			}
		}
	}
}
