//go:build !linux && !darwin

package llvm

import "errors"

// Elsewhere, rustc has LLVM linked in and ships no library to load.
const canLoadLibraries = false

func spawn(_, _ []string) (*child, error) { return nil, errors.ErrUnsupported }

func (*child) wait() string { return "" }
