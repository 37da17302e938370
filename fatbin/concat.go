package fatbin

import (
	"bytes"
	"fmt"
)

// nvcc -concat compresses the payloads of similar entries as one. The result is an entry of its own
// kind, whose header goes on with a count, a size, and the header of each member. There the
// field that would give the header's size gives the member's offset in the unpacked payload.
const (
	kindConcatenated = 0x100
	// maxMembers is far more than there are architectures. Each costs an unpacking of them all.
	maxMembers = 128
)

// members returns the entries that a concatenated one stands for.
func members(group Entry, offset int) ([]Entry, error) {
	table := group.whole[entryHeaderSize:u32(group.whole[4:])]
	if len(table) < 8 || u32(table) == 0 || u32(table) > maxMembers {
		return nil, errorAt(offset, "a concatenated entry has no list of members that can be read")
	}
	entries, rest := make([]Entry, u32(table)), table[8:]
	for i := range entries {
		header, ok := slice(rest, 0, memberHeaderSize(rest))
		if !ok {
			return nil, errorAt(offset, "a concatenated entry ends inside the header of member %d", i)
		}
		start, size := u32(header[4:]), u64(header[8:])
		if start > uint64(group.Size) || size > uint64(group.Size)-start {
			return nil, errorAt(offset, "member %d of a concatenated entry is not within its %d bytes", i, group.Size)
		}
		e := describe(header)
		e.Compression, e.Size, e.whole = group.Compression, int64(size), group.whole
		e.Obfuscated = e.Obfuscated || group.Obfuscated
		if group.Compression == None {
			e.Stored = group.Stored[start : start+size : start+size]
		} else if e.group, e.start = &group, int64(start); i == 0 {
			e.Stored = group.Stored
		}
		entries[i], rest = e, rest[len(header):]
	}
	return entries, nil
}

// memberHeaderSize works out what is not recorded: a header ends with the NUL of its last string, padded to 8 bytes.
func memberHeaderSize(data []byte) uint64 {
	size := uint64(entryHeaderSize)
	if len(data) < entryHeaderSize {
		return size
	}
	const source = 32
	for _, at := range []uint64{source, u32(data[20:])} {
		if place, ok := slice(data, at, 8); ok && at != 0 {
			if size = max(size, at+8); u32(place) != 0 {
				size = max(size, u32(place)+u32(place[4:])+1)
			}
		}
	}
	return (size + 7) &^ 7
}

func (e *Entry) unpackMember(limit int64) ([]byte, error) {
	all, err := e.group.unpack(limit)
	if err != nil {
		return nil, err
	}
	code, ok := slice(all, uint64(e.start), uint64(e.Size))
	if !ok {
		return nil, fmt.Errorf("damaged: its %d bytes are not within the %d that it was compressed with", e.Size, len(all))
	}
	return bytes.Clone(code), nil // so that the others' are freed
}
