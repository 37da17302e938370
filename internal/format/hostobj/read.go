// Package hostobj handles the host's side of a CUDA device link: it reads what
// a compiled object expects of that link, and writes the object that meets it.
//
// An object with relocatable device code cannot register its kernels with the
// CUDA runtime, since they are not linked yet. With nvcc and clang's old offload
// driver, its constructor instead passes a callback to a function that it
// leaves undefined, __cudaRegisterLinkedBinary followed by its module ID. With
// clang's new driver it has no constructor, only a record of each kernel and
// variable. The device-link object holds the linked fatbin, defines those
// functions, and when all have been called registers the fatbin, calls the
// callbacks and registers the records.
//
// nvcc -dlink spends most of its time having a C compiler make that object.
package hostobj

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

const (
	registerPrefix = "__cudaRegisterLinkedBinary"
	wrapperPrefix  = "__fatbinwrap"
	anchorPrefix   = "__ptxlink_register_"
)

// An Object is what a relocatable ELF object needs from a device link.
type Object struct {
	Machine uint16
	// Modules are the IDs of the modules that it leaves to a device link to
	// register. There is one, unless ld -r joined several objects.
	Modules []string
	// Records are the kernels and variables of clang's new offload driver.
	Records []Record
	// Registers are the IDs that it registers, if it came from a device link.
	Registers []string
	// Anchored reports that an earlier device link registers its Records.
	Anchored bool
	// HasPartialLink reports that it holds the output of nvcc's device link with -r.
	HasPartialLink bool
	// Defines are the host symbols for an archive's index.
	Defines []string
	// CXXLibrary is the C++ library that it calls, as -l names it, or empty.
	CXXLibrary string
	// Launches are patterns for the kernels that its host code names. Only nvcc -dc lists them, and sets ListsLaunches.
	Launches      []string
	ListsLaunches bool
}

// IsPartialLink reports whether it came from a device link with -r, and so its Modules are other objects'.
func (o *Object) IsPartialLink() bool {
	return len(o.Modules) > 0 && !slices.Contains(o.Defines, wrapperPrefix+o.Modules[0])
}

// The C++ libraries.
const (
	LibStdCXX = "stdc++"
	LibCXX    = "c++"
)

// A Record is clang's description of a kernel or variable: its host address,
// its name and its size, in three words.
type Record struct {
	Symbol string // of the entry that holds the words
	Offset int64  // of the words in the entry

	Kernel, Extern, Constant bool
}

// Read reads a relocatable object.
func Read(f *object.ELF) (*Object, error) {
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	o := &Object{Machine: f.Machine}
	for s := range f.Sections() {
		if name := string(s.Name); name == ".nvHRKE" || name == ".nvHRKI" { // host references to kernels, external and internal
			o.ListsLaunches = true
			o.Launches = append(o.Launches, strings.FieldsFunc(string(s.Data), func(r rune) bool { return r == 0 })...)
		}
	}
	for _, s := range symbols {
		if s.Bind == object.BindLocal {
			o.HasPartialLink = o.HasPartialLink || bytes.Contains(s.Name, []byte("__sti__cudaRegisterLocal_"))
			continue
		}
		id, registers := bytes.CutPrefix(s.Name, []byte(registerPrefix))
		switch {
		case s.Section != object.Undefined:
			o.Defines = append(o.Defines, string(s.Name))
			if registers {
				o.Registers = append(o.Registers, string(id))
			}
			if err := o.addRecord(f, s); err != nil {
				return nil, err
			}
		case registers:
			o.Modules = append(o.Modules, string(id))
		case bytes.HasPrefix(s.Name, []byte(anchorPrefix)):
			o.Anchored = true
		case bytes.Contains(s.Name, []byte("St3__1")):
			o.CXXLibrary = LibCXX
		case o.CXXLibrary == "" && isCXXRuntime(s.Name):
			o.CXXLibrary = LibStdCXX
		}
	}
	return o, nil
}

// isCXXRuntime knows guards, exceptions, new, delete and the std namespace.
func isCXXRuntime(name []byte) bool {
	for _, prefix := range [...]string{"__cxa_guard", "__cxa_throw", "__cxa_pure", "__gxx_", "_Zn", "_Zd", "_ZS", "_ZNS", "_ZNKS", "_ZTVN10__cxxabi"} {
		if bytes.HasPrefix(name, []byte(prefix)) {
			return true
		}
	}
	return false
}

// The flags of an offloading entry.
const (
	entryTypeMask = 7
	entryGlobal   = 0
	entryManaged  = 1
	entryExtern   = 8
	entryConstant = 16
)

// addRecord adds s if it is an offloading entry for CUDA. Up to LLVM 19 that is
// {address, name, size, u32 flags, u32 data}, in a section for CUDA alone. From
// LLVM 20, {u64 0, u16 version, u16 language, u32 flags} comes first.
func (o *Object) addRecord(f *object.ELF, s object.Symbol) error {
	if s.Type != object.SymbolObject || !bytes.Contains(s.Name, []byte("offloading.entry.")) {
		return nil
	}
	const languageCUDA = 2
	section := f.SectionAt(s.Section)
	entry := section.Data[min(s.Value, uint64(len(section.Data))):]
	r := Record{Symbol: string(s.Name)}
	var flags uint32
	switch name := string(section.Name); {
	case name == "cuda_offloading_entries" && len(entry) >= 32:
		flags = binary.LittleEndian.Uint32(entry[24:])
	case name == "llvm_offload_entries" && len(entry) >= 40 && entry[10] == languageCUDA:
		r.Offset, flags = 16, binary.LittleEndian.Uint32(entry[12:])
	default:
		return nil
	}
	r.Kernel = binary.LittleEndian.Uint64(entry[r.Offset+16:]) == 0
	r.Extern, r.Constant = flags&entryExtern != 0, flags&entryConstant != 0
	switch flags & entryTypeMask {
	case entryGlobal:
		o.Records = append(o.Records, r)
	case entryManaged:
		return fmt.Errorf("%q is a managed variable from clang's new offload driver, which is not supported", s.Name)
	}
	// The rest are texture and surface references, which CUDA 12 removed.
	return nil
}
