package cache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func entry(i int) (Key, []byte) {
	return NewKey([]string{fmt.Sprint(i)}), bytes.Repeat([]byte{byte(i)}, 4000)
}

func put(root string, limit int64, i int) {
	s := Open(root, limit)
	s.Put(entry(i))
	s.Close()
}

func has(t *testing.T, s *Store, i int) bool {
	key, want := entry(i)
	got, ok := s.Get(key)
	if ok && !bytes.Equal(got, want) {
		t.Errorf("entry %d holds other data", i)
	}
	return ok
}

func TestKeysTellWhereEachPartEnds(t *testing.T) {
	keys := map[Key]bool{
		NewKey([]string{"a", "b"}): true, NewKey([]string{"a b"}): true, NewKey([]string{"a"}, []byte("b")): true,
		NewKey(nil, []byte("a"), []byte("b")): true, NewKey(nil, []byte("ab")): true,
	}
	if len(keys) != 5 {
		t.Errorf("five jobs have %d keys", len(keys))
	}
}

func TestADamagedEntryIsMissingUntilItIsPutAgain(t *testing.T) {
	root := t.TempDir()
	s := Open(root, 1<<20)
	put(root, 1<<20, 1)
	put(root, 1<<20, 2)
	key, _ := entry(1)
	other, _ := entry(2)
	whole := testenv.ReadFile(t, s.path(key))
	for name, data := range map[string][]byte{
		"empty": nil, "short": whole[:100], "changed": append(bytes.Clone(whole[:len(whole)-1]), 9), "another's": testenv.ReadFile(t, s.path(other)),
	} {
		testenv.Check(t, os.WriteFile(s.path(key), data, 0o666))
		before := has(t, s, 1)
		if put(root, 1<<20, 1); before || !has(t, s, 1) {
			t.Errorf("%s: found before it was put again: %v", name, before)
		}
	}
}

func TestASecondNameStartsWithTheDataAndOutlivesTheEntry(t *testing.T) {
	root := t.TempDir()
	s, path := Open(root, 1<<20), filepath.Join(root, "second")
	put(root, 1<<20, 1)
	key, data := entry(1)
	testenv.Check(t, s.Link(key, path))
	testenv.Check(t, s.Clean())
	if !bytes.HasPrefix(testenv.ReadFile(t, path), data) || s.Link(key, path+".again") == nil {
		t.Error("the second name holds other data, or one was given to an entry that is gone")
	}
}

func TestTheLimitKeepsWhatWasUsedLast(t *testing.T) {
	const limit = 8 * blockSize
	root := t.TempDir()
	s := Open(root, limit)
	for i := range 8 {
		put(root, limit, i)
		key, _ := entry(i)
		testenv.Check(t, os.Chtimes(s.path(key), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Hour)))
	}
	has(t, s, 0)
	put(root, limit, 8)
	_, size, err := s.Usage()
	if err != nil || size > limit || !has(t, s, 0) || has(t, s, 1) || !has(t, s, 7) || !has(t, s, 8) {
		t.Errorf("it holds %d bytes, or the wrong entries: %v", size, err)
	}
}

func TestLinksShareAStoreThatKeepsShrinking(t *testing.T) {
	const limit = 16 * blockSize
	root := t.TempDir()
	var links sync.WaitGroup
	for link := range 8 {
		links.Go(func() {
			for i := range 50 {
				put(root, limit, (link+i)%40)
				has(t, Open(root, limit), i%40)
			}
		})
	}
	links.Wait()
	if _, size, err := Open(root, limit).Usage(); err != nil || size == 0 || size > 2*limit {
		t.Errorf("it holds %d bytes: %v", size, err)
	}
}

func TestCleaningTakesWhatAKilledLinkLeftAndNothingElse(t *testing.T) {
	root := t.TempDir()
	s := Open(root, 1<<20)
	put(root, 1<<20, 1)
	for _, name := range []string{outfile.TempPrefix + "1", "notes.txt"} {
		testenv.Check(t, os.WriteFile(filepath.Join(s.dir, name), []byte("text"), 0o666))
	}
	testenv.Check(t, s.Clean())
	if left, _ := os.ReadDir(s.dir); len(left) != 2 || left[1].Name() != "notes.txt" || s.charged() != 0 {
		t.Errorf("left %v", left)
	}
}

func TestAFullDiskKeepsNothing(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	root := t.TempDir()
	s := Open(root, 1<<20)
	testenv.Check(t, os.Mkdir(s.dir, 0o777))
	testenv.Check(t, os.Symlink("/dev/full", filepath.Join(s.dir, ledgerName)))
	if put(root, 1<<20, 1); has(t, s, 1) {
		t.Error("an entry was kept that the ledger does not count")
	}
}

func TestIdentityChangesWithTheProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ptxas")
	missing := Identity(path)
	testenv.Check(t, os.WriteFile(path, []byte("one"), 0o666))
	first := Identity(path)
	testenv.Check(t, os.WriteFile(path, []byte("other"), 0o666))
	if missing != "" || first == "" || Identity(path) == first {
		t.Errorf("got %q, %q and %q", missing, first, Identity(path))
	}
}
