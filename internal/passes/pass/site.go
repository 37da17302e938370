package pass

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Site is a definition of LLVM IR that passes are changing. Package llvmir keeps their
// edits beside it, and makes them as it writes a module out, so both engines get the same input.
type Site struct {
	*llvmir.Definition
	*Context
	Facts
	Outcome
}

// A Context is what the sites of one stage share. It is not safe for concurrent use.
type Context struct {
	Target Target
	Layout llvmir.Layout
	// Irregular remembers which types LLVM may misprint.
	Irregular map[*llvmir.Type]bool
}

// Facts are what the rest of the link knows about a definition.
type Facts struct {
	Kernel bool
	// Marker is what its section asks for, or nil.
	Marker *marker.Marker
	// Floats are the controls that apply to it, if Controlled is set.
	Floats     target.Floats
	Controlled bool
	Libdevice  bool
	// Panics reports whether a call of a global, which does not return, can only
	// end in a panic handler that ignores the message. It may be nil.
	Panics func(global int) (Panic, bool)
	// Bound holds the globals that are not what the module takes them for.
	Bound map[int]resolve.Bound
}

// A Panic says what the handler needs of a call that can only end there.
type Panic struct {
	// Location is the argument that holds it, or NoLocation.
	Location int
	// Reports is set if the handler ends in a function that is marked as its report.
	Reports bool
	// Bounds is set if the first two arguments are an index and the length that it is not within.
	Bounds bool
}

// An Outcome is what passes ask of the rest of the link.
type Outcome struct {
	// PTX is the least version that LLVM must compile for.
	PTX target.PTX
	// Refusal, if set, says why the definition cannot be compiled, and Help what to do.
	Refusal, Help string
	// Locations holds, for each call that became one of helper.PanicAt or PanicSite, the function's own parameter that it passes on, or NoLocation.
	Locations []int

	// The rest is for the stage Reading.

	// Mistakes and Doubts are errors and warnings, if the definition turns out to be live.
	Mistakes, Doubts []*diag.Error
	// Expanded and AsksArch are those of a [resolve.Definition].
	Expanded, AsksArch bool
}

// NoLocation stands for the argument that holds a panic's location, where none matters or none does.
const NoLocation = -1

// Variants of a global that a pass may need. The link supplies them.
const (
	// Body is a copy of a kernel that is an ordinary function.
	Body = "body"
	// Forward is a declaration of a variable that LLVM takes for another.
	Forward = "forward"
)

// Global returns the definition's entry in its module.
func (s *Site) Global() *llvmir.Global { return &s.Module().Globals[s.Index()] }

// Type returns the definition's.
func (s *Site) Type() *llvmir.Type { return s.Module().TypeOf(s.Index()) }

// IsShared reports whether one of the module's globals is in shared memory.
func (s *Site) IsShared(global int) bool {
	return s.Module().Globals[global].Space() == llvmir.SharedMemory || s.Bound[global].Shared
}

// RefuseLLVM says that something needs a later LLVM.
func (s *Site) RefuseLLVM(whatNeeds string, least int) {
	s.Refusal = fmt.Sprintf("%s LLVM %d, and this link uses LLVM %d", whatNeeds, least, s.Target.LLVM)
	s.Help = "upgrade Rust, or name a newer LLVM with --llvm"
}

// IsUsualWidth reports whether PTX has integers of so many bits, or pairs of them.
func IsUsualWidth(bits uint64) bool { return bits >= 8 && bits&(bits-1) == 0 }

// A Graph is the live definitions of a program.
type Graph struct {
	*resolve.Editor
	// Diverted reads a function again, as it would be if its panics went straight to the handler.
	// It is nil unless they could, and a debug build has kept them as they are.
	Diverted func(*resolve.Definition) (*llvmir.Definition, error)
}

// Image returns a variable's first value, or nil after a refusal.
func (s *Site) Image() *llvmir.Image {
	image, err := s.Module().Image(s.Index(), s.Layout)
	if err != nil {
		s.Refusal, s.Help = err.Error(), "set it from a kernel, or from the host"
		return nil
	}
	for _, p := range image.Pieces {
		if p.Bytes != nil {
			continue
		}
		switch g := &s.Module().Globals[p.Global]; {
		case s.IsShared(p.Global):
			s.Refusal = "its first value holds an address in shared memory, which PTX cannot express"
			s.Help = "work that address out in a function; if clang made this table from a switch, compile with -fno-jump-tables"
		case g.Kind == llvmir.Function && p.Offset != 0:
			s.Refusal, s.Help = "its first value holds an address within a function, which PTX cannot express", "add the offset where it is used"
		}
	}
	return image
}

// Question returns what a call asks LLVM about the target, or "".
func (s *Site) Question(in llvmir.Inst) string {
	if !resolve.Reflects(in.CalleeName()) || len(in.Args()) != 1 {
		return ""
	}
	if address, ok := s.AddressOf(in.Args()[0]); ok && address.Global >= 0 {
		if text, err := s.Module().Image(address.Global, s.Layout); err == nil && len(text.Pieces) == 1 {
			return string(text.Pieces[0].Bytes)
		}
	}
	return ""
}
