package bitcode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/object"
)

var (
	// ErrNotBitcode means that the data holds no bitcode in any known form.
	ErrNotBitcode = errors.New("not LLVM bitcode")
	// ErrTooLarge means that a payload unpacks to more than the caller's limit.
	ErrTooLarge = errors.New("unpacks to more than the limit")
)

const rustObjectMagic = "RUST_OBJECT"

// Unpack returns the raw bitcode that data is or holds. The result is a part
// of data unless it had to be inflated, in which case it is at most limit bytes.
func Unpack(data []byte, limit int64) ([]byte, error) {
	if payload, ok := bytes.CutPrefix(data, []byte(rustObjectMagic)); ok {
		deflated, err := rustObjectData(payload)
		if err != nil {
			return nil, err
		}
		if data, err = inflate(deflated, limit); err != nil {
			return nil, err
		}
	} else if !isBitcode(data) {
		data = object.EmbeddedBitcode(data)
	}
	if !isBitcode(data) {
		return nil, ErrNotBitcode
	}
	return llvmir.Unwrap(data)
}

func isBitcode(data []byte) bool {
	return bytes.HasPrefix(data, []byte(llvmir.Magic)) || bytes.HasPrefix(data, []byte(llvmir.WrapperMagic))
}

var errCutShort = errors.New("the RUST_OBJECT payload is cut short")

func rustObjectData(p []byte) ([]byte, error) {
	if len(p) < 8 {
		return nil, errCutShort
	}
	var header uint64
	switch version := binary.LittleEndian.Uint32(p); version {
	case 1:
		header = 4
	case 2:
		header = 8 + uint64(binary.LittleEndian.Uint32(p[4:]))
	default:
		return nil, fmt.Errorf("the RUST_OBJECT payload is of version %d; only 1 and 2 exist", version)
	}
	if header+8 > uint64(len(p)) {
		return nil, errCutShort
	}
	size, rest := binary.LittleEndian.Uint64(p[header:]), p[header+8:]
	if size > uint64(len(rest)) {
		return nil, errCutShort
	}
	return rest[:size], nil
}

// inflate unpacks deflated. The format does not state the unpacked size, so
// data that grows far more than bitcode does is first measured without being kept.
func inflate(deflated []byte, limit int64) ([]byte, error) {
	const usualRatio = 8
	limit = min(limit, 1<<62)
	size := min(limit, usualRatio*int64(len(deflated))+4096)
	var out bytes.Buffer
	for {
		out.Reset()
		n, err := inflateTo(&out, deflated, size)
		if err != nil || n <= size {
			return out.Bytes(), err
		}
		if size, err = inflateTo(io.Discard, deflated, limit); err != nil {
			return nil, err
		}
		if size > limit {
			return nil, fmt.Errorf("the RUST_OBJECT payload %w of %d bytes", ErrTooLarge, limit)
		}
		out.Grow(int(size) + bytes.MinRead)
	}
}

// inflateTo writes at most one byte more than limit.
func inflateTo(w io.Writer, deflated []byte, limit int64) (int64, error) {
	n, err := io.Copy(w, io.LimitReader(flate.NewReader(bytes.NewReader(deflated)), limit+1))
	if err != nil {
		return n, fmt.Errorf("the RUST_OBJECT payload is damaged: %w", err)
	}
	return n, nil
}
