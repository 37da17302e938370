package input

import (
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// Builtins is Rust's compiler_builtins, which is in every link, has hundreds of
// members and is seldom used. It has no kernel and its definitions yield to all
// others, so a member is read only when its index shows a name that is wanted.
type Builtins struct {
	Origin
	archive *ar.Archive

	mu      sync.Mutex
	members map[int64]*Module
}

// deferBuiltins sets an archive aside if all of it is compiler_builtins, as plain
// bitcode for the GPU, in a link where it only serves others.
func (o *opener) deferBuiltins(where Origin, data []byte) bool {
	archive, err := ar.Parse(data)
	if err != nil || where.Whole || o.Builtins != nil || archive.Thin() || len(o.Inputs) == 1 {
		return false
	}
	b := &Builtins{Origin: where, archive: archive, members: map[int64]*Module{}}
	// A staticlib has the same members, after those of other crates. rustc names
	// each for its crate, which saves reading core's to find that it is not one.
	var first, last string
	for name, offset := range archive.Symbols() {
		if last = string(name); first != "" {
			continue
		}
		if member, err := archive.MemberAt(offset); err != nil || !strings.HasPrefix(member.Name, "compiler_builtins") {
			return false
		}
		first = last
	}
	for _, name := range []string{first, last} {
		if m, _ := b.Defining(name); m == nil || !m.IsBuiltins() || !isForGPU(m.Bitcode) {
			return false
		}
	}
	o.Builtins = b
	return true
}

// Defining returns the member that defines name, or nil.
func (b *Builtins) Defining(name string) (*Module, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for symbol, offset := range b.archive.Symbols() {
		if string(symbol) != name {
			continue
		}
		if m, ok := b.members[offset]; ok {
			return m, nil
		}
		member, err := b.archive.MemberAt(offset)
		if err != nil {
			return nil, diag.Damaged(b.Origin, err)
		}
		where := b.Origin
		where.Lazy, where.Member = true, member.Name
		code, err := llvmir.Parse(member.Data)
		if err != nil {
			return nil, diag.Damaged(where, err)
		}
		b.members[offset] = FromBitcode(where, code)
		return b.members[offset], nil
	}
	return nil, nil
}
