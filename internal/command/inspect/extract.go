package inspect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/container"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// A Filter picks what to extract. An empty list allows everything.
type Filter struct {
	Kinds []Kind
	Archs []string
	Names []string // patterns, as for path.Match, for a member's or an output's name
}

// CodeKinds lists the kinds that can be extracted.
func CodeKinds() []Kind { return []Kind{Bitcode, LLVMText, PTX, Cubin} }

func (f Filter) allows(it *Item, output string) bool {
	if len(f.Kinds) > 0 && !slices.Contains(f.Kinds, it.Kind) {
		return false
	}
	archs := it.Archs
	if !it.named {
		archs = append([]string{it.Name}, archs...)
	}
	if len(f.Archs) > 0 && !slices.ContainsFunc(archs, func(arch string) bool { return slices.Contains(f.Archs, arch) }) {
		return false
	}
	return len(f.Names) == 0 || slices.ContainsFunc(f.Names, func(pattern string) bool {
		match := func(name string) bool {
			ok, _ := path.Match(pattern, name)
			return ok || pattern == name
		}
		for outer := it; outer != nil; outer = outer.parent {
			if outer.named && (match(outer.Name) || match(baseName(outer.Name))) {
				return true
			}
		}
		return match(output)
	})
}

type extractor struct {
	dir     string
	filter  Filter
	inputs  []outfile.Place // the file, and a thin archive's members
	taken   map[string]int  // by lower-case name, the last number tried for it
	seen    map[content]bool
	written []string
	err     error
}

type content struct {
	name string
	sum  [sha256.Size]byte
}

// Extract writes the code in a file to dir, one flat folder of plain names. It
// returns the file's description, which holds any errors in reading it, and the
// paths that it wrote.
func (r *Reader) Extract(ctx context.Context, file, dir string, filter Filter) (it *Item, written []string, err error) {
	e := extractor{dir: dir, filter: filter, taken: map[string]int{}, seen: map[content]bool{}}
	reader := *r
	reader.OnCode = func(it *Item, code []byte) {
		if e.err == nil {
			e.err = e.write(ctx, it, code)
		}
	}
	it = &Item{Name: file, named: true}
	it.load(ctx, file, func(data []byte) {
		e.inputs = inputsOf(file, data)
		reader.describe(ctx, it, data)
	})
	return it, e.written, e.err
}

// inputsOf returns the places of all the files that extracting from file reads.
func inputsOf(file string, data []byte) []outfile.Place {
	inputs := []outfile.Place{outfile.Locate(file)}
	if !ar.IsThin(data) {
		return inputs
	}
	for member, err := range container.Members(data, container.Place{Dir: filepath.Dir(file), MaxDepth: 1}) {
		if err == nil { // describing it will report an error
			inputs = append(inputs, outfile.Locate(member.Path))
		}
	}
	return inputs
}

func (e *extractor) write(ctx context.Context, it *Item, code []byte) error {
	stem, extension := outputName(it)
	if !e.filter.allows(it, stem+extension) {
		return nil
	}
	// An old rlib holds each module twice, and llvm-link would refuse both.
	id := content{stem + extension, sha256.Sum256(code)}
	if e.seen[id] {
		return nil
	}
	e.seen[id] = true
	if err := os.MkdirAll(e.dir, 0o777); err != nil {
		return fmt.Errorf("%w; name a folder that can be written with -o", err)
	}
	output := e.freePath(stem, extension)
	if err := outfile.Write(ctx, output, code); err != nil {
		return fmt.Errorf("cannot write %s: %w", output, err)
	}
	e.written = append(e.written, output)
	return nil
}

// freePath returns a path that is neither an earlier output's, even where file
// names ignore case, nor an input's, nor that of a link, which could lead anywhere.
func (e *extractor) freePath(stem, extension string) string {
	first := strings.ToLower(stem + extension)
	for name := stem + extension; ; {
		output := filepath.Join(e.dir, name)
		info, err := os.Lstat(output)
		if key := strings.ToLower(name); e.taken[key] == 0 && (err != nil || info.Mode().IsRegular()) && !slices.ContainsFunc(e.inputs, outfile.Locate(output).Overlaps) {
			e.taken[key] = 1
			return output
		}
		e.taken[first] = max(e.taken[first], 1) + 1
		name = fmt.Sprintf("%s-%d%s", stem, e.taken[first], extension)
	}
}

// outputName names code after the file or member that holds it, and a fatbin's
// entry after its architecture too.
func outputName(it *Item) (stem, extension string) {
	holder := it
	for !holder.named {
		holder = holder.parent
	}
	stem = baseName(holder.Name)
	for _, suffix := range [...]string{".bytecode.deflate", ".bc.z", ".bc", ".o", ".obj", ".ll", ".ptx", ".cubin", ".fatbin"} {
		if trimmed, ok := strings.CutSuffix(stem, suffix); ok {
			stem = trimmed
			break
		}
	}
	stem = safeName(stem)
	if it != holder && it.parent.Kind == Fatbin {
		stem += "." + safeName(it.Name)
	}
	if it.Kind == Bitcode {
		return stem, ".bc"
	}
	return stem, "." + string(it.Kind)
}

// baseName takes either system's paths apart, since an archive may come from either.
func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }

// maxStem leaves room for a suffix within the usual 255 bytes of a file name.
const maxStem = 180

// safeName returns a name that every file system takes, that no shell or tool
// reads as anything else, and that no file system folds into another but by case.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+", r)) {
			return r
		}
		return '_'
	}, name)
	name = name[:min(len(name), maxStem)]
	device, _, _ := strings.Cut(strings.ToLower(name), ".")
	switch strings.TrimRight(device, "0123456789") {
	case "con", "prn", "aux", "nul", "com", "lpt": // Windows's devices
		return "_" + name
	}
	if name == "" || name[0] == '.' || name[0] == '-' {
		return "_" + name
	}
	return name
}
