package fatbin

import (
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

// OffloadSection is the [Fatbin.Section] of code from clang's new offload
// driver. Such a Fatbin's Data is in clang's format, not NVIDIA's.
const OffloadSection = ".llvm.offloading"

const (
	loadableSection    = ".nv_fatbin"
	relocatableSection = "__nv_relfatbin"
)

// Find returns the fatbins in a host object, a shared library, an executable, a
// fatbin file, or an archive of these. Any other file has none. The result
// refers to data, which must not change.
func Find(data []byte) ([]Fatbin, error) {
	if !ar.Is(data) {
		return findInFile(data)
	}
	archive, err := ar.Parse(data)
	if err != nil {
		return nil, err
	}
	if archive.Thin() {
		return nil, errors.New("a thin archive holds no data; read the files that it names")
	}
	var all []Fatbin
	for m, err := range archive.Members() {
		if err != nil {
			return nil, err
		}
		found, err := findInFile(m.Data)
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", m.Name, err)
		}
		for _, f := range found {
			f.Member = m.Name
			all = append(all, f)
		}
	}
	return all, nil
}

func findInFile(data []byte) ([]Fatbin, error) {
	switch kind := object.Sniff(data); {
	case kind == object.Fatbin:
		return Parse(data)
	case kind == object.HostELF:
		return findInELF(data)
	case kind.IsHost():
		return findByName(data)
	}
	return nil, nil
}

func findInELF(data []byte) (all []Fatbin, err error) {
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, err
	}
	for s := range f.Sections() {
		switch string(s.Name) {
		case loadableSection, relocatableSection, OffloadSection:
			if all, err = appendSection(all, string(s.Name), s.Data); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// findByName serves COFF and Mach-O. A PE image cuts names at eight bytes.
func findByName(data []byte) (all []Fatbin, err error) {
	for _, name := range []string{loadableSection, loadableSection[:8], "__nv_fatbin", relocatableSection, relocatableSection[:8], OffloadSection} {
		section, _ := object.HostSection(data, name)
		if all, err = appendSection(all, name, section); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func appendSection(all []Fatbin, name string, data []byte) ([]Fatbin, error) {
	parse := parseFatbin
	if name == OffloadSection {
		parse = parseOffload
	}
	found, err := parseAll(data, parse)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", name, err)
	}
	for _, f := range found {
		// clang's container may hold code for other vendors' GPUs alone.
		if name == OffloadSection && len(f.Entries) == 0 {
			continue
		}
		f.Section = name
		f.Relocatable = name == OffloadSection || name == relocatableSection || name == relocatableSection[:8]
		all = append(all, f)
	}
	return all, nil
}
