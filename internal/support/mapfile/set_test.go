//go:build unix

package mapfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// mapInto maps a new file, which is old enough for any write to show in its time.
func mapInto(t *testing.T, set *Set) (path string, data []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "input")
	testenv.Check(t, os.WriteFile(path, make([]byte, 4*minMapped), 0o666))
	testenv.Check(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	data, err := set.Open(t.Context(), path)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = set.Close() })
	return path, data
}

func TestGuardBlamesTheFileThatChanged(t *testing.T) {
	scan := func(data []byte) error {
		if bytes.IndexByte(data, 1) >= 0 {
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	cut := func(path string) error { return os.Truncate(path, 0) }
	rewrite := func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte{1}, 4*minMapped), 0o666) }
	for name, c := range map[string]struct {
		change func(path string) error
		read   func(data []byte) error
	}{
		"cut short":                {cut, scan},
		"cut short, then removed":  {func(path string) error { return errors.Join(cut(path), os.Remove(path)) }, scan},
		"rewritten, so an error":   {rewrite, scan},
		"rewritten, so a bad read": {rewrite, func(data []byte) error { return []error{nil}[data[0]] }},
	} {
		var set Set
		mapInto(t, &set)
		path, data := mapInto(t, &set)
		testenv.Check(t, c.change(path))
		if err := set.Guard(func() error { return c.read(data) }); !errors.Is(err, ErrChanged) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAReplacedFileHasNotChanged(t *testing.T) {
	var set Set
	path, _ := mapInto(t, &set)
	testenv.Check(t, errors.Join(os.WriteFile(path+".new", nil, 0o666), os.Rename(path+".new", path)))
	testenv.Check(t, set.Check())
}

func TestGuardHidesNoBug(t *testing.T) {
	var set Set
	mapInto(t, &set)
	defer func() {
		if cause := recover(); cause != "bug" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_ = set.Guard(func() error { panic("bug") })
}
