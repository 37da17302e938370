//go:build unix

package device

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// childVariable has the test program launch one kernel of the image that it names. A process of
// its own is needed because the driver prints through C's streams, and a panic ruins the context.
const childVariable = "PTXLINK_TEST_CHILD_IMAGE"

// inChild launches a kernel on two threads, and returns all that was printed. The last
// line is "done", or the error. The kernel's one parameter is the number 7.
func inChild(t *testing.T, image, kernel string) string {
	t.Helper()
	self, err := os.Executable()
	testenv.Check(t, err)
	cmd := testenv.Command(t, self, kernel)
	cmd.Env = append(cmd.Env, childVariable+"="+image)
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return strings.TrimSpace(string(said))
}

func runChild(image, kernel string) {
	err := errors.Join(launchOnce(image, kernel), flushC())
	if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("done")
	}
}

func launchOnce(path, name string) error {
	image, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	devices, err := driver.Devices()
	if err != nil {
		return err
	}
	gpu, err := devices[0].Open()
	if err != nil {
		return err
	}
	defer gpu.Close()
	module, err := gpu.Load(image)
	if err != nil {
		return err
	}
	kernel, err := module.Kernel(name)
	if err != nil {
		return err
	}
	// Unloading is one of the calls at which the driver prints.
	return errors.Join(kernel.Run(driver.Launch{Block: driver.Dim{X: 2}}, 7), module.Unload())
}

// flushC writes out C's streams, which a Go program does not do when it ends.
func flushC() error {
	libc, err := purego.Dlopen("libc.so.6", purego.RTLD_NOW)
	if err != nil {
		return err
	}
	var fflush func(uintptr) int32
	purego.RegisterLibFunc(&fflush, libc, "fflush")
	if fflush(0) != 0 {
		return errors.New("fflush failed")
	}
	return nil
}
