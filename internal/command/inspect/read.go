package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/container"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// A Reader describes files.
type Reader struct {
	MaxUnpacked int64 // bytes, for each compressed payload
	MaxNesting  int   // archives within archives
	Symbols     bool  // whether to fill in Item.Symbols

	// OnCode, if set, gets each piece of bitcode, IR, PTX or machine code, unpacked.
	OnCode func(it *Item, code []byte)
}

// File describes the file at path. What cannot be read has its Error set, and
// does not stop the rest from being read. An oversized payload does end its
// archive, since each one can take as long as unpacking up to the limit.
func (r *Reader) File(ctx context.Context, path string) *Item {
	return r.Use(ctx, path, func(*Item, []byte) {})
}

// Use is like File, and also passes the description and the file's bytes to
// use, unless the file cannot be read. The bytes are valid until that returns.
func (r *Reader) Use(ctx context.Context, path string, use func(it *Item, data []byte)) *Item {
	it := &Item{Name: path, named: true}
	it.load(ctx, path, func(data []byte) {
		r.describe(ctx, it, data)
		use(it, data)
	})
	return it
}

// load passes the contents of the item's file to read. If the file changes
// meanwhile, that error takes the place of what was found in it.
func (it *Item) load(ctx context.Context, path string, read func(data []byte)) {
	it.source = &mapfile.Set{}
	defer it.source.Close()
	err := it.source.Guard(func() error {
		data, err := it.source.Open(ctx, path)
		if err != nil {
			return err
		}
		read(data)
		return it.source.Check()
	})
	if errors.Is(err, mapfile.ErrChanged) {
		err = fmt.Errorf("%w; try again when nothing is writing to it", err)
	}
	if err != nil {
		*it = Item{Name: it.Name, Kind: Unknown, Error: strings.TrimPrefix(err.Error(), path+": "), parent: it.parent, named: true}
	}
}

// Bytes is like File, for a file that is already read.
func (r *Reader) Bytes(ctx context.Context, path string, data []byte) *Item {
	it := &Item{Name: path, named: true, source: &mapfile.Set{}}
	r.describe(ctx, it, data)
	return it
}

func (r *Reader) describe(ctx context.Context, it *Item, data []byte) {
	switch r.read(ctx, it, data, 0); {
	case len(data) == 0:
		it.Error = "the file is empty; did the step that writes it fail?"
	case it.Kind == Unknown && it.Error == "":
		it.Error = "not an archive, object, bitcode, LLVM IR, PTX, cubin or fatbin"
	}
}

func (it *Item) add(name string) *Item {
	member := &Item{Name: name, parent: it, source: it.source}
	it.Members = append(it.Members, member)
	return member
}

// read fills in an item from its bytes, which lie within depth archives.
func (r *Reader) read(ctx context.Context, it *Item, data []byte, depth int) {
	it.Size, it.UnpackedSize = int64(len(data)), int64(len(data))
	var err error
	switch kind := object.Sniff(data); kind {
	case object.Archive, object.ThinArchive:
		err = r.archive(ctx, it, data, depth)
	case object.HostELF, object.HostMachO, object.HostCOFF:
		err = r.host(ctx, it, data, kind)
	case object.Fatbin:
		err = r.fatbinFile(ctx, it, data)
	case object.Bitcode, object.RustObject:
		err = r.packedBitcode(it, data, kind)
	case object.LLVMText:
		err = r.code(it, LLVMText, text.UnixLines(text.Decode(data)))
	case object.PTX:
		err = r.code(it, PTX, text.UnixLines(text.Decode(data)))
	case object.UnmarkedUTF16:
		it.Kind, err = Unknown, fmt.Errorf("%w; %s", text.ErrUnmarkedUTF16, text.HelpEncoding)
	case object.Cubin:
		err = r.code(it, Cubin, data)
	case object.RustMetadata:
		it.Kind = Metadata
	default:
		it.Kind = Unknown
	}
	r.finish(it, err)
}

// finish records an item's error, and gives a container its members' architectures.
func (r *Reader) finish(it *Item, err error) {
	switch {
	case errors.Is(err, bitcode.ErrTooLarge), errors.Is(err, fatbin.ErrTooLarge):
		for outer := it; outer != nil; outer = outer.parent {
			outer.refused = true
		}
		it.Error = fmt.Sprintf("unpacks to more than %d bytes; if it is meant to, raise --max-unpacked", r.MaxUnpacked)
	case err != nil:
		it.Error = err.Error()
	}
	for _, m := range it.Members {
		it.Archs = append(it.Archs, m.Archs...)
	}
	slices.SortFunc(it.Archs, compareArchs)
	it.Archs = slices.Clip(slices.Compact(it.Archs))
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; the file is damaged, so build or copy it again", err)
}

