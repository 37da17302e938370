package fatbin

import (
	"bytes"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// clang's container is LLVM's OffloadBinary. Its offsets count from its start.
//
//	header  magic, u32 version, u64 size, u64 offset of the entries, and u64
//	        size of the one entry (version 1) or number of entries (version 2)
//	entry   u16 image kind, u16 language, u32 flags, u64 offset and u64 number
//	        of string pairs, u64 offset and u64 size of the image
//	pair    u64 offset of the key, u64 offset of the value, and in version 2
//	        u64 size of the value
const (
	offloadMagic      = "\x10\xff\x10\xad"
	offloadHeaderSize = 32
	offloadEntrySize  = 40
	// Real entries have two or three short strings. The bounds keep entries
	// that share their strings from costing quadratic time.
	maxOffloadPairs  = 32
	maxOffloadString = 128
)

func parseOffload(data []byte, offset int) (Fatbin, error) {
	if len(data) < offloadHeaderSize || string(data[:4]) != offloadMagic {
		return Fatbin{}, errorAt(offset, "no offloading header starts here")
	}
	count, pairSize := uint64(1), uint64(16)
	switch version := u32(data[4:]); version {
	case 1:
	case 2:
		count, pairSize = u64(data[24:]), 24
	default:
		return Fatbin{}, errorAt(offset+4, "its version is %d, and only versions 1 and 2 are known", version)
	}
	whole, _ := slice(data, 0, u64(data[8:]))
	entries, ok := slice(whole, u64(data[16:]), count*offloadEntrySize)
	if !ok || len(whole) < offloadHeaderSize || count > uint64(len(whole)) {
		return Fatbin{}, errorAt(offset, "it claims %d bytes and %d entries, and %d bytes are left", u64(data[8:]), count, len(data))
	}
	f, room := Fatbin{Data: whole}, len(whole)
	for ; len(entries) > 0; entries = entries[offloadEntrySize:] {
		pairs, pairsOK := slice(whole, u64(entries[8:]), min(u64(entries[16:]), maxOffloadPairs)*pairSize)
		image, imageOK := slice(whole, u64(entries[24:]), u64(entries[32:]))
		if room -= len(image); !pairsOK || !imageOK || room < 0 {
			return Fatbin{}, errorAt(offset, "an entry does not fit in its %d bytes", len(whole))
		}
		if !bytes.HasPrefix(offloadString(whole, pairs, pairSize, "triple"), []byte("nvptx")) {
			continue
		}
		found, err := offloadEntries(image, string(offloadString(whole, pairs, pairSize, "arch")), offset)
		if err != nil {
			return Fatbin{}, err
		}
		f.Entries = append(f.Entries, found...)
	}
	return f, nil
}

func offloadString(whole, pairs []byte, pairSize uint64, key string) []byte {
	at := func(offset uint64) []byte {
		s := whole[min(offset, uint64(len(whole))):]
		s, _, _ = bytes.Cut(s[:min(len(s), maxOffloadString)], []byte{0})
		return s
	}
	for ; len(pairs) > 0; pairs = pairs[pairSize:] {
		if string(at(u64(pairs))) == key {
			return at(u64(pairs[8:]))
		}
	}
	return nil
}

// offloadEntries goes by the image's content, as clang calls a cubin an "object".
func offloadEntries(image []byte, arch string, offset int) ([]Entry, error) {
	e := Entry{Arch: arch, Stored: image, Size: int64(len(image))}
	switch object.Sniff(image) {
	case object.Fatbin:
		f, err := parseFatbin(image, offset)
		return f.Entries, err
	case object.Cubin:
		e.Kind = Cubin
	case object.PTX:
		e.Kind = PTX
	case object.Bitcode:
		e.Kind = Bitcode
	default:
		e.Kind = Other
	}
	return []Entry{e}, nil
}
