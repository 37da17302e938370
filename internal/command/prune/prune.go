// Package prune drops other GPUs' code from objects, archives and fatbins. It needs no CUDA.
package prune

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Request says what to keep.
type Request struct {
	GPUs       []target.Arch
	MaxNesting int
}

// A place names a file, or a member of one.
type place string

func (p place) String() string { return string(p) }

type pruner struct {
	Request
	found           []string             // the architectures in the file
	served          map[target.Arch]bool // the GPUs that some code is kept for
	emptied, opaque []string             // the places of sources that have nothing left, and of those left whole
}

// Prune returns the file that is called name without the code that none of the GPUs would use.
// It refuses if one of the GPUs would have no code at all.
func Prune(name string, data []byte, request Request) (pruned []byte, warnings []*diag.Error, err error) {
	p := &pruner{Request: request, served: map[target.Arch]bool{}}
	if kind := object.Sniff(data); !kind.IsHost() && !ar.Is(data) && kind != object.Fatbin {
		return nil, nil, &diag.Error{Message: name + " is not an object, an archive or a fatbin", Help: "ptxlink inspect shows what it is"}
	}
	if pruned, err = p.file(place(name), data, 0); err != nil {
		return nil, nil, err
	}
	gpus := target.JoinArchs(p.GPUs)
	unserved := slices.DeleteFunc(slices.Clone(p.GPUs), func(gpu target.Arch) bool { return p.served[gpu] })
	switch {
	case p.found == nil && p.opaque == nil:
		warnings = append(warnings, &diag.Error{Message: name + " holds no GPU code, so nothing is dropped"})
	case len(unserved) > 0 && p.opaque == nil: // what cannot be read may be for any GPU
		return nil, nil, &diag.Error{
			Message: fmt.Sprintf("%s has no code for %s", name, target.JoinArchs(unserved)),
			Notes:   []string{"it has " + strings.Join(p.found, ", ")},
			Help:    "give --arch only those, or compile it for the rest too",
		}
	case p.emptied != nil:
		warnings = append(warnings, &diag.Error{Message: "some files have no code for " + gpus + ", and are left with none", Notes: diag.FirstFew(slices.Compact(p.emptied))})
	}
	if p.opaque != nil {
		warnings = append(warnings, &diag.Error{Message: "some fatbins have entries of an unknown kind, and are left whole", Notes: diag.FirstFew(slices.Compact(p.opaque))})
	}
	return pruned, warnings, nil
}

func (p *pruner) file(where place, data []byte, depth int) ([]byte, error) {
	if ar.Is(data) {
		return p.archive(where, data, depth+1)
	}
	found, err := fatbin.Find(data)
	switch kind := object.Sniff(data); {
	case err != nil:
		return nil, diag.Damaged(where, err)
	case len(found) == 0:
		return data, nil
	case kind == object.Fatbin:
		edits, _ := p.section(where, data, found)
		return hostobj.Apply(data, edits), nil
	case kind != object.HostELF:
		return nil, &diag.Error{Message: fmt.Sprintf("%s is %s, and only ELF objects can be pruned", where, kind), Help: "use NVIDIA's nvprune"}
	}
	return p.object(where, data, found)
}

func (p *pruner) object(where place, data []byte, found []fatbin.Fatbin) ([]byte, error) {
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, diag.Damaged(where, err)
	} else if f.Type != object.TypeRelocatable {
		return nil, &diag.Error{Message: where.String() + " is a program or a shared library, whose addresses are fixed", Help: "prune the objects and archives that it is linked from"}
	}
	edits := map[int][]hostobj.Edit{}
	for s := range f.Sections() {
		if len(found) > 0 && string(s.Name) == found[0].Section {
			var made []hostobj.Edit
			if made, found = p.section(where, s.Data, found); made != nil {
				edits[s.Index] = made
			}
		}
	}
	if len(edits) == 0 {
		return data, nil
	}
	if data, err = hostobj.Splice(data, edits); err != nil {
		return nil, &diag.Error{Message: fmt.Sprintf("%s cannot be pruned: %v", where, err), Help: "compile it for fewer architectures"}
	}
	return data, nil
}

