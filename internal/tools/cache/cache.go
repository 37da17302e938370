// Package cache keeps what tools have made, under a hash of all that went into it.
//
// Nothing here can fail a link. An entry that is missing or damaged is made again,
// and one that cannot be written is not kept.
//
// Go's own build cache, which rogpeppe/go-internal offers, has no limit of size.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// Dir returns the folder of all that ptxlink caches, or "" if this user has none.
func Dir() string {
	if dir := os.Getenv("PTXLINK_CACHE_DIR"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "ptxlink")
}

// A Store is a folder of entries, which any number of processes may use at once.
// A nil Store keeps nothing.
type Store struct {
	dir     string
	limit   int64
	writing sync.WaitGroup
	written atomic.Bool
}

// Open returns the store under root, which it keeps to about limit bytes. It touches no file.
func Open(root string, limit int64) *Store {
	if root == "" {
		return nil
	}
	return &Store{dir: filepath.Join(root, "parts"), limit: limit}
}

func (s *Store) path(key Key) string { return filepath.Join(s.dir, hex.EncodeToString(key[:])) }

// seal ends an entry. It covers the key, so that an entry under another's name counts as damaged.
func seal(key Key, data []byte) []byte {
	h := sha256.New()
	h.Write(key[:])
	h.Write(data)
	return h.Sum(nil)
}

// Get returns what was put under key.
func (s *Store) Get(key Key) ([]byte, bool) {
	if s == nil {
		return nil, false
	}
	entry, err := os.ReadFile(s.path(key))
	end := len(entry) - sha256.Size
	if err != nil || end < 0 || !bytes.Equal(entry[end:], seal(key, entry[:end])) {
		return nil, false
	}
	_ = os.Chtimes(s.path(key), time.Time{}, time.Now()) // it only puts off eviction
	return entry[:end:end], true
}

// Link gives an entry that Get has found a second name, which is quicker than a copy. The file starts with what was put, and must not be changed.
func (s *Store) Link(key Key, path string) error { return os.Link(s.path(key), path) }

// Put keeps data, which must not change afterwards. It writes in the background.
func (s *Store) Put(key Key, data []byte) {
	if s != nil {
		s.writing.Go(func() { s.write(key, data) })
	}
}

func (s *Store) write(key Key, data []byte) {
	if int64(len(data)) > s.limit {
		return
	}
	s.written.Store(true)
	if os.MkdirAll(s.dir, 0o777) == nil && s.charge(int64(sha256.Size+len(data))) == nil {
		_ = outfile.Replace(s.path(key), data, seal(key, data))
	}
}

// Close waits for what is being written, and then keeps the store to its limit.
func (s *Store) Close() {
	if s == nil {
		return
	}
	if s.writing.Wait(); s.written.Load() && s.charged() > s.limit {
		_ = s.shrink(s.limit / 4 * 3) // the next link tries again
	}
}
