package outfile

import (
	"context"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other ptxlink is changing the file or folder at path. It writes nothing,
// and the kernel unlocks for a process that is killed. The only error is ctx's: where there
// is nothing to lock, or the file system has no locks, the caller goes on without one.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	// On Windows a lock would keep its own holder from replacing the file.
	for runtime.GOOS != "windows" {
		before, err := os.Stat(path)
		if err != nil || !before.IsDir() && !before.Mode().IsRegular() {
			break
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if locked, _ := lock.TryLockContext(ctx, 5*time.Millisecond); !locked {
			break
		}
		// The last holder may have put a new file there, which has a lock of its own.
		if now, err := os.Stat(path); err == nil && os.SameFile(before, now) {
			return func() { _ = lock.Close() }, nil
		}
		_ = lock.Close()
	}
	return func() {}, ctx.Err()
}
