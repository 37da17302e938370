package input

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// nvcc keeps the constant values that a function copies into arrays and structs in variables
// called FUNCTION$N, its tables. Those of an inline function or a template are weak, as it is.
// But N counts through the whole file, so one name stands for different tables in different
// files, and a linker that keeps one of them gives code the wrong values. nvlink does.
//
// So the tables are made local as a file is opened. Each copy of the function, inlined or
// not, then reads those of its own file, whichever copy wins.
//
// LTO IR cannot be changed, and has no need: it is linked before the function is inlined, and
// the file that supplies the function supplies its tables too.

// tableNames returns a test of whether a weak variable in global memory is a table. host may be nil.
//
// Users' names may have a $ too. Such a name demangles, or else the host has a variable of that name.
func tableNames(host *Host) func(name string) bool {
	ofHost := sync.OnceValue(host.dollarNames)
	return func(name string) bool {
		numberless := strings.TrimRight(name, "0123456789")
		return numberless != name && len(numberless) > 1 && strings.HasSuffix(numberless, "$") && text.Demangle(name) == name && !ofHost()[name]
	}
}

// dollarNames returns the names of the object's own symbols that have a $.
func (h *Host) dollarNames() map[string]bool {
	if h == nil {
		return nil
	}
	f, err := object.ParseELF(h.Data)
	if err != nil {
		return nil // it is Mach-O or COFF
	}
	names := map[string]bool{}
	symbols, _ := f.Symbols() // a damaged table lists none
	for _, s := range symbols {
		if bytes.IndexByte(s.Name, '$') >= 0 {
			names[string(s.Name)] = true
		}
	}
	return names
}

// fromInputPTX is FromPTX for an input, whose tables it makes local, and whose kernels as strong as they once were.
func fromInputPTX(where Origin, code *ptxir.Module, host *Host) *Module {
	for _, s := range code.Symbols {
		s.UndoWeaken()
	}
	m, isTable := FromPTX(where, code), tableNames(host)
	for i, s := range code.Symbols {
		if s.Space == ".global" && s.Linkage == ptxir.Weak && isTable(s.Name) {
			s.Linkage, m.Symbols[i].Binding, m.Symbols[i].Localized = ptxir.Private, Local, true
			m.Symbols[i].Value = s.Text()
		}
	}
	return m
}

// localizeCubin makes the tables of a cubin's module local, in a copy of its data.
func (m *Module) localizeCubin(host *Host) error {
	isTable, tables := tableNames(host), map[string]string{}
	if m.Machine.Finished != "" || !slices.ContainsFunc(m.Symbols, func(s Symbol) bool { return s.Kind == Variable && s.Binding == Weak && isTable(s.Name) }) {
		return nil
	}
	m.Machine.Data = bytes.Clone(m.Machine.Data)
	f, err := object.ParseELF(m.Machine.Data)
	if err != nil {
		return err
	}
	symbols, err := f.Symbols()
	if err != nil {
		return err
	}
	for _, s := range symbols {
		// A table of zeros is in .nv.global, and any other in .nv.global.init.
		if s.Bind == object.BindWeak && bytes.HasPrefix(f.SectionAt(s.Section).Name, []byte(".nv.global")) && isTable(string(s.Name)) {
			data := f.SectionAt(s.Section).Data
			data = data[min(s.Value, uint64(len(data))):]
			tables[string(s.Name)] = fmt.Sprint(s.Size, " ") + string(data[:min(s.Size, uint64(len(data)))])
		}
	}
	// The entries need not move, since ptxas puts weak symbols among the local ones.
	const infoAt, typeBits = 4, 0x0f
	for name, entry := range f.CubinSymbolEntries() {
		if _, ok := tables[string(name)]; ok {
			entry[infoAt] = object.BindLocal<<4 | entry[infoAt]&typeBits
		}
	}
	for i := range m.Symbols {
		s := &m.Symbols[i]
		if value, ok := tables[s.Name]; ok {
			s.Binding, s.Localized, s.Value = Local, true, value
		}
	}
	return nil
}

// forNvlink returns the module by which nvlink assembles m, the PTX in one entry of a container.
func (m *Module) forNvlink(container fatbin.Fatbin, entry *fatbin.Entry) *Module {
	out := &Module{Origin: m.Origin, Symbols: m.Symbols, Machine: &MachineCode{Data: container.Data, Extension: ".fatbin", Toolkit: target.ReleaseFor(m.PTX.Version)}}
	out.Machine.Options, out.Machine.ptx = entry.Options, func() *ptxir.Module { return m.PTX }
	if slices.ContainsFunc(m.Symbols, func(s Symbol) bool { return s.Localized }) {
		out.Symbols, out.Machine.Data = slices.Clone(m.Symbols), withPTX(container, entry, m.PTX.Bytes())
		for i := range out.Symbols {
			out.Symbols[i].Keep = out.Symbols[i].Keep || out.Symbols[i].Localized // nvlink drops no variable
		}
	}
	return out
}

// withPTX returns a container of one entry, with all of its header's settings and with other
// PTX, uncompressed. Package fatbin describes the headers.
func withPTX(container fatbin.Fatbin, entry *fatbin.Entry, code []byte) []byte {
	const compressionFlags = 0x2000 | 0x8000
	le := binary.LittleEndian
	out := container.Filter(func(e *fatbin.Entry) bool { return e == entry })
	start := int(le.Uint16(out[6:]))
	payload := start + int(le.Uint32(out[start+4:]))
	out = slices.Concat(out[:payload], code, make([]byte, 8-len(code)%8)) // the text ends with a NUL
	le.PutUint64(out[8:], uint64(len(out)-start))
	header := out[start:payload]
	le.PutUint64(header[8:], uint64(len(out)-payload))
	le.PutUint32(header[16:], 0)
	le.PutUint64(header[40:], le.Uint64(header[40:])&^compressionFlags)
	le.PutUint64(header[56:], 0)
	return out
}
