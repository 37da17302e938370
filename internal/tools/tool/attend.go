package tool

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// Attend runs the program at path in this process's place, with its streams and in its process group, and
// returns the exit code as a shell would. If ctx ends first, the program is asked to stop, so that it can tidy up.
func Attend(ctx context.Context, path string, args []string) (code int, err error) {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
