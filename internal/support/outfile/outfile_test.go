package outfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestWriteReplacesTheFileThatALinkPointsTo(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	testenv.Check(t, os.WriteFile(target, []byte("old"), 0o666))
	testenv.Check(t, os.Symlink("target", link))
	reader, err := os.Open(target)
	testenv.Check(t, err)
	defer reader.Close()

	testenv.Check(t, outfile.Write(t.Context(), link, []byte("new")))
	seen := make([]byte, 3)
	_, err = reader.Read(seen)
	testenv.Check(t, err)
	entries, _ := os.ReadDir(dir)
	if got := testenv.ReadFile(t, target); string(got) != "new" || string(seen) != "old" || len(entries) != 2 || entries[0].Type() != fs.ModeSymlink {
		t.Errorf("the file holds %q, an earlier reader sees %q, and the folder has %v", got, seen, entries)
	}
}

func TestWriteGoesIntoAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	testenv.Run(t, testenv.Program(t, "mkfifo"), pipe)
	written := make(chan error)
	go func() { written <- outfile.Write(t.Context(), pipe, []byte("data")) }()
	got := testenv.ReadFile(t, pipe)
	testenv.Check(t, <-written)
	if info, err := os.Stat(pipe); err != nil || info.Mode().IsRegular() || string(got) != "data" {
		t.Errorf("read %q, and the pipe is now %v, %v", got, info, err)
	}
}

func TestWriteGivesTheBareCause(t *testing.T) {
	err := outfile.Write(t.Context(), filepath.Join(t.TempDir(), "gone", "out"), nil)
	if _, named := errors.AsType[*fs.PathError](err); named || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %#v", err)
	}
}

func TestWriteKeepsTheMode(t *testing.T) {
	for _, mode := range []fs.FileMode{0o600, 0o777, 0o444} {
		path := filepath.Join(t.TempDir(), "out")
		testenv.Check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, mode), outfile.Write(t.Context(), path, []byte("new"))))
		if info, err := os.Stat(path); err != nil || info.Mode() != mode {
			t.Errorf("%v became %v, %v", mode, info, err)
		}
	}
}

func TestLockLosesNoUpdateOfAFileThatIsReplaced(t *testing.T) {
	const writers = 16
	path := filepath.Join(t.TempDir(), "out")
	testenv.Check(t, os.WriteFile(path, nil, 0o666))
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			unlock, err := outfile.Lock(t.Context(), path)
			if err != nil {
				return err
			}
			defer unlock()
			old, err := os.ReadFile(path)
			time.Sleep(time.Millisecond)
			return errors.Join(err, outfile.Replace(path, old, []byte("x")))
		})
	}
	testenv.Check(t, group.Wait())
	if got := testenv.ReadFile(t, path); len(got) != writers {
		t.Errorf("%d writers left %q", writers, got)
	}
}
