//go:build unix

package tool

import (
	"os/exec"
	"syscall"
)

// killGroupOnCancel gives cmd a process group and kills all of it, since nvcc
// and cc do their work in children that would outlive them.
func killGroupOnCancel(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
