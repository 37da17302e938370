package plan

import "github.com/ptxlink/ptxlink/internal/pipeline/resolve"

// A Part is a share of the program that LLVM compiles on its own.
type Part struct {
	Definitions []*resolve.Definition
	Roles       map[*resolve.Definition]Role
	Treatment   Treatment
	Weight      int
	// HasAssembly is set for the one part that has the program's module-level assembly.
	HasAssembly bool
}

// A Role is how a definition appears in a part. Each is private or exported in exactly one.
type Role uint8

// The roles. A definition that a part does not list is Declared there.
const (
	Declared Role = iota
	Private       // no other part sees it
	Exported      // other parts or the outside do
	Copied        // it is another part's, and is here to be inlined or folded
)

func (p *Part) add(defs ...*resolve.Definition) {
	if p.Roles == nil {
		p.Roles = map[*resolve.Definition]Role{}
	}
	for _, d := range defs {
		if p.Roles[d] == Declared {
			p.Definitions, p.Roles[d] = append(p.Definitions, d), Private
		}
	}
}

// First names the first definition, by which a log tells parts apart.
func (p *Part) First() string {
	if len(p.Definitions) == 0 {
		return "nothing"
	}
	return p.Definitions[0].String()
}

// Name is that of the first definition in the output, which is in no other part but as a copy.
func (p *Part) Name() string {
	if len(p.Definitions) == 0 {
		return ""
	}
	return p.Definitions[0].Output
}
