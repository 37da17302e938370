// Package input is the first step of a link. It opens files, and makes of them
// modules that no later step changes.
package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/container"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Request says what to open.
type Request struct {
	Inputs       []Input
	LibraryPaths []string
	Emit         target.Format
	MaxUnpacked  int64
	MaxNesting   int

	// Assemble turns LLVM's assembly language into bitcode.
	Assemble func(ctx context.Context, where Origin, source []byte) ([]byte, error)
	// Expect is told of each named file of bitcode at once, since loading LLVM
	// takes longer than opening and resolving everything else.
	Expect func(*Module)
	// Relocatable is set if the output is for a later link.
	Relocatable bool
}

// An Input is a file, or bytes in place of one.
type Input struct {
	Path         string
	Library      bool // Path is a name to look for, as -l does
	WholeArchive bool
	// Memory, if set, is the content, and Path only what to call it.
	Memory *[]byte
}

// A Set is what the inputs hold.
type Set struct {
	// Modules are those of bitcode and PTX, which serve any architecture.
	Modules  []*Module
	Builtins *Builtins // nil if they are among the modules, or absent
	// Sources are those that were compiled for particular GPUs.
	Sources      []*Source
	Hosts        []*Host
	NamedRuntime *Source // cudadevrt, if it is among the inputs

	maxUnpacked int64
	room        atomic.Int64 // left of maxUnpacked
}

// An opener reads the inputs into a Set.
type opener struct {
	Request
	*Set
	files *Files
	log   *diag.Log

	unpacked int64         // bytes so far, against MaxUnpacked
	host     *diag.Error   // why the current input's host code is of no use
	hostOnly []*diag.Error // for each input that has host code and none for a GPU
	// bare finds a cubin's siblings for other architectures, by what they define.
	bare map[string]*Source
	// found counts fatbins and cubins, to tell an input that has none.
	found int
}

// Open reads every input, and reports all that cannot be read. The files stay open.
func Open(ctx context.Context, files *Files, request Request, log *diag.Log) (*Set, error) {
	o := &opener{Request: request, Set: &Set{maxUnpacked: request.MaxUnpacked}, files: files, log: log}
	// Build systems repeat archives for linkers that care about their order. A
	// file is opened once, so all its mentions are gathered first.
	for _, input := range o.Inputs {
		if f, path, err := o.find(ctx, input); err == nil {
			f.named = true
			o.mention(ctx, f, input, o.outermost(path))
		}
	}
	var errs []error
	for _, input := range o.Inputs {
		errs = append(errs, o.input(ctx, input))
	}
	o.room.Store(o.MaxUnpacked - o.unpacked)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	o.dropPrelinked()
	return o.Set, o.checkHostCode()
}

func (o *opener) outermost(path string) container.Place {
	return container.Place{Dir: filepath.Dir(path), MaxDepth: o.MaxNesting}
}

// find returns an input's file, and its path as this input spells it.
func (o *opener) find(ctx context.Context, input Input) (*File, string, error) {
	if input.Memory != nil {
		return o.files.fromMemory(input.Path, input.Memory), input.Path, nil
	}
	path, err := Locate(input, o.LibraryPaths)
	if err != nil {
		return nil, "", err
	}
	return o.files.Open(ctx, path), path, nil
}

// mention notes what input asks of a file, and of the files that it lists if it
// is a thin archive. What is wrong with them is reported later.
func (o *opener) mention(ctx context.Context, f *File, input Input, place container.Place) {
	if f.mentioned && (f.whole || !input.WholeArchive) && (f.explicit || input.Library) {
		return
	}
	f.mentioned, f.whole, f.explicit = true, f.whole || input.WholeArchive, f.explicit || !input.Library
	if !ar.IsThin(f.Data) {
		return
	}
	for member, err := range container.Members(f.Data, place) {
		if err == nil && member.Err == nil {
			o.mention(ctx, o.files.Open(ctx, member.Path), input, member.Place)
		}
	}
}

