package link

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/mapfile"
	"github.com/ptxlink/ptxlink/internal/object"
	"github.com/ptxlink/ptxlink/ptx"
)

// An inputFile is a file that the link has read.
type inputFile struct {
	path string
	data []byte
	info fs.FileInfo
}

// An opener reads the inputs into modules.
type opener struct {
	*linker
	unpacked int64  // bytes so far, against MaxUnpacked
	host     *Error // why the current input's host code is of no use
}

// open reads every input, and reports all that cannot be read.
func (l *linker) open(ctx context.Context) error {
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

func (o *opener) input(ctx context.Context, input Input) error {
	path, err := o.locate(input)
	if err != nil && o.Emit.isHost() {
		// Build systems give a device link the host's libraries too.
		o.say("ignoring -l" + input.Path + ", which is not a static library in a -L folder")
		return nil
	} else if err != nil {
		return err
	}
	// Build systems repeat archives for linkers that care about their order.
	if info, err := os.Stat(path); err == nil && slices.ContainsFunc(o.files, func(f inputFile) bool { return os.SameFile(f.info, info) }) {
		for _, m := range o.modules {
			m.whole = m.whole || input.WholeArchive && m.file == path
		}
		return nil
	}
	data, err := o.read(path)
	if err != nil {
		return err
	}
	before := len(o.modules) + o.found
	o.host = nil
	err = o.contents(ctx, origin{file: path, whole: input.WholeArchive, searched: input.Library}, data, filepath.Dir(path), 0)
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

// read maps a file for the rest of the link.
func (l *linker) read(path string) ([]byte, error) {
	file, err := mapfile.Open(path)
	if err != nil {
		return nil, &Error{Message: "cannot read " + err.Error(), Help: "check the path, and that the file has been built"}
	}
	info, _ := os.Stat(path) // nil is the same file as no other
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mapped = append(l.mapped, file)
	l.files = append(l.files, inputFile{path, file.Data, info})
	return file.Data, nil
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
		return o.llvmText(ctx, where, data)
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
			Help:    "raise --max-nesting, unless a thin archive lists itself",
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
		inner, innerDir := where, dir
		inner.lazy, inner.member = true, member.Name
		if where.member != "" {
			inner.member = where.member + "(" + member.Name + ")"
		}
		if archive.Thin() {
			path := member.Name
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if member.Data, err = o.thinMember(inner, path); err != nil {
				return err
			}
			innerDir = filepath.Dir(path)
		}
		if err := o.contents(ctx, inner, member.Data, innerDir, depth); err != nil {
			return err
		}
	}
	o.modules = append(o.modules[:first], withoutTwins(o.modules[first:])...)
	return nil
}

func (o *opener) thinMember(where origin, path string) ([]byte, error) {
	// A member that is a device or a pipe could be read for ever.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, &Error{
			Message: fmt.Sprintf("%s: there is no file %s", where, path),
			Help:    "a thin archive only points to its members: keep them beside it, or make the archive without T",
		}
	}
	return o.read(path)
}

func (o *opener) ptx(where origin, data []byte) error {
	code, err := ptx.Parse(data)
	if err != nil {
		return &Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "correct the PTX there, or generate it again"}
	}
	o.modules = append(o.modules, ptxModule(where, code))
	return nil
}
