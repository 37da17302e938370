package cache

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// Listing the entries would take longer than most links. So the file "ledger" grows by
// a byte for each block that is about to be written, and its length gives the store's
// size. That needs no lock, has nothing to damage, and counts what a killed link leaves.
const (
	ledgerName = "ledger"
	blockSize  = 4096
)

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

func (s *Store) charge(size int64) error {
	ledger, err := os.OpenFile(filepath.Join(s.dir, ledgerName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = ledger.Write(make([]byte, blocks(size)))
	return errors.Join(err, ledger.Close())
}

func (s *Store) charged() int64 {
	info, err := os.Stat(filepath.Join(s.dir, ledgerName))
	if err != nil {
		return 0
	}
	return info.Size() * blockSize
}

// list returns the entries, and the files that were to become entries. The folder may hold others, which are left alone.
func (s *Store) list() (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		name := entry.Name()
		if len(name) == 2*sha256.Size && strings.Trim(name, "0123456789abcdef") == "" || strings.HasPrefix(name, outfile.TempPrefix) {
			if info, err := entry.Info(); err == nil {
				files = append(files, info)
			}
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

// Usage returns the number of entries, and the room that they take.
func (s *Store) Usage() (entries int, size int64, err error) {
	files, err := s.list()
	for _, f := range files {
		size += blocks(f.Size()) * blockSize
	}
	return len(files), size, err
}

// Clean removes every entry.
func (s *Store) Clean() error { return s.shrink(-1) }

// shrink keeps the entries that were used last, as far as they fit.
func (s *Store) shrink(room int64) error {
	files, err := s.list()
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var kept int64
	for _, f := range files {
		if (kept+blocks(f.Size()))*blockSize <= room {
			kept += blocks(f.Size())
		} else if removeErr := os.Remove(filepath.Join(s.dir, f.Name())); err == nil && !errors.Is(removeErr, fs.ErrNotExist) {
			err = removeErr
		}
	}
	if truncateErr := os.Truncate(filepath.Join(s.dir, ledgerName), kept); err == nil && !errors.Is(truncateErr, fs.ErrNotExist) {
		err = truncateErr
	}
	return err
}
