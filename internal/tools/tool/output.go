package tool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// An IncompleteError reports a program that claimed success without writing all of its output,
// as ptxas does for sm_90 and later when the disk fills.
type IncompleteError struct {
	Program, Path string
	Cause         error
	kept          bool // Path is in the user's folder
}

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("%s did not write all of %s: %v", e.Program, filepath.Base(e.Path), e.Cause)
}

// Help names the likely cause.
func (e *IncompleteError) Help() string {
	if e.kept {
		return "make room in " + filepath.Dir(e.Path) + ", or name another folder with --save-temps=DIR"
	}
	return "make room in " + filepath.Dir(filepath.Dir(e.Path)) + ", or name another folder for temporary files in TMPDIR"
}

// ReadOutput reads the file that a program wrote, and has check say whether it is whole.
// The error is an *IncompleteError. In a dry run there is no file, and it returns nil.
func (r *Runner) ReadOutput(program, path string, check func([]byte) error) ([]byte, error) {
	if err := r.CheckWritten(program, path); err != nil || r.DryRun {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = check(data)
	}
	if err != nil {
		return nil, &IncompleteError{program, path, err, r.KeepDir != ""}
	}
	return data, nil
}

// CheckWritten is ReadOutput for a file whose reader will notice any damage but its being empty.
func (r *Runner) CheckWritten(program, path string) error {
	if info, err := os.Stat(path); !r.DryRun && (err != nil || info.Size() == 0) {
		return &IncompleteError{program, path, errors.New("it is empty or missing"), r.KeepDir != ""}
	}
	return nil
}

// IsMachineFault reports an error that says nothing of a program's input: a file could not be
// written, or the program was killed, as it is for want of memory. To try another way
// after one would make the output depend on luck.
func IsMachineFault(err error) bool {
	if failed, ok := errors.AsType[*Error](err); ok {
		exit, started := errors.AsType[*exec.ExitError](failed)
		if !started {
			return errors.Is(failed, syscall.ENOMEM) || errors.Is(failed, syscall.EAGAIN)
		}
		status, ok := exit.Sys().(syscall.WaitStatus)
		return ok && status.Signaled() && status.Signal() == syscall.SIGKILL
	}
	_, incomplete := errors.AsType[*IncompleteError](err)
	_, file := errors.AsType[*fs.PathError](err)
	return incomplete || file
}
