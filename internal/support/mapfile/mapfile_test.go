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
		var set Set
		data, err := set.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(data, want) || (len(set.mapped) > 0) != (size >= minMapped) {
			t.Errorf("size %d: got %d bytes, mapped %v", size, len(data), len(set.mapped))
		}
		if err := errors.Join(set.Close(), set.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestErrorsNameThePathOnce(t *testing.T) {
	dir := t.TempDir()
	for path, cause := range map[string]error{dir: ErrFolder, filepath.Join(dir, "gone"): fs.ErrNotExist} {
		if _, err := Read(t.Context(), path); !errors.Is(err, cause) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("Read(%q) = %v, want %v", path, err, cause)
		}
	}
}

func TestStreamsAreBounded(t *testing.T) {
	if data, err := readAll(strings.NewReader("12345"), 0, 5); err != nil || string(data) != "12345" {
		t.Errorf("at the limit: %v, %v", data, err)
	}
	if _, err := readAll(strings.NewReader("123456"), 0, 5); err == nil {
		t.Error("read past the limit")
	}
}
