package fatbin

import (
	"bytes"
	"errors"
	"fmt"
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
	case e.Compression == None:
		return e.Stored, nil
	case e.Size > limit:
		return nil, fmt.Errorf("%d bytes is %w, %d", e.Size, ErrTooLarge, limit)
	}
	// At best, an LZ4 byte stands for 255, and 4 bytes of zstd for a block of 128 KiB.
	decode, bestRatio := decodeLZ4, int64(255)
	if e.Compression == Zstd {
		decode, bestRatio = decodeZstd, 32<<10
	}
	if e.Size < 0 || e.Size > bestRatio*int64(len(e.Stored)) {
		return nil, fmt.Errorf("damaged: %d bytes of %s cannot hold the %d that the header claims", len(e.Stored), e.Compression, e.Size)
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
