package llvmir

import (
	"errors"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A record is one record of the bitstream, kept.
type record struct {
	code uint32
	ops  []uint64
}

// tables holds what function bodies refer to by number. It is read when the
// first definition of a module is needed, which for most modules is never.
type tables struct {
	types      []record // by type number
	typeNames  map[typeID][]uint64
	attrGroups map[uint64]attrGroupRecord
	attrLists  []record
	constants  []constant // numbered after the globals
	// Most of a module's metadata is debug information, and most links want none of either.
	plainNodes, allNodes moduleNodes

	builtOnce sync.Once
	built     []Type // by type number

	kindsOnce sync.Once
	kinds     map[uint64]string // of metadata

	attrsOnce sync.Once
	attrsErr  error
}

func (m *Module) loadTables() error {
	m.load.Do(func() {
		if m.version == 0 {
			m.loadErr = errors.New("this bitcode is older than LLVM 3.3; pass it through a newer llvm-dis and llvm-as")
			return
		}
		if m.loadErr = m.loadAttributes(); m.loadErr != nil {
			return
		}
		var store arena
		for _, read := range []func(*arena) error{m.readTypes, m.readModuleConstants} {
			if m.loadErr = read(&store); m.loadErr != nil {
				return
			}
		}
	})
	return m.loadErr
}

// loadAttributes reads that table alone, which is small beside the metadata.
func (m *Module) loadAttributes() error {
	m.attrsOnce.Do(func() { m.attrsErr = m.readAttributes(new(arena)) })
	return m.attrsErr
}

func readRecords(b bitstream.Block, store *arena) ([]record, error) {
	var records []record
	c := b.Open()
	for c.Next() {
		if !c.IsBlock {
			records = append(records, record{c.Code, store.keep(c.Ops)})
		}
	}
	return records, c.Err()
}

func (m *Module) readAttributes(store *arena) error {
	groups, err := readRecords(m.blocks.attrGroups, store)
	if err != nil {
		return err
	}
	m.attrGroups = make(map[uint64]attrGroupRecord, len(groups))
	for _, g := range groups {
		if len(g.ops) > 2 {
			m.attrGroups[g.ops[0]] = attrGroupRecord{g.ops[1], g.ops[2:]}
		}
	}
	m.attrLists, err = readRecords(m.blocks.attrLists, store)
	return err
}

func (m *Module) readModuleConstants(store *arena) (err error) {
	m.constants, err = readConstants(m.blocks.constants, store)
	return err
}

// moduleNodes is a module's metadata, which is read when it is first wanted. If it is damaged, the rest counts as missing.
type moduleNodes struct {
	metadata
	once sync.Once
	err  error
}

func (m *Module) nodes(withDebug bool) *moduleNodes {
	md := &m.plainNodes
	if withDebug {
		md = &m.allNodes
	}
	md.once.Do(func() { md.err = md.read(m.blocks.metadata, new(arena), withDebug) })
	return md
}

// valueCount is the number of module-level values. A function's own follow them.
func (m *Module) valueCount() uint32 { return uint32(len(m.Globals) + len(m.constants)) }

// A typeID is an index into a module's types.
type typeID uint32

// noType stands for a type that nothing here needs to know, such as a pointer's.
const noType = ^typeID(0)

func (m *Module) readTypes(store *arena) error {
	records, err := readRecords(m.blocks.types, store)
	m.typeNames = map[typeID][]uint64{}
	for _, r := range records {
		if r.code == typeStructName {
			m.typeNames[typeID(len(m.types))] = r.ops
		} else if r.code != typeCount {
			m.types = append(m.types, r)
		}
	}
	return err
}

func (m *Module) typ(id typeID) record {
	if int64(id) < int64(len(m.types)) {
		return m.types[id]
	}
	return record{}
}

// signature returns the result and parameters of a function type.
func (m *Module) signature(id typeID) (result typeID, params []uint64, ok bool) {
	t := m.typ(id)
	if t.code != typeFunction || len(t.ops) < 2 {
		return noType, nil, false
	}
	return typeID(t.ops[1]), t.ops[2:], true
}

// element returns the type of member i of an array, a vector or a struct.
func (m *Module) element(id typeID, i uint64) typeID {
	switch t := m.typ(id); t.code {
	case typeArray, typeVector:
		return typeID(field(t.ops, 1))
	case typeStruct, typeNamedStruct:
		if i+1 > i && i+1 < uint64(len(t.ops)) {
			return typeID(t.ops[i+1])
		}
	}
	return noType
}

func (m *Module) findType(code uint32, ops ...uint64) typeID {
	return typeID(slices.IndexFunc(m.types, func(t record) bool { return t.code == code && slices.Equal(t.ops, ops) }))
}
