//go:build !unix

package tool

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

// Become runs the program at path with this process's streams, and returns its exit code.
func Become(path string, args []string) (code int, err error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console tells the program too
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}