// section prunes the first of the containers, as many as lie in data, and returns the rest.
func (p *pruner) section(where place, data []byte, containers []fatbin.Fatbin) (edits []hostobj.Edit, rest []fatbin.Fatbin) {
	var starts []int
	for at := 0; len(starts) < len(containers) && containers[len(starts)].Section == containers[0].Section; {
		next := containers[len(starts)].Data
		skipped := bytes.Index(data[at:], next)
		if skipped < 0 {
			break
		}
		starts, at = append(starts, at+skipped), at+skipped+len(next)
	}
	rest = containers[len(starts):]
	for _, source := range sources(containers[:len(starts)]) {
		kept := p.source(where, source)
		for _, f := range source {
			if smaller := without(f, kept); len(smaller) < len(f.Data) {
				padding := make([]byte, (len(f.Data)-len(smaller))%8) // what follows stays aligned
				edits = append(edits, hostobj.Edit{Start: starts[0], End: starts[0] + len(f.Data), Data: append(smaller, padding...)})
			}
			starts = starts[1:]
		}
	}
	return edits, rest
}

// source returns the entries to keep of one compiled file.
func (p *pruner) source(where place, containers []fatbin.Fatbin) map[*fatbin.Entry]bool {
	var entries []*fatbin.Entry
	for _, f := range containers {
		for i := range f.Entries {
			entries = append(entries, &f.Entries[i])
			p.note(f.Entries[i].Kind, f.Entries[i].Arch)
		}
	}
	// Such an entry may be an index of the others, or several of them compressed together.
	if slices.ContainsFunc(entries, func(e *fatbin.Entry) bool { return e.Kind == fatbin.Other }) {
		p.opaque = append(p.opaque, where.String())
	} else if len(entries) > 0 {
		for _, gpu := range p.GPUs {
			p.served[gpu] = p.served[gpu] || len(choose(entries, []target.Arch{gpu})) > 0
		}
		if entries = choose(entries, p.GPUs); entries == nil {
			p.emptied = append(p.emptied, where.String())
		}
	}
	kept := map[*fatbin.Entry]bool{}
	for _, e := range entries {
		kept[e] = true
	}
	return kept
}

// note lists some code as --arch would name it.
func (p *pruner) note(kind fatbin.Kind, name string) {
	if arch, ok := target.ScanArch(name); ok && kind == fatbin.PTX {
		name = arch.Compute().String()
	}
	if !slices.Contains(p.found, name) && len(p.found) < 64 {
		p.found = append(p.found, name)
	}
}

// without returns a container less the entries that are not kept. One of clang's stays or goes whole.
func without(f fatbin.Fatbin, kept map[*fatbin.Entry]bool) []byte {
	if f.Section != fatbin.OffloadSection {
		return f.Filter(func(e *fatbin.Entry) bool { return kept[e] })
	}
	for i := range f.Entries {
		if kept[&f.Entries[i]] {
			return f.Data
		}
	}
	return nil
}

// archive keeps the members' order and the index.
func (p *pruner) archive(where place, data []byte, depth int) ([]byte, error) {
	archive, err := ar.Parse(data)
	switch {
	case err != nil:
		return nil, diag.Damaged(where, err)
	case archive.Thin():
		return nil, &diag.Error{Message: where.String() + " is a thin archive, which only points to its members", Help: "prune the files that it names"}
	case depth > p.MaxNesting:
		return nil, &diag.Error{Message: fmt.Sprintf("%s: archives are nested more than %d deep", where, p.MaxNesting), Help: "if they are meant to be, raise --max-nesting"}
	}
	symbols := map[int64][]string{}
	for name, offset := range archive.Symbols() {
		symbols[offset] = append(symbols[offset], string(name))
	}
	var files []ar.File
	changed := false
	for m, err := range archive.Members() {
		if err != nil {
			return nil, diag.Damaged(where, err)
		}
		if p.isForeignCubin(m.Data) {
			changed = true
			continue
		}
		pruned, err := p.file(where+place(", member "+m.Name), m.Data, depth)
		if err != nil {
			return nil, err
		}
		files, changed = append(files, ar.File{Name: m.Name, Data: pruned, Symbols: symbols[m.Offset]}), changed || len(pruned) != len(m.Data)
	}
	if !changed {
		return data, nil
	}
	var out bytes.Buffer
	if err := ar.Write(&out, files); err != nil {
		return nil, &diag.Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "rename that member"}
	}
	return out.Bytes(), nil
}

// isForeignCubin reports a bare cubin that runs on none of the GPUs.
func (p *pruner) isForeignCubin(data []byte) bool {
	if object.Sniff(data) != object.Cubin {
		return false
	}
	cubin, err := fatbin.ParseCubin(data)
	if err != nil {
		return false
	}
	p.note(fatbin.Cubin, cubin.Arch)
	arch, _ := target.ScanArch(cubin.Arch)
	for _, gpu := range p.GPUs {
		p.served[gpu] = p.served[gpu] || !gpu.Virtual && arch.CubinRunsOn(gpu)
	}
	return !slices.ContainsFunc(p.GPUs, arch.CubinRunsOn)
}
