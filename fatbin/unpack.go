package fatbin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Compression is how an entry's payload is packed.
type Compression int

// The compression methods.
const (
	None Compression = iota
	LZ4
	Zstd
	Legacy // of toolkits that predate LZ4; not supported
)

func (c Compression) String() string {
	switch c {
	case LZ4:
		return "lz4"
	case Zstd:
		return "zstd"
	case Legacy:
		return "legacy"
	case None:
	}
	return "none"
}

func compression(flags uint64) Compression {
	switch {
	case flags&flagZstd != 0:
		return Zstd
	case flags&flagLZ4 != 0:
		return LZ4
	case flags&flagOldPacking != 0:
		return Legacy
	}
	return None
}

var (
	// ErrTooLarge is the cause when an entry would unpack to more than the limit.
	ErrTooLarge = errors.New("over the limit on unpacked size")
	// ErrOpaque is the cause when only NVIDIA's tools can unpack an entry.
	ErrOpaque = errors.New("only NVIDIA's tools can unpack it")
)

// trustedSize is the most that is allocated on a header's word alone. A larger
// payload is first measured, which takes time but little memory.
const trustedSize = 16 << 20

// Unpack returns the entry's code, or ErrTooLarge, before any work, if it would
// have to make more than limit bytes. An entry that is not compressed is
// returned in place. PTX comes without the NULs that pad it.
func (e *Entry) Unpack(limit int64) ([]byte, error) {
	code, err := e.unpack(limit)
	if err != nil {
		return nil, fmt.Errorf("%s for %s: %w", e.Kind, e.Arch, err)
	}
	if e.Kind == PTX {
		code = bytes.TrimRight(code, "\x00")
	}
	return code, nil
}

func (e *Entry) unpack(limit int64) ([]byte, error) {
	switch {
	case e.Obfuscated, e.Compression == Legacy:
		return nil, ErrOpaque
	case e.group != nil:
		return e.unpackMember(limit)
	case e.Compression == None:
		return e.Stored, nil
	case e.Size > limit:
		return nil, fmt.Errorf("%d bytes is %w, %d", e.Size, ErrTooLarge, limit)
	}
	decode, measure := decodeLZ4, measureLZ4
	if e.Compression == Zstd {
		decode, measure = decodeZstd, measureZstd
	}
	if (e.Size < 0 || e.Size > trustedSize) && measure(e.Stored, e.Size) != e.Size {
		return nil, fmt.Errorf("damaged: it does not unpack to the %d bytes that the header claims", e.Size)
	}
	code, err := decode(e.Stored, int(e.Size))
	if err != nil {
		return nil, fmt.Errorf("damaged %s data: %w", e.Compression, err)
	}
	if int64(len(code)) != e.Size {
		return nil, fmt.Errorf("damaged: it unpacks to %d bytes, and the header claims %d", len(code), e.Size)
	}
	return code, nil
}

func decodeLZ4(packed []byte, size int) ([]byte, error) {
	code := make([]byte, size)
	n, err := lz4.UncompressBlock(packed, code)
	if err != nil {
		return nil, err
	}
	return code[:n], nil
}

// measureLZ4 adds up a block's runs. Each is a token with two 4-bit lengths,
// that many literals, and, but for the last, the offset of a match.
func measureLZ4(packed []byte, _ int64) (size int64) {
	length := func(n byte) int64 {
		total := int64(n)
		for more := n == 15; more && len(packed) > 0; packed = packed[1:] {
			total, more = total+int64(packed[0]), packed[0] == 255
		}
		return total
	}
	for len(packed) > 0 {
		token := packed[0]
		packed = packed[1:]
		literals := length(token >> 4)
		if size += literals; literals+2 > int64(len(packed)) {
			break
		}
		packed = packed[literals+2:]
		size += 4 + length(token&15)
	}
	return size
}

// measureZstd returns the unpacked size, counting no further than just past claimed.
func measureZstd(packed []byte, claimed int64) int64 {
	const largestWindow = 128 << 20 // of any compression level
	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	if err != nil {
		return 0
	}
	defer decoder.Close()
	size, err := io.Copy(io.Discard, io.LimitReader(decoder, claimed+1))
	if err != nil {
		return 0
	}
	return size
}

// One decoder serves every goroutine, and never writes past its buffer's capacity.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(packed []byte, size int) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	// With a little room to spare, the decoder copies whole words.
	return decoder.DecodeAll(packed, make([]byte, 0, size+16))
}
