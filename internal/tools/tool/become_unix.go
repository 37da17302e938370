//go:build unix

package tool

import (
	"os"
	"syscall"
)

// Become makes this process the program at path, with the same streams, signals and
// parent. It returns only an error. Elsewhere than Unix it returns the program's exit code.
func Become(path string, args []string) (code int, err error) {
	return 0, syscall.Exec(path, append([]string{path}, args...), os.Environ())
}
