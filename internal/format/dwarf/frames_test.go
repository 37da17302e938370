package dwarf

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

func frameEntry(cites uint64, rest int) []byte {
	entry := binary.LittleEndian.AppendUint32(nil, math.MaxUint32)
	entry = binary.LittleEndian.AppendUint64(entry, uint64(8+rest))
	return append(binary.LittleEndian.AppendUint64(entry, cites), make([]byte, rest)...)
}

func TestEachFrameCitesTheCommonEntryBeforeIt(t *testing.T) {
	common := frameEntry(math.MaxUint64, 4)
	got := slices.Concat(common, frameEntry(0, 12), common, frameEntry(64, 4), common, frameEntry(0, 0))
	want := slices.Concat(common, frameEntry(0, 12), common, frameEntry(56, 4), common, frameEntry(104, 0))
	if PairFrames(got); !bytes.Equal(got, want) {
		t.Errorf("got\n%x\nwant\n%x", got, want)
	}
}

func FuzzPairFrames(f *testing.F) {
	whole := slices.Concat(frameEntry(7, 0), frameEntry(math.MaxUint64, 4), frameEntry(9, 4))
	for end := range len(whole) + 1 {
		f.Add(whole[:end])
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		once := bytes.Clone(section)
		PairFrames(once)
		twice := bytes.Clone(once)
		if PairFrames(twice); !bytes.Equal(once, twice) {
			t.Errorf("%x became %x, and then %x", section, once, twice)
		}
	})
}
