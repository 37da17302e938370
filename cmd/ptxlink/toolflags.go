package main

import (
	"slices"
	"strings"
)

// addToolArgs splits the value of -Xptxas or -Xnvlink as nvcc does.
func addToolArgs(args *[]string) func(string) error {
	return func(value string) error {
		*args = append(*args, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \t\"", r) })...)
		return nil
	}
}

// withLongToolFlags gives -Xptxas and -Xnvlink the second dash that pflag needs.
func withLongToolFlags(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg, "="); name == "-Xptxas" || name == "-Xnvlink" {
			args[i] = "-" + arg
		}
	}
	return args
}
