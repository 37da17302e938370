package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Programs is Identity for compilers, any of which may be a wrapper that starts the real one.
// A wrapper stays the same when what it starts is upgraded, so it is run with --version. What it prints is
// a part of the identity, and so is each file that glibc's loader says it has loaded. If that fails the
// identity is "". A compiler that is no wrapper is not run.
func Programs(ctx context.Context, paths ...string) string {
	identity := Identity(paths...)
	for _, path := range paths {
		if identity == "" || !isWrapper(path) {
			continue
		}
		wrapped := identifyWrapped(ctx, path)
		if wrapped == "" {
			return ""
		}
		identity += wrapped
	}
	return identity
}

// smallestCompiler is less than any of LLVM's or CUDA's programs, and more than a wrapper in C.
const smallestCompiler = 40 << 10

// isWrapper reports a script, a tiny program, or a link to one that acts on the name that it is called by.
func isWrapper(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !strings.HasPrefix(filepath.Base(resolved), filepath.Base(path)) {
		return true
	}
	f, err := os.Open(resolved)
	if err != nil {
		return true
	}
	defer f.Close()
	var head [2]byte
	_, _ = io.ReadFull(f, head[:]) // the size tells of a shorter file
	info, err := f.Stat()
	return err != nil || info.Size() < smallestCompiler || string(head[:]) == "#!"
}

func identifyWrapped(ctx context.Context, path string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := new(tool.Runner).RunCommand(ctx, tool.Command{Path: path, Args: []string{"--version"}, Env: []string{"LD_DEBUG=libs"}})
	if err != nil || len(out.Stdout) == 0 {
		return ""
	}
	var loaded []string
	for line := range strings.Lines(string(out.Stderr)) {
		_, file, ok := strings.Cut(line, "calling init: ")
		if !ok {
			_, file, ok = strings.Cut(line, "initialize program: ")
		}
		if file = strings.TrimSpace(file); ok {
			if found, err := exec.LookPath(file); err == nil { // a program is named as it was called
				file = found
			}
			loaded = append(loaded, Identity(file))
		}
	}
	slices.Sort(loaded) // a script's commands may run in any order
	return fmt.Sprintf("%x;", sha256.Sum256(fmt.Appendf(out.Stdout, "%q", slices.Compact(loaded))))
}
