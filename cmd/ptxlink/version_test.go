package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	root := newRootCommand()
	addBuiltinExamples(root)
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		args := strings.Fields(commands[0].CommandPath() + " --help")[1:]
		var out strings.Builder
		if code := run(t.Context(), args, &out, &out); code != 0 || !strings.Contains(out.String(), "Examples:") {
			t.Errorf("ptxlink %v exits with %d:\n%s", args, code, &out)
		}
	}
}
