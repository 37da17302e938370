package rustc

import "strings"

// TypesVariable has the wrapper ask for full debug information, from which a C++ header is written.
const TypesVariable = "PTXLINK_DESCRIBE_TYPES"

// flagsForTypes keeps that information out of the GPU's code, unless the command asked for some itself.
func flagsForTypes(args []string) []string {
	level := "0"
	for _, arg := range args {
		if given, ok := strings.CutPrefix(strings.TrimPrefix(arg, "-C"), "debuginfo="); ok {
			level = given
		}
	}
	if level == "0" || level == "none" {
		return []string{"-Cdebuginfo=2", "-Clink-arg=--debug=false"}
	}
	return []string{"-Cdebuginfo=2"}
}
