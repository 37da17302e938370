package ptxir

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
)

// A specific is an instruction that later GPUs need not have, and so is only in targets with a suffix.
type specific struct {
	name string
	// last is the latest GPU that may have it.
	last int
}

var specifics = [...]specific{{"wgmma", 90}, {"setmaxnreg", math.MaxInt}, {"tensormap", math.MaxInt}, {"tcgen05", 119}}

func specificOf(name string) (specific, bool) {
	i := slices.IndexFunc(specifics[:], func(s specific) bool { return s.name == name })
	if i < 0 {
		return specific{}, false
	}
	return specifics[i], true
}

// A Lack is a use of an instruction or a register that an architecture does not have.
type Lack struct {
	What string
	// Needs is an architecture that has it.
	Needs target.Arch
	// Site is the place in the source, if a ptx! made it.
	Site string
}

// Lacks returns what a function uses and an architecture lacks, in order.
func (s *Symbol) Lacks(arch target.Arch) (lacks []Lack) {
	if s.Needs.SM <= arch.SM && !s.Needs.Specific {
		return nil
	}
	site := ""
	for _, in := range s.Body().Statements {
		if in.Kind == Comment {
			site = siteAfter(in.Operands[0].Text, site)
		}
		if in.Kind != Instruction {
			continue
		}
		var own Summary
		own.instruction(in)
		for i := range in.Operands {
			own.operand(&in.Operands[i], 0, false)
		}
		lack := Lack{What: own.Needs.Instruction, Needs: target.Arch{SM: own.Needs.SM}, Site: site}
		has := arch.SM >= own.Needs.SM
		if only, ok := specificOf(in.Op.Name); ok {
			if lack.Needs.Suffix = 'a'; has && arch.SM <= only.last {
				lack.Needs.SM = arch.SM
			}
			has = has && arch.SM <= only.last && arch.Suffix != 0
		}
		if !has {
			lacks = append(lacks, lack)
		}
	}
	return lacks
}

// SiteComment is the comment that says where in the source the assembly after it was written.
func SiteComment(site string) string { return sitePrefix + site }

const sitePrefix = "// ptx! at "

// siteAfter returns the site that holds after a comment.
func siteAfter(comment, before string) string {
	comment = strings.TrimSpace(comment)
	if site, ok := strings.CutPrefix(comment, sitePrefix); ok {
		return site
	} else if comment == endAssembly {
		return ""
	}
	return before
}

// SiteOfLine returns the place in the source of the ptx! that made a line of PTX, from 1, or "".
func SiteOfLine(text []byte, number int) (site string) {
	for line := range strings.Lines(string(text)) {
		if number--; number <= 0 {
			break
		}
		site = siteAfter(line, site)
	}
	return site
}

// otherInstructions are those that PTX has, and of which the table has nothing to say.
var otherInstructions = strings.Fields(`brkpt istypep pmevent prefetchu suld suq sured sust tex tld4 txq
	vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4
	vset vset2 vset4 vshl vshr vsub vsub2 vsub4`)

// InstructionNames returns those of all the instructions that this package has heard of.
func InstructionNames() []string {
	names := slices.Clone(otherInstructions)
	for _, row := range instructions {
		names = append(names, row.name)
	}
	return names
}

// ReadAssembly parses some statements, and returns the names of their instructions. A [*SyntaxError] counts lines from their first.
func ReadAssembly(text string) (names []string, err error) {
	_, err = Transform(fmt.Appendf(nil, ".version 6.0 .target sm_70 .func f() { %s\n}", text), func(_ *Module, f *Symbol) error {
		for _, in := range f.Body().Statements {
			if in.Kind == Instruction {
				names = append(names, in.Op.Name)
			}
		}
		return nil
	})
	return names, err
}
