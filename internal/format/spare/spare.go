// Package spare keeps a file's PTX beside its machine code, where only ptxlink looks for it. --whole-program
// links from PTX, but a build that asks for machine code alone must not ship any: it would disclose the program,
// and the driver would run it on GPUs that the build left out.
//
// In a host object the PTX is in a section that host linkers drop. ld -r joins such sections, so each record
// in it says which cubins it belongs to. Numbers are little-endian:
//
//	u32 number of keys, u32 size of the fatbin, the keys, a fatbin of PTX
//
// clang's new offload driver takes the cubins out of their objects before it runs nvlink. There the PTX follows
// the cubin's last byte, where no reader of ELF sees it:
//
//	the cubin, a fatbin of PTX, u64 size of the fatbin, "ptxspare"
package spare

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

const (
	sectionName = ".ptxlink.ptx"
	trailerMark = "ptxspare"
	keySize     = 16
)

// A key stands for a cubin.
type key [keySize]byte

func keysOf(f fatbin.Fatbin) (keys []key) {
	for _, e := range f.Entries {
		if e.Kind == fatbin.Cubin {
			sum := sha256.Sum256(e.Stored)
			keys = append(keys, key(sum[:]))
		}
	}
	return keys
}

// SetAside returns a host object in which the relocatable PTX of some architectures, spelt as sm_90, has become spare.
func SetAside(data []byte, archs []string) ([]byte, error) {
	f, err := object.ParseELF(data)
	if err != nil {
		return nil, err
	}
	found, err := fatbin.Find(data)
	if err != nil {
		return nil, err
	}
	isSpare := func(e *fatbin.Entry) bool { return e.Kind == fatbin.PTX && slices.Contains(archs, e.Arch) }
	var records []byte
	edits := map[int][]hostobj.Edit{}
	for s := range f.Sections() {
		at := 0
		for _, container := range found {
			start := bytes.Index(s.Data[at:], container.Data)
			if container.Section != string(s.Name) || container.Section == fatbin.OffloadSection || !container.Relocatable || start < 0 {
				continue
			}
			start, at = at+start, at+start+len(container.Data)
			rest := container.Filter(func(e *fatbin.Entry) bool { return !isSpare(e) })
			if len(rest) == len(container.Data) {
				continue
			}
			padding := make([]byte, (len(container.Data)-len(rest))%8) // what follows stays aligned
			edits[s.Index] = append(edits[s.Index], hostobj.Edit{Start: start, End: at, Data: append(rest, padding...)})
			records = appendRecord(records, keysOf(container), container.Filter(isSpare))
		}
	}
	if len(edits) == 0 {
		return data, nil
	}
	if data, err = hostobj.Splice(data, edits); err != nil {
		return nil, err
	}
	return hostobj.AddExcluded(data, sectionName, records)
}

func appendRecord(out []byte, keys []key, ptx []byte) []byte {
	out = binary.LittleEndian.AppendUint32(out, uint32(len(keys)))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(ptx)))
	for _, k := range keys {
		out = append(out, k[:]...)
	}
	return append(out, ptx...)
}

// A Table is the spare PTX of a host object. Its records are listed under each of their keys.
type Table map[key][]*record

type record struct {
	keys map[key]bool
	ptx  fatbin.Fatbin
}

var errDamaged = errors.New("the PTX that ptxlink keeps for --whole-program is cut short")

// Read returns an object's table, which is empty if it has no spare PTX.
func Read(f *object.ELF) (Table, error) {
	table := Table{}
	for s := range f.Sections() {
		for data := s.Data; string(s.Name) == sectionName && len(data) > 0; {
			if len(data) < 8 {
				return nil, errDamaged
			}
			keysEnd := 8 + keySize*uint64(binary.LittleEndian.Uint32(data))
			end := keysEnd + uint64(binary.LittleEndian.Uint32(data[4:]))
			if end > uint64(len(data)) {
				return nil, errDamaged
			}
			ptx, err := parseOne(data[keysEnd:end])
			if err != nil {
				return nil, err
			}
			r := &record{keys: map[key]bool{}, ptx: ptx}
			for k := range slices.Chunk(data[8:keysEnd], keySize) {
				r.keys[key(k)], table[key(k)] = true, append(table[key(k)], r)
			}
			data = data[end:]
		}
	}
	return table, nil
}

func parseOne(data []byte) (fatbin.Fatbin, error) {
	all, err := fatbin.Parse(data)
	if err != nil {
		return fatbin.Fatbin{}, err
	} else if len(all) != 1 || slices.ContainsFunc(all[0].Entries, func(e fatbin.Entry) bool { return e.Kind != fatbin.PTX }) {
		return fatbin.Fatbin{}, errDamaged
	}
	return all[0], nil
}

// For returns the PTX that was set aside from one of the object's fatbins, which may have lost some cubins since.
// It has no entries if there is none.
func (t Table) For(container fatbin.Fatbin) fatbin.Fatbin {
	if len(t) == 0 {
		return fatbin.Fatbin{}
	}
	if keys := keysOf(container); len(keys) > 0 {
		for _, r := range t[keys[0]] {
			if !slices.ContainsFunc(keys, func(k key) bool { return !r.keys[k] }) {
				return r.ptx
			}
		}
	}
	return fatbin.Fatbin{}
}

// Append returns a cubin with a fatbin of its PTX after it.
func Append(cubin, ptx []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(slices.Concat(cubin, ptx), uint64(len(ptx))), trailerMark...)
}

// After returns the PTX that follows a cubin. It has no entries if there is none.
func After(cubin []byte) (fatbin.Fatbin, error) {
	rest, found := bytes.CutSuffix(cubin, []byte(trailerMark))
	if !found || len(rest) < 8 {
		return fatbin.Fatbin{}, nil
	}
	rest, size := rest[:len(rest)-8], binary.LittleEndian.Uint64(rest[len(rest)-8:])
	if size > uint64(len(rest)) {
		return fatbin.Fatbin{}, errDamaged
	}
	return parseOne(rest[uint64(len(rest))-size:])
}
