package cache

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// Once returns what is under key, and has build make it if need be. Callers that
// want the same entry, in this process or another, wait for one build. It is for
// what takes seconds to make, and is wanted by many links at once.
func (s *Store) Once(ctx context.Context, key Key, build func() ([]byte, error)) ([]byte, error) {
	if data, ok := s.Get(key); ok {
		return data, nil
	}
	if s == nil || os.MkdirAll(s.dir, 0o777) != nil {
		return build()
	}
	// The kernel drops the lock of a process that is killed, and its file then goes as any temporary one does.
	lock := flock.New(filepath.Join(s.dir, outfile.TempPrefix+hex.EncodeToString(key[:])))
	if locked, _ := lock.TryLockContext(ctx, 20*time.Millisecond); locked { // a folder that has no locks only costs time
		defer os.Remove(lock.Path())
		defer lock.Close()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if data, ok := s.Get(key); ok {
		return data, nil
	}
	data, err := build()
	if err == nil {
		s.write(key, data)
	}
	return data, err
}
