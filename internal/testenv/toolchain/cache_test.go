package toolchain

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTrimKeepsWhatWasLastAskedFor(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	ask := func(name string) string {
		dir, err := Cached(name, "key", func(string) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return dir
	}
	dirs := map[string]string{}
	for i, name := range []string{"other", "ours-reused", "ours-old", "ours-new"} {
		dirs[name] = ask(name)
		if err := os.Chtimes(filepath.Join(dirs[name], ".done"), time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
	}
	ask("ours-reused")
	if err := Trim("ours", 2); err != nil {
		t.Fatal(err)
	}
	for name, dir := range dirs {
		if got, want := exists(dir), name != "ours-old"; got != want {
			t.Errorf("%s is kept: %t, want %t", name, got, want)
		}
	}
}
