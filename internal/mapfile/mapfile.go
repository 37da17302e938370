// Package mapfile gives the contents of an input file as a read-only slice,
// mapping large files so that the parts nobody looks at are never read.
package mapfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
)

const (
	// Below this size one read is cheaper than a mapping and its page faults.
	minMapped = 32 << 10
	// A pipe or a device can go on for ever, and all of it would be in memory.
	maxStream = 1 << 30
)

// ErrFolder is the cause when the path names a folder.
var ErrFolder = errors.New("is a folder, not a file")

// A File is the contents of a file.
type File struct {
	// Data must not be written to, nor used after Close.
	Data   []byte
	mapped bool
}

// Open returns the contents of the file, pipe or device at path. An error
// reads "PATH: cause", and wraps fs.ErrNotExist, fs.ErrPermission or ErrFolder
// where one of them is the cause. No descriptor stays open.
func Open(path string) (*File, error) {
	file, err := open(path)
	if err != nil {
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = withPath.Err
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func open(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, ErrFolder
	}
	size := info.Size()
	if info.Mode().IsRegular() && size >= minMapped && size <= math.MaxInt {
		// Some file systems cannot map; reading still works there.
		if data, err := mapReadOnly(f, int(size)); err == nil {
			return &File{Data: data, mapped: true}, nil
		}
	}
	return readAll(f, size, max(size, maxStream))
}

func readAll(r io.Reader, expected, limit int64) (*File, error) {
	buf := bytes.NewBuffer(make([]byte, 0, min(expected, maxStream)+bytes.MinRead))
	n, err := buf.ReadFrom(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if n > limit {
		return nil, fmt.Errorf("gives more than %d MiB; save it to a file and name that", limit>>20)
	}
	return &File{Data: buf.Bytes()[:n:n]}, nil
}

// Close releases the contents. It may be called more than once.
func (f *File) Close() error {
	data, mapped := f.Data, f.mapped
	*f = File{}
	if !mapped {
		return nil
	}
	return unmap(data)
}
