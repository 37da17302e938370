package child

import "syscall"

// widenPipe lets a module go through in one write, so that neither side waits for the other to be scheduled.
func widenPipe(fd uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, fd, syscall.F_SETPIPE_SZ, 1<<20) // the usual size works too
}
