package plan

import "github.com/ptxlink/ptxlink/internal/pipeline/resolve"

// A Part is a share of the program that LLVM compiles on its own.
type Part struct {
	Definitions []*resolve.Definition
	Roles       map[*resolve.Definition]Role
	Treatment   Treatment
	Weight      int
}

// A Role is how a definition appears in a part. Each is private or exported in exactly one.
type Role uint8

const (
	Declared Role = iota
	Private       // no other part sees it
	Exported      // other parts or the outside do
	Copied        // it is another part's, and is here to be inlined or folded
)

func (t *Part) add(defs ...*resolve.Definition) {
	if t.Roles == nil {
		t.Roles = map[*resolve.Definition]Role{}
	}
	for _, d := range defs {
		if t.Roles[d] == Declared {
			t.Definitions, t.Roles[d] = append(t.Definitions, d), Private
		}
	}
}

func (t *Part) First() string {
	if len(t.Definitions) == 0 {
		return "nothing"
	}
	return t.Definitions[0].String()
}

// Names returns the names of the definitions in a role.
func (t *Part) Names(r Role) (names []string) {
	for _, d := range t.Definitions {
		if t.Roles[d] == r {
			names = append(names, d.Output)
		}
	}
	return names
}
