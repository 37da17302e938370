//go:build !linux && !darwin

package llvm

// Elsewhere, rustc has LLVM linked in and ships no library to load.
const canLoadLibraries = false