func (o *opener) input(ctx context.Context, input Input) error {
	f, path, err := o.find(ctx, input)
	if err != nil && o.Emit.IsHost() {
		// Build systems give a device link the host's libraries too.
		o.log.Say("ignoring -l" + input.Path + ", which is not a static library in a -L folder")
		return nil
	} else if err != nil {
		return err
	}
	if f.opened {
		return nil
	}
	if f.Err != nil {
		f.opened = true // one error is enough
		return f.Err
	}
	before := len(o.Modules) + o.found
	o.host = nil
	err = o.enter(ctx, Origin{File: path, InMemory: input.Memory != nil, Whole: f.whole, Searched: !f.explicit}, f, o.outermost(path))
	if o.host != nil && len(o.Modules)+o.found == before {
		o.hostOnly = append(o.hostOnly, o.host)
	}
	return err
}

// Locate returns the path of an input, searching for one that -l names.
func Locate(input Input, libraryPaths []string) (string, error) {
	if !input.Library {
		return input.Path, nil
	}
	names := []string{"lib" + input.Path + ".a", "lib" + input.Path + ".rlib", "lib" + input.Path + ".bc", input.Path + ".lib"}
	if exact, ok := strings.CutPrefix(input.Path, ":"); ok {
		names = []string{exact}
	}
	for _, dir := range libraryPaths {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return filepath.Join(dir, name), nil
			}
		}
	}
	e := &diag.Error{Message: "cannot find -l" + input.Path, Help: "add its folder with -L, or name the file itself"}
	if len(libraryPaths) > 0 {
		e.Notes = []string{"no " + diag.OrList(names) + " in " + diag.OrList(libraryPaths)}
	}
	return "", e
}

// contents reads a file or a member.
func (o *opener) contents(ctx context.Context, where Origin, data []byte, place container.Place) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch kind := object.Sniff(data); kind {
	case object.Archive, object.ThinArchive:
		return o.archive(ctx, where, data, place)
	case object.Bitcode, object.RustObject:
		return o.bitcode(where, data)
	case object.LLVMText:
		code, err := o.Assemble(ctx, where, data)
		if err != nil {
			return err
		}
		return o.bitcode(where, code)
	case object.PTX:
		return o.ptx(where, data)
	case object.Cubin:
		return o.cubin(where, data)
	case object.Fatbin, object.HostELF, object.HostMachO, object.HostCOFF:
		return o.native(where, kind, data)
	case object.UnmarkedUTF16:
		return &diag.Error{Message: fmt.Sprintf("%s: %v", where, text.ErrUnmarkedUTF16), Help: text.HelpEncoding}
	default:
		if where.Member != "" {
			return nil // archives hold metadata and much else that is no code
		}
		return unknownInput(where, kind, data)
	}
}

func unknownInput(where Origin, kind object.Kind, data []byte) *diag.Error {
	e := &diag.Error{
		Message: where.String() + ": not a kind of file that can be linked",
		Help:    "give rlibs, archives, LLVM bitcode or text, PTX, cubins, fatbins or objects; compile source files first",
	}
	if kind == object.RustMetadata {
		e.Message, e.Help = where.String()+": Rust metadata holds no code", "link the crate's .rlib, which cargo build makes and cargo check does not"
	} else if len(data) == 0 {
		e.Message, e.Help = where.String()+": the file is empty", "build it again"
	}
	return e
}

// enter opens a file's contents, which happens once.
func (o *opener) enter(ctx context.Context, where Origin, f *File, place container.Place) error {
	f.opened, f.entered = true, true
	defer func() { f.entered = false }()
	return o.contents(ctx, where, f.Data, place)
}

func (o *opener) ptx(where Origin, data []byte) error {
	code, err := ptxir.Parse(data)
	if err != nil {
		return &diag.Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "correct the PTX there, or generate it again"}
	}
	m := fromInputPTX(where, code, nil)
	for i, s := range code.Symbols {
		// The host can look up a variable, private or not. Compilers' own have a $ or are vtables.
		m.Symbols[i].Keep = s.Defined && (s.Space == ".global" || s.Space == ".const") && !strings.Contains(s.Name, "$") && !strings.HasPrefix(s.Name, "_ZT")
	}
	o.Modules = append(o.Modules, m)
	return nil
}