func (r *Reader) archive(ctx context.Context, it *Item, data []byte, depth int) error {
	if it.Kind = Archive; ar.IsThin(data) {
		it.Kind = ThinArchive
	}
	if it.Kind == ThinArchive && it.parent != nil {
		// ar never writes this, and two that named each other would have no end.
		return errors.New("a thin archive inside another archive; add its members to the outer one")
	}
	for m, err := range container.Members(data, container.Place{Dir: filepath.Dir(it.Name), Depth: depth, MaxDepth: r.MaxNesting}) {
		if e, ok := errors.AsType[*diag.Error](err); ok {
			return errors.New(inOneLine(e))
		} else if err != nil || ctx.Err() != nil || it.refused {
			return cmp.Or(ctx.Err(), damaged(err))
		}
		member := it.add(m.Name)
		switch member.named = true; {
		case m.Err != nil:
			member.Kind, member.Error = Unknown, inOneLine(m.Err)
		case m.Path != "":
			member.load(ctx, m.Path, func(data []byte) { r.read(ctx, member, data, m.Place.Depth) })
		default:
			r.read(ctx, member, m.Data, m.Place.Depth)
		}
	}
	return nil
}

func inOneLine(e *diag.Error) string { return e.Message + "; " + e.Help }

func (r *Reader) packedBitcode(it *Item, data []byte, kind object.Kind) error {
	if it.Kind = Bitcode; kind == object.RustObject {
		it.Compression = "deflate"
	}
	raw, err := bitcode.Unpack(data, r.MaxUnpacked)
	if err != nil {
		return damaged(err)
	}
	it.UnpackedSize = int64(len(raw))
	return r.code(it, Bitcode, raw)
}

func (r *Reader) host(ctx context.Context, it *Item, data []byte, kind object.Kind) error {
	if it.Kind = Object; kind == object.HostELF {
		if err := r.describeELF(it, data); err != nil {
			return damaged(err)
		}
	} else {
		it.Target = strings.TrimSuffix(kind.String(), " host code")
	}
	// Without LTO, a compiler may leave a placeholder in the section.
	if embedded := object.EmbeddedBitcode(data); object.Sniff(embedded) == object.Bitcode {
		r.read(ctx, it.add(".llvmbc"), embedded, 0)
	}
	fatbins, err := fatbin.Find(data)
	if err != nil {
		return damaged(err)
	}
	return r.fatbins(ctx, it, fatbins)
}

// fatbinFile reads one fatbin as itself, and several as members.
func (r *Reader) fatbinFile(ctx context.Context, it *Item, data []byte) error {
	it.Kind = Fatbin
	fatbins, err := fatbin.Parse(data)
	if err != nil {
		return damaged(err)
	}
	if len(fatbins) == 1 {
		return r.entries(ctx, it, fatbins[0])
	}
	return r.fatbins(ctx, it, fatbins)
}

func (r *Reader) fatbins(ctx context.Context, it *Item, fatbins []fatbin.Fatbin) error {
	for i, f := range fatbins {
		member := it.add(strings.TrimSpace(fmt.Sprintf("%s #%d", f.Section, i+1)))
		member.Kind, member.Relocatable = Fatbin, f.Relocatable
		member.Size, member.UnpackedSize = int64(len(f.Data)), int64(len(f.Data))
		if err := r.entries(ctx, member, f); err != nil {
			return err
		}
		r.finish(member, nil)
	}
	return nil
}

func (r *Reader) entries(ctx context.Context, it *Item, f fatbin.Fatbin) error {
	for i := range f.Entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := &f.Entries[i]
		member := it.add(e.Arch)
		member.Size, member.UnpackedSize, member.Debug = int64(len(e.Stored)), e.Size, e.Debug
		if e.Compression != fatbin.None {
			member.Compression = strings.ToLower(e.Compression.String())
		}
		err := r.entry(member, e)
		// The driver picks by the entry's header, which alone records the f of sm_100f.
		member.Archs = []string{e.Arch}
		r.finish(member, err)
	}
	return nil
}

func (r *Reader) entry(it *Item, e *fatbin.Entry) error {
	it.Kind = [...]Kind{
		fatbin.Other: Unknown, fatbin.PTX: PTX, fatbin.Cubin: Cubin, fatbin.LTO: LTO, fatbin.Bitcode: Bitcode,
	}[e.Kind]
	if it.Kind == PTX {
		it.PTXVersion = e.Version.String()
	}
	if it.Kind == Unknown || it.Kind == LTO {
		return nil
	}
	code, err := e.Unpack(r.MaxUnpacked)
	if errors.Is(err, fatbin.ErrOpaque) {
		return nil // sound, but we can only list it
	} else if err != nil {
		return damaged(err)
	}
	it.UnpackedSize = int64(len(code))
	return r.code(it, it.Kind, code)
}

// code describes a module, and hands it on even if that fails: it may be what
// another tool is to be run on.
func (r *Reader) code(it *Item, kind Kind, code []byte) (err error) {
	switch it.Kind = kind; kind {
	case Bitcode:
		err = damaged(r.describeBitcode(it, code))
	case Cubin:
		err = damaged(r.describeCubin(it, code))
	case PTX:
		err = r.describePTX(it, code)
	default:
		r.describeIR(it, string(code))
	}
	if r.OnCode != nil {
		// A copy made before the file is seen to be unchanged stays true.
		code = bytes.Clone(code)
		if changed := it.source.Check(); changed != nil {
			return changed
		}
		r.OnCode(it, code)
	}
	return err
}
