//go:build !unix

package tool

import "os/exec"

// killGroupOnCancel keeps exec's default, which kills the program alone.
func killGroupOnCancel(*exec.Cmd) {}
