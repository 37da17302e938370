package tool

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// runTied runs cmd, which leads a process group, so that the kernel kills the
// group if this process dies, as by SIGKILL, with no chance to do so itself.
func runTied(cmd *exec.Cmd) error {
	// The program gets this signal when the thread that started it ends.
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// Its children do not. They inherit the reading end of a pipe instead, which
	// is set to signal the group when the writing end, ours alone, closes.
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		return err
	}
	fd := theirs.Fd()
	// A kernel that refuses these still kills the program itself.
	set := func(command, value int) { _, _ = unix.FcntlInt(fd, command, value) }
	set(unix.F_SETSIG, int(unix.SIGKILL))
	set(unix.F_SETOWN, -cmd.Process.Pid)
	set(unix.F_SETFL, unix.O_ASYNC)
	defer set(unix.F_SETFL, 0) // what a finished program leaves running, such as a compiler cache, may stay
	return cmd.Wait()
}
