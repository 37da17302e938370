package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/ptx"
)

// An opener reads the inputs into modules.
type opener struct {
	*linker
	unpacked int64  // bytes so far, against MaxUnpacked
	host     *Error // why the current input's host code is of no use
}

// open reads every input, and reports all that cannot be read.
func (l *linker) open(ctx context.Context) error {
	// Build systems repeat archives for linkers that care about their order. A
	// file is opened once, so all its mentions are gathered first.
	for _, input := range l.Inputs {
		if path, err := l.locate(input); err == nil {
			l.file(path).named = true
			l.mention(path, input, 1)
		}
	}
	if err := l.checkOutputs(); err != nil {
		return err
	}
	o := &opener{linker: l}
	var errs []error
	for _, input := range l.Inputs {
		errs = append(errs, o.input(ctx, input))
	}
	l.room.Store(l.MaxUnpacked - o.unpacked)
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return l.checkHostCode()
}

// mention notes what input asks of the file at path, and of the files that it
// lists if it is a thin archive. What is wrong with them is reported later.
func (l *linker) mention(path string, input Input, depth int) {
	f := l.file(path)
	if f.mentioned && (f.whole || !input.WholeArchive) && (f.explicit || input.Library) {
		return
	}
	f.mentioned, f.whole, f.explicit = true, f.whole || input.WholeArchive, f.explicit || !input.Library
	if !ar.IsThin(f.data) || depth > l.MaxNesting {
		return
	}
	archive, err := ar.Parse(f.data)
	if err != nil {
		return
	}
	for member, err := range archive.Members() {
		if err != nil {
			return
		}
		if path, ok := memberPath(filepath.Dir(path), member.Name); ok {
			l.mention(path, input, depth+1)
		}
	}
}

func (o *opener) input(ctx context.Context, input Input) error {
	path, err := o.locate(input)
	if err != nil && o.Emit.isHost() {
		// Build systems give a device link the host's libraries too.
		o.say("ignoring -l" + input.Path + ", which is not a static library in a -L folder")
		return nil
	} else if err != nil {
		return err
	}
	f := o.file(path)
	if f.opened {
		return nil
	}
	if f.err != nil {
		f.opened = true // one error is enough
		return f.err
	}
	before := len(o.modules) + o.found
	o.host = nil
	err = o.enter(ctx, origin{file: path, whole: f.whole, searched: !f.explicit}, f, path, 0)
	if o.host != nil && len(o.modules)+o.found == before {
		o.hostOnly = append(o.hostOnly, o.host)
	}
	return err
}

// locate returns the path of an input, searching for one that -l names.
func (l *linker) locate(input Input) (string, error) {
	if !input.Library {
		return input.Path, nil
	}
	names := []string{"lib" + input.Path + ".a", "lib" + input.Path + ".rlib", "lib" + input.Path + ".bc", input.Path + ".lib"}
	if exact, ok := strings.CutPrefix(input.Path, ":"); ok {
		names = []string{exact}
	}
	for _, dir := range l.LibraryPaths {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return filepath.Join(dir, name), nil
			}
		}
	}
	e := &Error{Message: "cannot find -l" + input.Path, Help: "add its folder with -L, or name the file itself"}
	if len(l.LibraryPaths) > 0 {
		e.Notes = []string{"no " + orList(names) + " in " + orList(l.LibraryPaths)}
	}
	return "", e
}

// contents reads a file or a member. A thin archive's paths start from dir.
func (o *opener) contents(ctx context.Context, where origin, data []byte, dir string, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch kind := object.Sniff(data); kind {
	case object.Archive, object.ThinArchive:
		return o.archive(ctx, where, data, dir, depth+1)
	case object.Bitcode, object.RustObject:
		return o.bitcode(where, data)
	case object.LLVMText:
		// Sending a mapping to LLVM would fail halfway if its file shrank.
		return o.llvmText(ctx, where, bytes.Clone(data))
	case object.PTX:
		return o.ptx(where, data)
	case object.Cubin:
		return o.cubin(where, data)
	case object.Fatbin, object.HostELF, object.HostMachO, object.HostCOFF:
		return o.native(where, kind, data)
	default:
		if where.member != "" {
			return nil // archives hold metadata and much else that is no code
		}
		return unknownInput(where, kind, data)
	}
}

func unknownInput(where origin, kind object.Kind, data []byte) *Error {
	e := &Error{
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

func (o *opener) archive(ctx context.Context, where origin, data []byte, dir string, depth int) error {
	if depth > o.MaxNesting {
		return &Error{
			Message: fmt.Sprintf("%s: archives are nested more than %d deep", where.file, o.MaxNesting),
			Help:    "raise --max-nesting",
		}
	}
	archive, err := ar.Parse(data)
	if err != nil {
		return damaged(where, err)
	}
	if o.deferBuiltins(where, archive) {
		return nil
	}
	first := len(o.modules)
	for member, err := range archive.Members() {
		if err != nil {
			return damaged(where, err)
		}
		inner := where
		inner.lazy, inner.member = true, member.Name
		if where.member != "" {
			inner.member = where.member + "(" + member.Name + ")"
		}
		if archive.Thin() {
			err = o.thinMember(ctx, inner, dir, member.Name, depth)
		} else {
			err = o.contents(ctx, inner, member.Data, dir, depth)
		}
		if err != nil {
			return err
		}
	}
	o.modules = append(o.modules[:first], withoutTwins(o.modules[first:])...)
	return nil
}

// memberPath returns the path of a thin archive's member, and whether a regular
// file is there. A device or a pipe could be read for ever.
func memberPath(dir, name string) (string, bool) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	info, err := os.Stat(name)
	return name, err == nil && info.Mode().IsRegular()
}

func (o *opener) thinMember(ctx context.Context, where origin, dir, name string, depth int) error {
	path, ok := memberPath(dir, name)
	if !ok {
		return &Error{
			Message: fmt.Sprintf("%s: there is no file %s", where, path),
			Help:    "a thin archive only points to its members: put the file there, or make the archive again without T",
		}
	}
	f := o.file(path)
	switch {
	case f.err != nil:
		return f.err
	case f.entered:
		return &Error{Message: fmt.Sprintf("%s: archives are nested without end, since this one lists itself", where), Help: "make the archive again without that member"}
	case f.opened || f.named:
		o.found++ // the archive is not without code, though that is opened elsewhere
		return nil
	}
	where.whole, where.searched = where.whole || f.whole, where.searched && !f.explicit
	return o.enter(ctx, where, f, path, depth)
}

// enter opens a file's contents, which happens once.
func (o *opener) enter(ctx context.Context, where origin, f *inputFile, path string, depth int) error {
	f.opened, f.entered = true, true
	defer func() { f.entered = false }()
	return o.contents(ctx, where, f.data, filepath.Dir(path), depth)
}

func (o *opener) ptx(where origin, data []byte) error {
	code, err := ptx.Parse(data)
	if err != nil {
		return &Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "correct the PTX there, or generate it again"}
	}
	m := ptxModule(where, code)
	for i, s := range code.Symbols {
		// The host can look up a variable, private or not. Compilers' own have a $ or are vtables.
		m.symbols[i].keep = s.Defined && (s.Space == ".global" || s.Space == ".const") && !strings.Contains(s.Name, "$") && !strings.HasPrefix(s.Name, "_ZT")
	}
	o.modules = append(o.modules, m)
	return nil
}
