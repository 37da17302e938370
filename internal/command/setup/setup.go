// Package setup writes the files through which a build system reaches ptxlink.
package setup

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

//go:embed ptxlink.cmake
var cmakeTemplate string

// A Request says what the files are to do.
type Request struct {
	// CUDAPath ties them to one toolkit.
	CUDAPath string
	// Flags are given to every link.
	Flags []string
}

// The names in the folder.
const (
	cmakeName = "ptxlink.cmake"
	viewName  = "cuda"
)

var standIns = [...]string{"nvcc", "nvlink"}

type writer struct {
	Request
	self    string
	toolkit *cuda.Toolkit // nil if there is none
	view    *view         // likewise
	clangs  []string
}

// Write fills dir, and returns the paths that it wrote, and whether a view of a toolkit is among them.
// It replaces only what it wrote before, and waits for any other setup of that folder.
func Write(ctx context.Context, dir string, request Request) (written []string, viewed bool, err error) {
	if runtime.GOOS == "windows" {
		return nil, false, &diag.Error{Message: "the device link is for Linux, so there is nothing to set up on Windows", Help: "use WSL"}
	}
	w := &writer{Request: request}
	if err := errors.Join(w.findSelf(), w.findToolkit()); err != nil {
		return nil, false, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, false, unwritable(dir, err)
	}
	unlock, err := outfile.Lock(ctx, dir)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	if w.toolkit != nil {
		w.view = newView(filepath.Join(dir, viewName), w.toolkit)
	}
	w.clangs = findClangs(dir)
	if err := w.checkFree(dir); err != nil {
		return nil, false, err
	}
	if written, err = w.write(dir); err != nil {
		err = unwritable(dir, err)
	}
	return written, w.view != nil, err
}

func unwritable(dir string, cause error) error {
	return &diag.Error{Message: fmt.Sprintf("cannot set up %s: %v", dir, cause), Help: "name a folder that you can write to"}
}

// findSelf prefers the path that was run to what it links to, which an upgrade may remove.
func (w *writer) findSelf() (err error) {
	if path, err := exec.LookPath(os.Args[0]); err == nil && cuda.IsStandIn(path) {
		w.self, err = filepath.Abs(path)
		return err
	}
	w.self, err = os.Executable()
	return err
}

func (w *writer) findToolkit() (err error) {
	root := w.CUDAPath
	if nvcc := cuda.FindReal("nvcc", "", nil); root == "" && nvcc != "" {
		root = cuda.RootOf(nvcc)
	}
	if w.toolkit, err = cuda.Find(root); w.CUDAPath == "" {
		return nil
	}
	return err
}

// checkFree refuses, before anything is written, to replace what setup did not write.
func (w *writer) checkFree(dir string) error {
	paths := othersFiles(dir, append(standIns[:], cmakeName)...)
	if len(w.clangs) > 0 {
		paths = append(paths, othersFiles(filepath.Join(dir, hooksName, "bin"), hooks[:]...)...)
	}
	if w.view != nil {
		paths = append(paths, w.view.inTheWay()...)
	}
	var errs []error
	for _, path := range paths {
		errs = append(errs, &diag.Error{Message: path + " exists, and ptxlink did not write it", Help: "move it away, or name another folder"})
	}
	return errors.Join(errs...)
}

// othersFiles returns the paths of those names in dir that are taken, and lack setup's mark.
func othersFiles(dir string, names ...string) (paths []string) {
	for _, name := range names {
		if path := filepath.Join(dir, name); exists(path) && !cuda.IsStandIn(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (w *writer) write(dir string) (written []string, err error) {
	for _, name := range standIns {
		if err := w.writeStandIn(dir, name, w.CUDAPath != ""); err != nil {
			return written, err
		}
		written = append(written, filepath.Join(dir, name))
	}
	clangs, err := w.writeClangs(dir)
	if written = append(written, clangs...); err != nil {
		return written, err
	}
	if path, text := filepath.Join(dir, cmakeName), w.cmake(); !holds(path, text) {
		if err := outfile.Replace(path, text); err != nil {
			return written, err
		}
	}
	if written = append(written, filepath.Join(dir, cmakeName)); w.view == nil {
		return written, nil
	}
	if err := w.view.writeLinks(); err != nil {
		return written, err
	}
	for _, name := range standIns {
		if err := w.writeStandIn(filepath.Join(w.view.dir, "bin"), name, true); err != nil {
			return written, err
		}
	}
	return append(written, w.view.dir), nil
}

func (w *writer) writeStandIn(dir, name string, tied bool, more ...string) error {
	words := append([]string{w.self, "--as=" + name}, more...)
	if tied {
		words = append(words, "--toolkit="+w.toolkit.Root)
	} else if w.toolkit != nil {
		words = append(words, "--last-resort="+w.toolkit.Root)
	}
	for _, flag := range w.Flags {
		words = append(words, "--flag="+flag)
	}
	for i, word := range words {
		words[i] = tool.Quote(word)
	}
	path, script := filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s -- \"$@\"\n", cuda.StandInMark, strings.Join(words, " "))
	if !holds(path, script) {
		if err := outfile.ReplaceProgram(path, script); err != nil {
			return err
		}
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode()&0o111 == 0 { // a copy or an archive has dropped the permission
		err = os.Chmod(path, info.Mode()|info.Mode()>>2&0o111)
	}
	return err
}

// holds reports a file that is right already. It is left alone, since builds start again when their compiler is newer.
func holds(path string, data []byte) bool {
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(old, data)
}

func (w *writer) cmake() []byte {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, `;`, `\;`, `@`, `\@`).Replace
	var flags strings.Builder
	for _, flag := range w.Flags {
		flags.WriteString(` "` + quote(flag) + `"`)
	}
	return []byte(strings.NewReplacer("@PTXLINK@", quote(w.self), " @FLAGS@", flags.String()).Replace(cmakeTemplate))
}
