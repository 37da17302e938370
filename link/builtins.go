package link

import (
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/ir"
)

// builtins is Rust's compiler_builtins, which is in every link, has hundreds of
// members and is seldom used. It has no kernel and its definitions yield to all
// others, so a member is read only when its index shows a name that is wanted.
type builtins struct {
	origin
	archive *ar.Archive

	mu      sync.Mutex
	members map[int64]*module
}

// deferBuiltins sets an archive aside if all of it is compiler_builtins, as plain
// bitcode for the GPU, in a link where it only serves others.
func (o *opener) deferBuiltins(where origin, archive *ar.Archive) bool {
	if where.whole || o.builtins != nil || archive.Thin() || len(o.Inputs) == 1 {
		return false
	}
	b := &builtins{origin: where, archive: archive, members: map[int64]*module{}}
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
		if m, _ := b.defining(name); m == nil || !m.isBuiltins() || !isForGPU(m.bitcode) {
			return false
		}
	}
	o.builtins = b
	return true
}

// defining returns the member that defines name, or nil.
func (b *builtins) defining(name string) (*module, error) {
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
			return nil, damaged(b.origin, err)
		}
		where := b.origin
		where.lazy, where.member = true, member.Name
		code, err := ir.Parse(member.Data)
		if err != nil {
			return nil, damaged(where, err)
		}
		b.members[offset] = bitcodeModule(where, code)
		return b.members[offset], nil
	}
	return nil, nil
}

// addBuiltin puts compiler_builtins' definition of name, if it has one, in the symbol table.
func (p *program) addBuiltin(name string) error {
	if p.builtins == nil {
		return nil
	}
	m, err := p.builtins.defining(name)
	if m != nil && !slices.Contains(p.addedBuiltins, m) {
		p.addedBuiltins = append(p.addedBuiltins, m)
		p.table.add(m)
	}
	return err
}

// lookUp returns the definition that wins for an external name.
func (p *program) lookUp(name string) (at place, ok bool, err error) {
	if at, ok = p.table.winners[name]; !ok {
		err = p.addBuiltin(name)
		at, ok = p.table.winners[name]
	}
	return at, ok, err
}
