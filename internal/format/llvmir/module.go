// Package llvmir reads LLVM bitcode at the level of its records, edits it, and
// writes chosen parts of a module out as a smaller one. It decides nothing.
//
// That is all a linker needs in order to keep LLVM away from dead code: [Parse]
// lists a module's globals, [Module.Read] tells what one of them uses, and
// [Module.Extract] writes a module that holds only the ones asked for. Instructions
// are never built as objects. A record is copied, with the operands that number
// a value, an attribute list or a metadata node given their new numbers.
//
// Edits are kept beside the records, and made as they are copied:
//
//   - [Inst.Replace], [Inst.Before] and [Inst.After] add instructions.
//   - [Definition.SetParams] changes a function's signature.
//   - [Definition.SetImage] changes a variable's initialiser.
//   - A [Binding] renames a global, or moves it to another address space.
//
// LLVM's own lazy loading would still parse each module's debug metadata, and would let the order of the inputs pick among
// definitions. In an extract the losers are declarations, so LLVM's linker has no choice left. The price is that this package must
// know every kind of instruction record. A new one, which LLVM adds every few years, is an error. A module with an unknown kind of
// debug node has all its nodes copied, and an edit then compiles more. The library llir/llvm reads only LLVM's text.
package llvmir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// The magic numbers of raw bitcode and of the wrapper that may precede it.
const (
	Magic        = "BC\xc0\xde"
	WrapperMagic = "\xde\xc0\x17\x0b"
)

// A Module is a parsed module's table of contents. It keeps the bytes that it
// was parsed from, and is safe for concurrent use.
type Module struct {
	Producer   string
	Triple     string
	DataLayout string
	Source     string
	Asm        string
	// Globals are in the order of the file, in which a global's index is its value number.
	Globals []Global

	version  uint64
	sections []string
	blocks   struct{ types, attrGroups, attrLists, constants, metadata, kinds bitstream.Block }
	verbatim []bitstream.Block // tables that number nothing which Extract renumbers

	load    sync.Once
	loadErr error
	tables
}

// Unwrap returns the raw bitcode in data, without a wrapper header.
func Unwrap(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte(WrapperMagic)) {
		const headerSize = 20
		if len(data) < headerSize {
			return nil, errors.New("the bitcode wrapper header is cut short")
		}
		offset, size := uint64(binary.LittleEndian.Uint32(data[8:])), uint64(binary.LittleEndian.Uint32(data[12:]))
		if offset+size > uint64(len(data)) {
			return nil, fmt.Errorf("the bitcode wrapper promises %d bytes at offset %d, but there are only %d in all", size, offset, len(data))
		}
		data = data[offset : offset+size]
	}
	if !bytes.HasPrefix(data, []byte(Magic)) {
		return nil, errors.New("not LLVM bitcode")
	}
	return data, nil
}

// Parse reads the header and the globals of raw or wrapped bitcode, and skips the rest.
func Parse(data []byte) (*Module, error) {
	data, err := Unwrap(data)
	if err != nil {
		return nil, err
	}
	m := &Module{}
	var modules []bitstream.Block
	var strtab string
	top := bitstream.Open(data)
	for top.Next() && err == nil {
		switch top.Sub.ID {
		case blockIdentification:
			err = m.readIdentification(top.Sub.Open())
		case blockModule:
			modules = append(modules, top.Sub)
		case blockStrtab:
			c := top.Sub.Open()
			for c.Next() {
				strtab = string(c.Blob)
			}
			err = c.Err()
		}
	}
	switch {
	case err != nil:
		return nil, err
	case top.Err() != nil:
		return nil, top.Err()
	case len(modules) == 0:
		return nil, errors.New("damaged bitcode: it holds no module")
	case len(modules) > 1:
		return nil, fmt.Errorf("this bitcode holds %d modules; take them apart with llvm-modextract", len(modules))
	}
	if err := m.readModule(modules[0].Open(), strtab); err != nil {
		return nil, err
	}
	return m, m.markAnnotatedKernels()
}

// LLVMVersion returns the major version of the LLVM that wrote the module, or
// 0 if its producer does not say.
func (m *Module) LLVMVersion() int {
	rest, ok := strings.CutPrefix(m.Producer, "LLVM")
	major, _, _ := strings.Cut(rest, ".")
	if n, err := strconv.Atoi(major); ok && err == nil {
		return n
	}
	return 0
}

// FromRust reports whether rustc's own build of LLVM wrote the module.
func (m *Module) FromRust() bool { return strings.Contains(m.Producer, "-rust") }

