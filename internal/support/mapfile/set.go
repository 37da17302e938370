package mapfile

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"sync"
	"unsafe"
)

// ErrChanged is the cause when a file was cut short or written to while it was mapped.
var ErrChanged = errors.New("the file changed while it was being read")

// A Set holds the files that one task reads. A mapping shows what others write
// to its file, and faults where they have cut it short, so their contents must
// be touched only within Guard, and trusted only after Check.
//
// The zero Set is empty. Its methods are safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	mapped []*file
}

// Open returns the contents of the file, pipe or device at path, which must not
// be written to, nor used after Close. Errors are as for Read. No descriptor
// stays open.
func (s *Set) Open(ctx context.Context, path string) ([]byte, error) {
	f, err := open(ctx, path, minMapped)
	if err != nil {
		return nil, err
	}
	if f.mapped != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mapped = append(s.mapped, f)
	}
	return f.data, nil
}

// Check returns an error that reads "PATH: cause" and wraps ErrChanged, if a
// mapped file is no longer what it was.
func (s *Set) Check() error {
	return s.blame(func(f *file) bool {
		// A file that was removed, or replaced by another, lives on in its mapping.
		now, err := os.Stat(f.path)
		return err == nil && os.SameFile(now, f.mapped) && (now.Size() != f.mapped.Size() || !now.ModTime().Equal(f.mapped.ModTime()))
	})
}

// Guard calls read. If that fails or panics and a file has changed, it returns
// Check's error instead. Any other panic is a bug, and goes on. It covers the
// calling goroutine only.
func (s *Set) Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		// The address tells even of a file that has been put back or removed since.
		if fault, ok := cause.(interface{ Addr() uintptr }); ok {
			if err = s.blame(func(f *file) bool { return f.holds(fault.Addr()) }); err != nil {
				return
			}
		}
		if err = s.Check(); err == nil {
			panic(cause)
		}
	}()
	if err = read(); err != nil {
		if changed := s.Check(); changed != nil {
			return changed
		}
	}
	return err
}

func (s *Set) blame(guilty func(*file) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.mapped {
		if guilty(f) {
			return named(f.path, ErrChanged)
		}
	}
	return nil
}

func (f *file) holds(address uintptr) bool {
	return address-uintptr(unsafe.Pointer(unsafe.SliceData(f.data))) < uintptr(len(f.data))
}

// Close releases the contents of every file. It may be called more than once.
func (s *Set) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.mapped {
		err = errors.Join(err, unmap(f.data))
	}
	s.mapped = nil
	return err
}
