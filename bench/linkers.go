//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const (
	ownName       = "ptxlink"
	incumbentName = "llvm-bitcode-linker"
	scriptName    = "llvm-script"
	wrapperName   = "clang-nvlink-wrapper"
)

// A linker is ptxlink or a peer.
type linker struct {
	name, path string
	args       []string // for the end of every command line
	own        bool     // whether it is a ptxlink
}

// findOwn returns ptxlink with the given release of LLVM, or for 0 with rustc's.
func findOwn(llvm int) (linker, error) {
	path, err := toolchain.Ptxlink()
	if err != nil || llvm == 0 {
		return linker{name: ownName, path: path, own: true}, err
	}
	library, err := toolchain.LibLLVM(llvm)
	return linker{name: fmt.Sprint(ownName, " on LLVM ", llvm), path: path, args: []string{"--llvm", library}, own: true}, err
}

// findLinkers returns ptxlink, the peers that match, and then, unless llvm is 0,
// ptxlink with that release of LLVM.
func findLinkers(peers *regexp.Regexp, llvm int) ([]linker, error) {
	own, err := findOwn(0)
	if err != nil {
		return nil, err
	}
	linkers := []linker{own}
	for _, l := range []struct {
		name string
		find func() (string, error)
	}{
		{incumbentName, toolchain.Incumbent},
		{scriptName, findScript},
		{wrapperName, func() (string, error) { return toolchain.SystemLLVM(wrapperName) }},
	} {
		if !peers.MatchString(l.name) {
			continue
		}
		path, err := l.find()
		if err != nil {
			return nil, err
		}
		linkers = append(linkers, linker{name: l.name, path: path})
	}
	if llvm == 0 {
		return linkers, nil
	}
	own, err = findOwn(llvm)
	return append(linkers, own), err
}

func findScript() (string, error) {
	root, err := toolchain.Root()
	return filepath.Join(root, "bench", "llvm-script.sh"), err
}

// job returns the link of b, with more arguments at the end.
func (l linker) job(b *toolchain.Build, more ...string) job {
	return job{
		writesPTX: true,
		own:       l.own,
		command: func(ctx context.Context, out string) (*exec.Cmd, error) {
			if l.name != wrapperName {
				return b.Command(ctx, l.path, out, slices.Concat(l.args, more)...), nil
			}
			args, err := wrapperArgs(ctx, b)
			return exec.CommandContext(ctx, l.path, append(args, "-o", out)...), err
		},
	}
}

// wrapperArgs translates rustc's command line for clang-nvlink-wrapper.
func wrapperArgs(ctx context.Context, b *toolchain.Build) ([]string, error) {
	level := "-O0"
	if slices.Contains(b.Args, "-O3") {
		level = "-O3"
	}
	args := []string{"--lto-emit-asm", "-arch", b.Args[slices.Index(b.Args, "--target-cpu")+1], level, "--plugin-opt=" + level[1:]}
	args = append(args, b.Objects...)
	for _, rlib := range b.Rlibs {
		archive, err := withoutMetadata(ctx, rlib)
		if err != nil {
			return nil, err
		}
		args = append(args, archive)
	}
	return args, nil
}

// withoutMetadata copies an rlib, less the member that clang-nvlink-wrapper refuses.
func withoutMetadata(ctx context.Context, rlib string) (string, error) {
	info, err := os.Stat(rlib)
	if err != nil {
		return "", err
	}
	dir, err := toolchain.Cached("no-metadata", fmt.Sprint(rlib, info.ModTime()), func(dir string) error {
		ar, err := toolchain.LLVM("llvm-ar")
		if err != nil {
			return err
		}
		_, err = toolchain.Output(exec.CommandContext(ctx, "sh", "-c", `cp "$1" "$2" && "$0" d "$2" lib.rmeta`, ar, rlib, filepath.Join(dir, "lib.a")))
		return err
	})
	return filepath.Join(dir, "lib.a"), err
}
