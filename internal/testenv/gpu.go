package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

var openGPU = sync.OnceValues(func() (*driver.Context, error) {
	devices, err := driver.Devices()
	if err != nil {
		return nil, err
	}
	if len(devices) == 0 {
		return nil, errNoDevice
	}
	return devices[0].Open()
})

var errNoDevice = errors.New("the NVIDIA driver sees no device")

// GPU returns a context on the first GPU, which all of the process's tests
// share. With no GPU it skips the test, unless artefacts are being replayed:
// that is done only to reach a GPU.
//
// Name a test that calls it TestGPU..., so that scripts/pack-gpu-tests finds it.
func GPU(tb testing.TB) *driver.Context {
	tb.Helper()
	ctx, err := openGPU()
	if !HasGPU() {
		tb.Skipf("needs a GPU: %v", err)
	}
	Check(tb, err)
	return ctx
}

// HasGPU reports whether GPU would go on and not skip.
func HasGPU() bool {
	_, err := openGPU()
	absent := errors.Is(err, driver.ErrNotInstalled) || errors.Is(err, errNoDevice)
	return !absent || Replaying()
}

// The variables that name a folder of stored artefacts.
const (
	recordVariable = "PTXLINK_TEST_RECORD"
	replayVariable = "PTXLINK_TEST_REPLAY"
)

// Replaying reports whether Stored returns artefacts that were built elsewhere.
func Replaying() bool { return os.Getenv(replayVariable) != "" }

// Recording reports whether Stored keeps its artefacts for another machine.
func Recording() bool { return os.Getenv(recordVariable) != "" }

// Stored returns a folder that build has filled. It lets a GPU test be built on
// one machine and run on another that has no Go or Rust: call it before GPU, and
// use those tools only inside build.
//
// With PTXLINK_TEST_RECORD=DIR the folder is kept under DIR, by package, test and
// name. With PTXLINK_TEST_REPLAY=DIR it is taken from there and build is not
// called. With neither it is temporary.
func Stored(tb testing.TB, name string, build func(dir string)) string {
	tb.Helper()
	if Replaying() {
		dir := storedPath(tb, os.Getenv(replayVariable), name)
		_, err := os.Stat(dir)
		Check(tb, err)
		return dir
	}
	dir := tb.TempDir()
	if Recording() {
		dir = storedPath(tb, os.Getenv(recordVariable), name)
		Check(tb, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)))
	}
	build(dir)
	return dir
}

func storedPath(tb testing.TB, store, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	Check(tb, err)
	pkg, err := filepath.Rel(Root(tb), dir)
	Check(tb, err)
	return filepath.Join(store, pkg, tb.Name(), name)
}
