// Package mapfile gives the contents of an input file as a read-only slice,
// mapping large files so that the parts nobody looks at are never read.
package mapfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/ptxlink/ptxlink/internal/support/stream"
)

const (
	// Below this size one read is cheaper than a mapping and its page faults.
	minMapped = 32 << 10
	// A pipe or a device can go on for ever, and all of it would be in memory.
	maxStream = 1 << 30
)

var (
	// ErrFolder is the cause when the path names a folder.
	ErrFolder = errors.New("is a folder, not a file")
	// ErrEndless is the cause when a pipe or a device gives too much.
	ErrEndless = fmt.Errorf("gives more than %d MiB; save it to a file and name that", maxStream>>20)
)

type file struct {
	path   string
	data   []byte
	mapped fs.FileInfo // the file as it was then, or nil if data is a copy
}

// Read returns a copy of the contents of the file, pipe or device at path. An
// error reads "PATH: cause", and wraps ctx's error, fs.ErrNotExist,
// fs.ErrPermission, ErrFolder or ErrEndless where one of them is the cause.
func Read(ctx context.Context, path string) ([]byte, error) {
	f, err := open(ctx, path, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return f.data, nil
}

// open maps a regular file of at least mapFrom bytes, and reads anything else.
func open(ctx context.Context, path string, mapFrom int64) (*file, error) {
	f := &file{path: path}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = ErrFolder
	case info.Mode().IsRegular():
		err = f.load(mapFrom)
	default:
		err = stream.Use(ctx, path, os.O_RDONLY, func(r *os.File) (err error) {
			f.data, err = readAll(r, 0, maxStream)
			return err
		})
	}
	if err != nil {
		return nil, named(path, err)
	}
	return f, nil
}

func named(path string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (f *file) load(mapFrom int64) error {
	r, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	info, err := r.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	if size >= mapFrom && size <= math.MaxInt {
		// Some file systems cannot map; reading still works there.
		if data, err := mapReadOnly(r, int(size)); err == nil {
			f.data, f.mapped = data, info
			return nil
		}
	}
	f.data, err = readAll(r, size, max(size, maxStream))
	return err
}

// readAll reads in chunks, since a buffer that doubles would hold several times the limit by the time that it passed it.
func readAll(r io.Reader, expected, limit int64) ([]byte, error) {
	const firstChunk, largestChunk = 512, 16 << 20
	var chunks [][]byte
	for size, total := min(expected, maxStream)+firstChunk, int64(0); ; size = min(2*size, largestChunk) {
		chunk := make([]byte, size)
		n, err := io.ReadFull(r, chunk)
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		chunks, total = append(chunks, chunk[:n:n]), total+int64(n)
		switch {
		case err != nil && !ended:
			return nil, err
		case total > limit:
			return nil, ErrEndless
		case ended && len(chunks) == 1:
			return chunks[0], nil
		case ended:
			return slices.Clip(slices.Concat(chunks...)), nil
		}
	}
}
