package main

import (
	"strings"
)

// addToolArgs splits the value of -Xptxas and its kin as nvcc does.
func addToolArgs(args *[]string) func(string) error {
	return func(value string) error {
		*args = append(*args, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \t\"", r) })...)
		return nil
	}
}
