//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// measureFloor times what no linker that uses libLLVM can avoid.
func measureFloor(ctx context.Context, o options) ([]row, error) {
	rust, err := toolchain.FindRust()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ptxlink-floor")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	floor := filepath.Join(dir, "floor")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s", "-o", floor, "github.com/ptxlink/ptxlink/bench/floor")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := toolchain.Output(build); err != nil {
		return nil, err
	}

	rows := []row{{name: "start a Go program"}, {name: "start it and load libLLVM"}}
	for i, args := range [][]string{nil, {rust.LibLLVM()}} {
		res, err := measure(ctx, job{command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
			return exec.CommandContext(ctx, floor, args...), nil
		}}, o.limit)
		if err != nil {
			return nil, err
		}
		rows[i].results = []result{res}
	}
	return rows, nil
}

// measureThreads times the largest program with 1, 2, 4, ... threads.
func measureThreads(ctx context.Context, o options, own linker) ([]row, error) {
	p, err := kernels.Named("many_2000")
	if err != nil {
		return nil, err
	}
	build, err := p.Build(kernels.Release)
	if err != nil {
		return nil, err
	}
	var rows []row
	for threads := 1; threads <= runtime.NumCPU(); threads *= 2 {
		res, err := measure(ctx, own.job(build, "--threads", strconv.Itoa(threads)), o.limit)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{name: fmt.Sprintf("%s --threads %d", p.Name, threads), results: []result{res}})
	}
	return rows, nil
}
