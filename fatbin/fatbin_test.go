package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"pgregory.net/rapid"
)

// pack makes a fatbin of one PTX entry for sm_90, whose header claims size.
func pack(code []byte, how Compression, size int) []byte {
	var flags uint64
	switch how {
	case LZ4:
		packed := make([]byte, lz4.CompressBlockBound(len(code)))
		n, _ := lz4.CompressBlock(code, packed, nil)
		code, flags = packed[:n], flagLZ4
	case Zstd:
		code, flags = zstd.EncodeTo(nil, code), flagZstd
	case None, Legacy:
	}
	padding := make([]byte, -len(code)&7)
	stored := uint64(len(code) + len(padding))
	header, _ := binary.Append(nil, binary.LittleEndian, []uint64{
		0x00100001ba55ed50, entryHeaderSize + stored,
		entryHeaderSize<<32 | 1, stored, uint64(len(code)), 90<<32 | 8<<16 | 3, 0, flags, 0, uint64(size),
	})
	return slices.Concat(header, code, padding)
}

func unpackAll(data []byte, limit int64) (codes [][]byte, err error) {
	all, err := Find(data)
	for _, f := range all {
		for _, e := range f.Entries {
			code, err := e.Unpack(limit)
			if err != nil {
				return nil, err
			}
			codes = append(codes, code)
		}
	}
	return codes, err
}

func TestSectionsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var section []byte
		var want [][]byte
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[ab\n]{1,300}`), 1, 4).Draw(t, "texts") {
			want = append(want, []byte(text))
			section = append(section, pack([]byte(text), Compression(rapid.IntRange(0, 2).Draw(t, "compression")), len(text))...)
			section = append(section, make([]byte, rapid.IntRange(0, 9).Draw(t, "gap"))...)
		}
		if got, err := unpackAll(section, 300); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestUnpackingIsBounded(t *testing.T) {
	big := bytes.Repeat([]byte("a"), 1<<20)
	for _, how := range []Compression{LZ4, Zstd} {
		if _, err := unpackAll(pack(big, how, len(big)), 1<<20-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%v over the limit: %v", how, err)
		}
		for _, claim := range []int{100, len(big) + 1, 1 << 30} {
			if _, err := unpackAll(pack(big, how, claim), 1<<40); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("%v that claims %d bytes: %v", how, claim, err)
			}
		}
	}
}

func TestLargePayloadsAreMeasuredFirst(t *testing.T) {
	large := bytes.Repeat([]byte("a large payload\n"), trustedSize/16+1)
	for _, how := range []Compression{LZ4, Zstd} {
		if got, err := unpackAll(pack(large, how, len(large)), 1<<30); err != nil || !bytes.Equal(got[0], large) {
			t.Errorf("%v: %v", how, err)
		}
		if _, err := unpackAll(pack(large, how, len(large)-1), 1<<30); err == nil || !strings.Contains(err.Error(), "does not unpack to") {
			t.Errorf("%v with a false size: %v", how, err)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	whole := pack([]byte("some code"), None, 0)
	for n := 1; n < len(whole); n++ {
		_, err := Parse(whole[:n])
		if _, ok := errors.AsType[*FormatError](err); !ok {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
}

// offload makes one of clang's containers around image.
func offload(version uint64, triple, image string) []byte {
	strings := "arch\x00sm_90\x00triple\x00" + triple + "\x00"
	pairs := []uint64{120, 125, 131, 138}
	if version == 2 {
		pairs = []uint64{120, 125, 5, 131, 138, uint64(len(triple))}
	}
	start := uint64(120 + len(strings))
	words := append([]uint64{version<<32 | 0xad10ff10, start + uint64(len(image)), 32, 1, 0, 72, 2, start, uint64(len(image))}, pairs...)
	header, _ := binary.Append(nil, binary.LittleEndian, append(words, 0, 0)[:15])
	return append(header, strings+image...)
}

func TestOffloadVersions(t *testing.T) {
	for version := uint64(1); version <= 2; version++ {
		section := append(offload(version, "amdgcn-amd-amdhsa", "BC\xc0\xde"), offload(version, "nvptx64-nvidia-cuda", ".version 8.0\n")...)
		all, err := appendSection(nil, OffloadSection, section)
		if err != nil || len(all) != 1 || all[0].Entries[0].Kind != PTX || all[0].Entries[0].Arch != "sm_90" {
			t.Errorf("version %d: got %+v, %v", version, all, err)
		}
	}
}

func FuzzFind(f *testing.F) {
	for how := range Legacy {
		f.Add(pack([]byte(".version 8.3\n.version 8.3\n"), how, 26))
	}
	f.Add(offload(1, "nvptx64", ".version 8.0\n"))
	f.Add(offload(2, "nvptx64", string(pack([]byte("x"), None, 0))))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 16
		_, _ = appendSection(nil, OffloadSection, data)
		measureLZ4(data, limit)
		codes, _ := unpackAll(data, limit)
		for _, code := range codes {
			if len(code) > max(limit, len(data)) {
				t.Errorf("unpacked %d bytes", len(code))
			}
		}
	})
}
