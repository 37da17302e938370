package plan

import "github.com/ptxlink/ptxlink/internal/pipeline/resolve"

// A Unit is a share of the program that LLVM compiles on its own.
type Unit struct {
	Definitions []*resolve.Definition
	Roles       map[*resolve.Definition]Role
	OptLevel    OptLevel
	Weight      int
	// KeptCalls holds, for a definition, the callees that LLVM must not inline into it, though it may see them.
	KeptCalls map[*resolve.Definition][]*resolve.Definition
	// HasAssembly is set for the one unit that has the program's module-level assembly.
	HasAssembly bool

	hasLongChain bool
}

// A Role is how a definition appears in a unit. Each is private or exported in exactly one.
type Role uint8

// The roles. A definition that a unit does not list is Declared there.
const (
	Declared Role = iota
	Private       // no other unit sees it
	Exported      // other units or the outside do
	Copied        // it is another unit's, and is here to be inlined or folded
)

func (p *Unit) add(defs ...*resolve.Definition) {
	if p.Roles == nil {
		p.Roles = map[*resolve.Definition]Role{}
	}
	for _, d := range defs {
		if p.Roles[d] == Declared {
			p.Definitions, p.Roles[d] = append(p.Definitions, d), Private
		}
	}
}

// First names the first definition, by which a log tells units apart.
func (p *Unit) First() string {
	if len(p.Definitions) == 0 {
		return "nothing"
	}
	return p.Definitions[0].String()
}

// Name is that of the first definition in the output, which is in no other unit but as a copy.
func (p *Unit) Name() string {
	if len(p.Definitions) == 0 {
		return ""
	}
	return p.Definitions[0].Output
}
