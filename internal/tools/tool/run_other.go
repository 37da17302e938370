//go:build !linux

package tool

import "os/exec"

// runTied runs cmd. Only Linux can be told to kill it when this process dies.
func runTied(cmd *exec.Cmd) error { return cmd.Run() }