func (m *Module) readIdentification(c *bitstream.Cursor) error {
	for c.Next() {
		switch {
		case c.IsBlock:
		case c.Code == identProducer:
			m.Producer = text(c.Ops)
		case c.Code == identEpoch && len(c.Ops) > 0 && c.Ops[0] != 0:
			return fmt.Errorf("bitcode from %q is of epoch %d, and only epoch 0 can be read", m.Producer, c.Ops[0])
		}
	}
	return c.Err()
}

func (m *Module) readModule(c *bitstream.Cursor, strtab string) error {
	var fields arena
	m.Globals = make([]Global, 0, len(strtab)/48) // a guess that saves most regrowth
	var names bitstream.Block
	var assembly []string // from LLVM 23, a record for each fragment
	nextBody := 0
	for c.Next() {
		switch {
		case !c.IsBlock && c.Code == moduleAsm:
			assembly = append(assembly, text(c.Ops))
		case !c.IsBlock:
			m.readModuleRecord(c, strtab, &fields)
		case c.Sub.ID == blockFunction:
			nextBody = m.placeBody(c, nextBody)
		case c.Sub.ID == blockValueNames:
			names = c.Sub
		default:
			m.placeBlock(c.Sub)
		}
	}
	m.Asm = strings.Join(assembly, "\n")
	if m.nextFunction(nextBody) < len(m.Globals) {
		c.Fail("a function has no body")
	}
	if c.Err() != nil || m.version >= 2 {
		return c.Err()
	}
	return m.readNames(names.Open())
}

func (m *Module) readModuleRecord(c *bitstream.Cursor, strtab string, fields *arena) {
	switch c.Code {
	case moduleVersion:
		m.version = field(c.Ops, 0)
	case moduleTriple:
		m.Triple = text(c.Ops)
	case moduleLayout:
		m.DataLayout = text(c.Ops)
	case moduleSource:
		m.Source = text(c.Ops)
	case moduleSection:
		m.sections = append(m.sections, text(c.Ops))
	case moduleVariable, moduleFunction, moduleAlias, moduleAliasOld, moduleIFunc:
		m.readGlobal(c, strtab, fields)
	}
}

func (m *Module) placeBlock(b bitstream.Block) {
	switch b.ID {
	case blockTypes:
		m.blocks.types = b
	case blockAttrGroups:
		m.blocks.attrGroups = b
	case blockAttrLists:
		m.blocks.attrLists = b
	case blockConstants:
		m.blocks.constants = b
	case blockMetadata:
		// Before LLVM 3.8 a second metadata block held the kinds.
		if m.blocks.metadata.ID == 0 {
			m.blocks.metadata = b
		}
	case blockMetadataKinds:
		m.blocks.kinds = b
	case blockBundleTags, blockSyncScopes:
		m.verbatim = append(m.verbatim, b)
	}
}

// placeBody gives the current block to the first defined function at or after
// from: bodies are stored in the order of their functions.
func (m *Module) placeBody(c *bitstream.Cursor, from int) int {
	i := m.nextFunction(from)
	if i == len(m.Globals) {
		c.Fail("a function body has no function")
		return i
	}
	m.Globals[i].block = new(c.Sub)
	return i + 1
}

func (m *Module) nextFunction(i int) int {
	for i < len(m.Globals) && (m.Globals[i].Kind != Function || !m.Globals[i].Defined) {
		i++
	}
	return i
}

// readNames reads the table that held the names of globals before LLVM 5.
func (m *Module) readNames(c *bitstream.Cursor) error {
	for c.Next() {
		start := 1
		if c.Code == nameOfFunc {
			start = 2
		}
		switch {
		case c.IsBlock || c.Code != nameOfValue && c.Code != nameOfFunc:
		case len(c.Ops) < start || c.Ops[0] >= uint64(len(m.Globals)):
			c.Fail("a name belongs to no global")
		default:
			m.Globals[c.Ops[0]].Name = text(c.Ops[start:])
		}
	}
	return c.Err()
}

func text(ops []uint64) string {
	var s strings.Builder
	s.Grow(len(ops))
	for _, op := range ops {
		s.WriteByte(byte(op))
	}
	return s.String()
}

// field returns ops[i]. Records have grown over time, and a missing field is zero.
func field(ops []uint64, i int) uint64 {
	if i < len(ops) {
		return ops[i]
	}
	return 0
}

// An arena keeps the operands of many records in few allocations.
type arena struct {
	free []uint64
	size int
}

func (a *arena) keep(ops []uint64) []uint64 {
	if len(ops) > len(a.free) {
		a.size = min(max(a.size+a.size/2, 64), 2048)
		a.free = make([]uint64, max(a.size, len(ops)))
	}
	n := copy(a.free, ops)
	kept := a.free[:n:n]
	a.free = a.free[n:]
	return kept
}
