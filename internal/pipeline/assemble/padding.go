package assemble

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

// A static is a variable in shared memory that nvlink has yet to place.
type static struct {
	fileSymbol
	alignment uint64
	// isOwn is set if one kernel alone has it. Those come after the variables that kernels share.
	isOwn bool
}

// pad lengthens variables so that each group's static shared memory should end aligned, and returns the files that it has changed.
func pad(inputs []*linkFile, groups []*dynamicGroup) (changed []*linkFile) {
	type variable struct {
		file *linkFile // nil if it is external, so that all files must agree
		name string
	}
	sizes := map[variable]uint64{}
	lengthen := func(s static, by uint64) {
		v := variable{name: s.symbol().Name}
		if s.symbol().Binding == fatbin.Local {
			v.file = s.file
		}
		sizes[v] = max(sizes[v], s.symbol().Size+by)
	}
	for _, g := range groups {
		for _, statics := range lastPlaced(g.largest()) {
			// The gap after a variable would swallow its padding, so gaps are filled first.
			filled := false
			for _, s := range statics {
				if gap := -s.symbol().Size & (s.alignment - 1); gap > 0 && s.alignment > nvlinksAlignment {
					lengthen(s, gap)
					filled = true
				}
			}
			if !filled {
				lengthen(slices.MinFunc(statics, func(a, b static) int { return cmp.Compare(a.alignment, b.alignment) }), -g.start&(g.alignment-1))
			}
		}
	}
	for _, f := range inputs {
		own := map[string]uint64{}
		for i := range f.symbols {
			s := &f.symbols[i]
			v := variable{name: s.Name}
			if s.Binding == fatbin.Local {
				v.file = f
			}
			if size := sizes[v]; size > 0 && s.Size > 0 {
				own[s.Name], s.Size = size, size
			}
		}
		if len(own) > 0 {
			f.data, changed = resized(f.data, own), append(changed, f)
		}
	}
	return changed
}

// lastPlaced returns the variables that end a kernel's static shared memory: its own, in each file that defines it, or else all.
func lastPlaced(kernel *dynamicUser) (lists [][]static) {
	var all []static
	var files []*linkFile
	for _, at := range kernel.statics {
		if !slices.Contains(files, at.file) {
			files = append(files, at.file)
		}
	}
	for _, file := range files {
		f, err := object.ParseELF(file.data)
		if err != nil {
			continue
		}
		entries, _ := f.Symbols() // they have been read before
		var own []static
		for _, at := range kernel.statics {
			i := slices.IndexFunc(entries, func(e object.Symbol) bool { return at.file == file && string(e.Name) == at.symbol().Name })
			if i < 0 {
				continue
			}
			// Until it is placed, its value is its alignment.
			s := static{at, max(entries[i].Value, 1), string(f.SectionAt(entries[i].Section).Name) == sharedPrefix+kernel.name}
			if all = append(all, s); s.isOwn {
				own = append(own, s)
			}
		}
		if len(own) > 0 {
			lists = append(lists, own)
		}
	}
	if len(lists) == 0 && len(all) > 0 {
		return [][]static{all}
	}
	return lists
}

// resized returns a copy of a cubin in which some symbols have other sizes.
func resized(cubin []byte, sizes map[string]uint64) []byte {
	const sizeAt = 16
	cubin = bytes.Clone(cubin)
	if f, err := object.ParseELF(cubin); err == nil {
		for name, entry := range f.CubinSymbolEntries() {
			if size, ok := sizes[string(name)]; ok {
				binary.LittleEndian.PutUint64(entry[sizeAt:], size)
			}
		}
	}
	return cubin
}
