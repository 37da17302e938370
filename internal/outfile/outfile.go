// Package outfile writes output files whole or not at all.
package outfile

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// Write replaces the file at path with data, through a temporary file beside
// it, so that a reader or a failure finds the old content or the new and never
// a part. It writes through a symbolic link, and straight into a device or a pipe.
// Errors are bare causes, for the caller to put a name to.
func Write(path string, data []byte) error {
	err := write(path, data)
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

func write(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return os.WriteFile(path, data, 0o666)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	file, err := createBeside(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one to report
	}
	return err
}

// createBeside is os.CreateTemp with the permissions of an ordinary new file.
func createBeside(path string) (*os.File, error) {
	for {
		name := filepath.Join(filepath.Dir(path), ".ptxlink-"+strconv.FormatUint(rand.Uint64(), 36))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
