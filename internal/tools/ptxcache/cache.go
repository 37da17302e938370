package ptxcache

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// An entry is the path of one file in the cache. Its first line is a comment
// with a checksum of its name and the rest.
type entry string

func (e entry) seal(text []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(filepath.Base(string(e)))), crc32.IEEETable, text)
	return fmt.Appendf(nil, "// ptxlink cache: %d bytes, CRC %08x", len(text), sum)
}

// load returns the entry's text, unless it is missing or damaged.
func (e entry) load() ([]byte, bool) {
	data, err := os.ReadFile(string(e))
	if err != nil {
		return nil, false
	}
	seal, text, _ := bytes.Cut(data, []byte("\n"))
	return text, bytes.Equal(seal, e.seal(text))
}

// get returns the entry's text, which build makes if need be. Parallel callers
// wait for one build, in this process or another. A cache that cannot be
// written costs only time.
func (e entry) get(ctx context.Context, build func() ([]byte, error)) ([]byte, error) {
	if text, ok := e.load(); ok {
		return text, nil
	}
	if os.MkdirAll(filepath.Dir(string(e)), 0o777) != nil {
		return build()
	}
	// The kernel drops the lock of a process that is killed.
	lock := flock.New(string(e) + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return build()
	}
	if text, ok := e.load(); ok {
		return text, nil
	}
	text, err := build()
	if err == nil {
		e.store(text)
	}
	return text, err
}

// store needs the lock, under which one temporary name is enough: what a
// killed writer left is overwritten, and never piles up.
func (e entry) store(text []byte) {
	temp := string(e) + ".tmp"
	data := append(append(e.seal(text), '\n'), text...)
	if os.WriteFile(temp, data, 0o666) != nil || os.Rename(temp, string(e)) != nil {
		os.Remove(temp)
	}
}
