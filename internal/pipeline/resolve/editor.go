package resolve

import (
	"context"
	"iter"
	"maps"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Passes are what a link does to a program while it is resolved. Package passes implements them.
type Passes interface {
	// NewReader returns a function, for one goroutine, that edits a definition before its uses are followed.
	NewReader() func(Place, *llvmir.Definition)
	// ReadsInOrder reports whether those edits depend on the order in which definitions are read.
	ReadsInOrder() bool
	// Replace returns what stands in for an intrinsic or for a need of a pass's, if anything does.
	// If the place has a module, it is that of the one function which the replacement calls.
	Replace(name string) (_ helper.Replacement, callee Place, ok bool)
	// Resolved may change the graph, once all that the roots reach is in it.
	Resolved() error
}

// An Editor is a Graph that is still being built, as passes see it.
type Editor struct {
	*Graph
	// Floats are the link's own controls.
	Floats target.Floats
	Log    *diag.Log

	ctx      context.Context
	resolver *resolver
}

// Winners yields the definition that each external name stands for, in no order.
func (e *Editor) Winners() iter.Seq2[string, Place] { return maps.All(e.table.winners) }

// WinnerOf returns the definition that a symbol stands for, whether or not that is live. It may have no module.
func (e *Editor) WinnerOf(at Place) Place { return e.table.winner(at) }

// Code returns that of a definition of bitcode, or nil.
func (e *Editor) Code(d *Definition) *llvmir.Definition { return d.code }

// Stub leaves a function its name, and no more.
func (e *Editor) Stub(d *Definition) { d.code, d.Uses, d.Calls, d.Bound = d.code.Stub(), nil, nil, nil }

// Clone adds a copy of a definition, which only its user reaches.
func (e *Editor) Clone(d, user *Definition) *Definition {
	clone := new(*d)
	clone.Parent, clone.Bound, clone.Root, clone.UsedByName = user, maps.Clone(d.Bound), false, false
	e.Live = append(e.Live, clone)
	return clone
}

// AddHelper makes one live. What it uses is not until Follow is called.
func (e *Editor) AddHelper(name string, stand helper.Replacement, user *Definition) *Definition {
	return e.resolver.reachHelper(name, stand, user)
}

// Follow reaches all that new definitions use.
func (e *Editor) Follow() error { return e.resolver.follow(e.ctx) }

// DropUnreached removes the definitions that have lost all their users.
func (e *Editor) DropUnreached() { e.resolver.dropUnreached() }
