package toolchain

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Cached returns the cache folder for name and key, and has build fill it unless
// that has been done. The key must hold all that the contents depend on. Other
// processes wait their turn, and an interrupted build starts again.
func Cached(name, key string, build func(dir string) error) (string, error) {
	sum := sha256.Sum256([]byte(key))
	dir := Cache("builds", fmt.Sprintf("%s-%x", name, sum[:8]))
	done := filepath.Join(dir, ".done")
	if exists(done) {
		_ = os.Chtimes(done, time.Time{}, time.Now()) // for Trim; a cache that is read-only still serves
		return dir, nil
	}
	return dir, locked(dir, func() error {
		if exists(done) {
			return nil
		}
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
			return err
		}
		if err := build(dir); err != nil {
			return err
		}
		return os.WriteFile(done, nil, 0o644)
	})
}

// Trim removes the cache's folders whose names start with prefix, but for the keep
// that were last asked for.
func Trim(prefix string, keep int) error {
	marks, err := filepath.Glob(Cache("builds", prefix+"*", ".done"))
	if err != nil || len(marks) <= keep {
		return err
	}
	used := map[string]time.Time{}
	for _, mark := range marks {
		if info, err := os.Stat(mark); err == nil {
			used[mark] = info.ModTime()
		}
	}
	slices.SortFunc(marks, func(a, b string) int { return used[b].Compare(used[a]) })
	for _, mark := range marks[keep:] {
		// The mark goes first, so that half a folder never passes for a whole one.
		dir := filepath.Dir(mark)
		err = errors.Join(err, os.RemoveAll(mark), os.RemoveAll(dir), os.RemoveAll(dir+".lock"))
	}
	return err
}

// locked runs f while no other process does so for path.
func locked(path string, f func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(f(), lock.Unlock())
}

var buildPtxlink = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("PTXLINK_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := statSources(root); err != nil {
		return "", err
	}
	// go build leaves an up-to-date file alone, so all packages' tests share one.
	latest := Cache("ptxlink", "latest")
	var path string
	err = locked(latest, func() error {
		cmd := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", latest, "./cmd/ptxlink")
		cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
		if _, err := Output(cmd); err != nil {
			return err
		}
		path, err = snapshot(latest)
		return err
	})
	return path, err
})

// statSources looks at each of the command's source files. go test reuses a result until a file that the test
// itself looked at changes, and would otherwise pass a changed linker on an earlier one's result.
func statSources(root string) error {
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{println (print $.Dir "/" .)}}{{end}}` +
		`{{range .EmbedFiles}}{{println (print $.Dir "/" .)}}{{end}}{{println .Dir}}{{end}}`
	cmd := exec.CommandContext(context.Background(), "go", "list", "-deps", "-buildvcs=false", "-f", files, "./cmd/ptxlink")
	cmd.Dir = root
	list, err := Output(cmd)
	for path := range strings.Lines(list + filepath.Join(root, "go.mod")) {
		exists(strings.TrimSuffix(path, "\n"))
	}
	return err
}

// Ptxlink builds the repository's ptxlink command and returns its path.
// PTXLINK_TEST_BINARY names one to use in its place.
func Ptxlink() (string, error) { return buildPtxlink() }

// snapshot copies a binary to where no later build replaces it under a running
// test, and removes copies that have not been asked for in a day.
func snapshot(binary string) (string, error) {
	data, err := os.ReadFile(binary)
	if err != nil {
		return "", err
	}
	dir, err := Cached("ptxlink-binary", "bin/"+string(data), func(dir string) error {
		// The build crate watches the linker's folder, and other tests touch the cache's.
		return errors.Join(os.Mkdir(filepath.Join(dir, "bin"), 0o755), os.WriteFile(filepath.Join(dir, "bin", "ptxlink"), data, 0o755))
	})
	if err != nil {
		return "", err
	}
	err = os.Chtimes(dir, time.Now(), time.Now())
	copies, _ := filepath.Glob(Cache("builds", "ptxlink-binary-*"))
	for _, old := range copies {
		if info, statErr := os.Stat(old); statErr == nil && time.Since(info.ModTime()) > 24*time.Hour {
			err = errors.Join(err, os.RemoveAll(old))
		}
	}
	return filepath.Join(dir, "bin", "ptxlink"), err
}
