// Package outfile writes output files whole or not at all.
package outfile

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/ptxlink/ptxlink/internal/support/stream"
)

// Write replaces the file at path with data, through a temporary file beside
// it, so that a reader or a failure finds the old content or the new and never
// a part. The file keeps its mode and owner. It writes through a symbolic link, and straight into a device or a pipe.
// A name such as /dev/stdout adds to what that descriptor has received.
// Errors are ctx's, or bare causes for the caller to put a name to.
func Write(ctx context.Context, path string, data []byte) error {
	err := Locate(path).write(ctx, data)
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

func (p Place) write(ctx context.Context, data []byte) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case p.fd >= 0:
		file, err := duplicate(p.fd)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = stream.Cancellable(ctx, file).Write(data)
		return err
	case p.open || p.info != nil && !p.info.Mode().IsRegular():
		return stream.Use(ctx, p.path, os.O_WRONLY|os.O_APPEND, func(file *os.File) error {
			_, err := file.Write(data)
			return err
		})
	}
	return Replace(p.path, data)
}

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".ptxlink-"

// Replace is Write for a path that only ever holds an ordinary file. The data may be in pieces.
func Replace(path string, data ...[]byte) error { return replace(path, 0o666, data) }

// ReplaceProgram is Replace for a file that, if it is new, is to be executable.
func ReplaceProgram(path string, data []byte) error { return replace(path, 0o777, [][]byte{data}) }

func replace(path string, mode fs.FileMode, data [][]byte) error {
	if _, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err // such as a loop of links, which renaming would break
	}
	old, err := os.Lstat(path)
	inherits := err == nil && old.Mode().IsRegular()
	if inherits {
		mode = old.Mode().Perm() // from the start, so that a private file is never readable
	}
	file, err := createBeside(path, mode)
	if err != nil {
		return err
	}
	if inherits {
		copyOwner(file, old)
		_ = file.Chmod(mode) // it undoes the umask; some file systems have no modes
	}
	for i := 0; i < len(data) && err == nil; i++ {
		_, err = file.Write(data[i])
	}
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

// TempBeside returns a random name for a file that is to be renamed to path.
func TempBeside(path string) string {
	dir, _ := filepath.Split(path)
	return dir + TempPrefix + strconv.FormatUint(rand.Uint64(), 36)
}

// createBeside is os.CreateTemp with a mode.
func createBeside(path string, mode fs.FileMode) (*os.File, error) {
	for {
		file, err := os.OpenFile(TempBeside(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
