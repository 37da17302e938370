package main

import (
	"slices"
	"strings"
)

// An nvccItem is an input, or a flag with its value, as it was written.
type nvccItem struct {
	role  nvccFlagRole
	name  string // the flag's first spelling in nvccFlags, or "" if nvcc does not know it
	value string
	words []string
	// isInput is set for a file, and isOurs for a flag that only ptxlink knows.
	isInput, isOurs bool
	// inner are those in an options file, or the further flags that share its argument.
	inner nvccItems
}

type nvccItems []nvccItem

// all returns the items in order, each followed by its inner ones.
func (items nvccItems) all() (flat nvccItems) {
	for _, item := range items {
		flat = append(append(flat, item), item.inner.all()...)
	}
	return flat
}

// last returns the value of the last of the flags that have one of the names.
func (items nvccItems) last(names ...string) (value string, found bool) {
	for _, item := range slices.Backward(items.all()) {
		if slices.Contains(names, item.name) {
			return strings.Trim(item.value, `"'`), true
		}
	}
	return "", false
}

func (items nvccItems) has(names ...string) bool {
	_, found := items.last(names...)
	return found
}

func (items nvccItems) inputs() (paths []string) {
	for _, item := range items.all() {
		if item.isInput {
			paths = append(paths, item.words[0])
		}
	}
	return paths
}

// rewrite returns a command line in which each item is what edit makes of it.
// An options file is still named, unless something in it has changed.
func (items nvccItems) rewrite(edit func(nvccItem) []string) (args []string) {
	for _, item := range items {
		if item.role != nvccOptionsFile {
			args = append(args, edit(item)...)
		} else if inner := item.inner.rewrite(edit); slices.Equal(inner, item.inner.rewrite(asWritten)) {
			args = append(args, item.words...)
		} else {
			args = append(args, inner...)
		}
	}
	return args
}

func asWritten(item nvccItem) []string { return item.words }

// forNVCC is an edit that drops ptxlink's own flags.
func forNVCC(item nvccItem) []string {
	if item.isOurs {
		return nil
	}
	return item.words
}
