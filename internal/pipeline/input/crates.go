package input

import (
	"slices"
	"strings"
)

// CrateModulePrefix starts the module IDs of an object from ptxlink crate. In all else it is like one from nvcc -dc.
const CrateModulePrefix = "_ptxlink_rust_"

// IsFromRust reports whether h's device code was compiled from Rust crates. h may be nil.
func (h *Host) IsFromRust() bool {
	return h != nil && slices.ContainsFunc(h.Modules, func(id string) bool { return strings.HasPrefix(id, CrateModulePrefix) })
}
