package mapfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenGivesTheContents(t *testing.T) {
	for _, size := range []int{0, 1, minMapped - 1, minMapped, 1<<20 + 1} {
		want := bytes.Repeat([]byte("abc"), size)[:size]
		path := filepath.Join(t.TempDir(), "a file")
		if err := os.WriteFile(path, want, 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(f.Data, want) || f.mapped != (size >= minMapped) {
			t.Errorf("size %d: got %d bytes, mapped %v", size, len(f.Data), f.mapped)
		}
		if err := errors.Join(f.Close(), f.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestErrorsNameThePathOnce(t *testing.T) {
	dir := t.TempDir()
	for path, cause := range map[string]error{dir: ErrFolder, filepath.Join(dir, "gone"): fs.ErrNotExist} {
		if _, err := Open(path); !errors.Is(err, cause) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("Open(%q) = %v, want %v", path, err, cause)
		}
	}
}

func TestStreamsAreBounded(t *testing.T) {
	if f, err := readAll(strings.NewReader("12345"), 0, 5); err != nil || string(f.Data) != "12345" {
		t.Errorf("at the limit: %v, %v", f, err)
	}
	if _, err := readAll(strings.NewReader("123456"), 0, 5); err == nil {
		t.Error("read past the limit")
	}
}
