// Package repair mends what LLVM and ptxas cannot compile for a GPU, or compile
// wrongly. Each repair is one entry of the table in table.go, and has a test of
// its name in testdata.
//
// Bitcode is edited through package ir as it is cut, so both engines get the
// same input. PTX is edited as it comes from LLVM.
package repair

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Stage is a point in a link at which repairs are made.
type Stage uint8

// The stages, in order.
const (
	// Reading is before a function's uses are followed, so a repair may add some
	// and remove others. The version of LLVM is not yet known.
	Reading Stage = iota + 1
	// Binding is for a definition one of whose uses has a [Bound].
	Binding
	// Optimising is before the optimiser.
	Optimising
	// Compiling is after the optimiser, which would undo these repairs, and can
	// itself make what they mend.
	Compiling
	// Printing is on the PTX that LLVM has made.
	Printing
)

// A Target is what a program is compiled for, and by.
type Target struct {
	LLVM int // its major version
	SM   int
	// PTX is zero until it is settled. Until then an Outcome may ask for more.
	PTX   target.PTX
	Level target.Level
	Debug llvmir.Debug
	// IR is set if the link ends before code generation.
	IR bool
	// Flushes is set if float controls flush denormals anywhere in the program.
	Flushes bool
}

// A repair is one entry of the table. It sets the fields of one of the groups below.
type repair struct {
	name string
	// when says whether it is needed. If it is nil, it always is.
	when  func(Target) bool
	stage Stage

	on          []llvmir.Opcode
	instruction func(*site, llvmir.Inst)
	definition  func(*site)

	// intrinsic returns the function that stands in for one, if it is this repair's.
	intrinsic func(name string) (Replacement, bool)

	// source mends a module in LLVM's assembly language, which LLVM must read before anything else can.
	source func([]byte) []byte

	// cut changes how every module is cut.
	cut func(*llvmir.Cut)

	// option is for LLVM's command line.
	option string

	// module rewrites all of a part's PTX, before any statement is repaired.
	module func([]byte) []byte

	// statement returns the repair for statements of PTX that start with a word, or nil.
	statement func(word string) func(*statement)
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
	// end in a panic handler that ignores the message, and which of its arguments
	// is the location, if the handler reads that. It may be nil.
	Panics func(global int) (location int, ok bool)
	// Bound holds the globals that are not what the module takes them for.
	Bound map[int]Bound
}

// A Bound is what one of a module's globals has turned out to be.
type Bound struct {
	Kernel bool
	// Shared is set for a variable that a marker puts in shared memory.
	Shared bool
	// Table is set for a constant that has moved to shared memory, where each of its users must fill it.
	Table bool
	// Result is that of a function which is declared with another.
	Result *llvmir.Type
	// ClosesCycle is set for a variable whose initialiser leads back to its user's.
	ClosesCycle bool
}

// An Outcome is what repairs ask of the rest of the link.
type Outcome struct {
	// PTX is the least version that LLVM must compile for.
	PTX target.PTX
	// Refusal, if set, says why the definition cannot be compiled, and Help what to do.
	Refusal, Help string
	// Locations holds, for each call that became one of PanicAt, the function's own parameter that it passes on, or NoLocation.
	Locations []int
}

// A site is a definition that is being repaired.
type site struct {
	*Rewriter
	*llvmir.Definition
	Facts
	Outcome
}

// A Rewriter makes one stage's repairs to bitcode. It is not safe for concurrent use.
type Rewriter struct {
	target      Target
	layout      llvmir.Layout
	irregular   map[*llvmir.Type]bool
	instruction [llvmir.Opcodes][]func(*site, llvmir.Inst)
	definition  []func(*site)
}

func needed(stage Stage, target Target) (repairs []*repair) {
	for i := range all() {
		if r := &all()[i]; r.stage == stage && (r.when == nil || r.when(target)) {
			repairs = append(repairs, r)
		}
	}
	return repairs
}

// NewRewriter returns the repairs of a stage.
func NewRewriter(stage Stage, target Target) *Rewriter {
	w := &Rewriter{target: target, layout: llvmir.NewLayout(target.LLVM), irregular: map[*llvmir.Type]bool{}}
	for _, r := range needed(stage, target) {
		for _, op := range r.on {
			w.instruction[op] = append(w.instruction[op], r.instruction)
		}
		if r.definition != nil {
			w.definition = append(w.definition, r.definition)
		}
	}
	return w
}

// Apply repairs a function or a variable.
func (w *Rewriter) Apply(d *llvmir.Definition, facts Facts) Outcome {
	s := &site{Rewriter: w, Definition: d, Facts: facts}
	for op, in := range d.Instructions() {
		for _, mend := range w.instruction[op] {
			mend(s, in)
		}
	}
	for _, mend := range w.definition {
		mend(s)
	}
	return s.Outcome
}

func (s *site) global() *llvmir.Global { return &s.Module().Globals[s.Index()] }

func (s *site) typ() *llvmir.Type { return s.Module().TypeOf(s.Index()) }

func (s *site) isShared(global int) bool {
	return s.Module().Globals[global].Space() == llvmir.SharedMemory || s.Bound[global].Shared
}

// Intrinsic returns the function that stands in for an intrinsic, or for a
// [llvmir.Need] of a repair's, if it needs one.
func Intrinsic(name string) (Replacement, bool) {
	for _, r := range intrinsicRepairs() {
		if replacement, ok := r.intrinsic(name); ok {
			return replacement, true
		}
	}
	return Replacement{}, false
}

// Source returns a module in LLVM's assembly language, ready for LLVM to read.
func Source(text []byte) []byte {
	for _, r := range all() {
		if r.source != nil {
			text = r.source(text)
		}
	}
	return text
}

// Configure sets what the repairs ask of every cut.
func Configure(cut *llvmir.Cut) {
	for _, r := range all() {
		if r.cut != nil {
			r.cut(cut)
		}
	}
}

// Options returns the command-line options that a major version of LLVM needs.
func Options(llvm int, level target.Level) (options []string) {
	for _, r := range all() {
		if r.option != "" && r.when(Target{LLVM: llvm, Level: level}) {
			options = append(options, r.option)
		}
	}
	return options
}

// Names of the needs that are no intrinsic. The link supplies them.
const (
	// Panic takes no arguments, and calls the one function in its Calls: the panic handler.
	Panic = "panic"
	// PanicAt does the same for a handler that reads the location, which is its argument.
	PanicAt = "panic_at"
	// Body is a copy of a kernel that is an ordinary function.
	Body = "body"
	// Forward is a variable under another name, which ends in ForwardSuffix
	// until the Printing stage.
	Forward       = "forward"
	ForwardSuffix = "$__forward"
)
