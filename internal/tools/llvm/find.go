package llvm

import (
	"cmp"
	"context"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// OldestVersion is the oldest LLVM that can be used: the first with opaque pointers.
const OldestVersion = 15

// An Installation is one LLVM on this machine.
type Installation struct {
	Version int    // major
	Library string // the path of libLLVM, or empty
	Source  string // how it was found, for messages
	// Tool paths are toolDir/NAME + toolSuffix. toolDir is empty if there are none.
	toolDir, toolSuffix string
}

// HasTools reports whether llvm-link, opt and llc are there.
func (in Installation) HasTools() bool { return in.toolDir != "" }

// Tool returns the path of one of LLVM's programs.
func (in Installation) Tool(name string) string { return filepath.Join(in.toolDir, name+in.toolSuffix) }

// Path returns the library's path, or else the tools' folder.
func (in Installation) Path() string { return cmp.Or(in.Library, in.toolDir) }

// Search says where to look for LLVM.
type Search struct {
	// Override is a libLLVM, a folder of tools or a prefix. If it or
	// PTXLINK_LLVM is set, no other place is tried.
	Override string
	// Inputs are the link's inputs. An rlib in a sysroot leads to its rustc.
	Inputs []string
}

func (s Search) override() string { return cmp.Or(s.Override, os.Getenv("PTXLINK_LLVM")) }

// All yields each LLVM once, best first: the calling rustc's, other Rust
// toolchains', then the system's from the newest. It looks no further than its
// caller reads, so the usual case costs a few system calls.
func (s Search) All() iter.Seq[Installation] {
	return func(yield func(Installation) bool) {
		seen := map[string]bool{}
		for in := range s.candidates {
			if in.Version == 0 || seen[in.Path()] {
				continue
			}
			if seen[in.Path()] = true; !yield(in) {
				return
			}
		}
	}
}

func (s Search) candidates(yield func(Installation) bool) {
	if path := s.override(); path != "" {
		yield(named(path))
		return
	}
	// rustc puts SYSROOT/lib/rustlib/HOST/bin at the front of its linker's PATH.
	for _, path := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), s.Inputs) {
		prefix, _, ok := strings.Cut(filepath.ToSlash(path), "/lib/rustlib/")
		if ok && !yield(rustToolchain(prefix, "the calling rustc")) {
			return
		}
	}
	for _, prefix := range rustPrefixes() {
		if !yield(rustToolchain(prefix, "a Rust toolchain")) {
			return
		}
	}
	for _, in := range system() {
		if !yield(in) {
			return
		}
	}
}

func named(path string) Installation {
	const source = "--llvm or PTXLINK_LLVM"
	path, _ = filepath.Abs(path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		in := at(filepath.Dir(path), source, filepath.Dir(path), filepath.Join(path, "..", "..", "bin"))
		if version := libraryVersion(filepath.Base(path)); version != 0 && info.Size() > linkerScriptSize {
			in.Library, in.Version = path, version
		}
		return in
	}
	if in := at(filepath.Join(path, "..", "lib"), source, path); in.HasTools() {
		return in
	}
	if in := rustToolchain(path, source); in.Version != 0 {
		return in
	}
	return at(path, source)
}

func rustPrefixes() []string {
	var prefixes []string
	if rustc, err := exec.LookPath("rustc"); err == nil {
		if rustc, err = filepath.EvalSymlinks(rustc); err == nil && !strings.HasPrefix(filepath.Base(rustc), "rustup") {
			prefixes = append(prefixes, filepath.Join(rustc, "..", ".."))
		}
	}
	home, _ := os.UserHomeDir()
	toolchains := filepath.Join(cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")), "toolchains")
	return append(prefixes, children(toolchains, "")...)
}

func rustToolchain(prefix, source string) Installation {
	var toolDirs []string
	for _, target := range children(filepath.Join(prefix, "lib", "rustlib"), "") {
		if name := filepath.Base(target); strings.Count(name, "-") >= 2 && !strings.HasPrefix(name, "manifest-") {
			toolDirs = append(toolDirs, filepath.Join(target, "bin"))
		}
	}
	return at(filepath.Join(prefix, "lib"), source, append(toolDirs, filepath.Join(prefix, "bin"))...)
}

func system() []Installation {
	prefixes := slices.Concat(children("/usr/lib", "llvm"), children("/usr/lib64", "llvm"),
		children("/opt/homebrew/opt", "llvm"), children("/usr/local/opt", "llvm"))
	if llc, err := exec.LookPath("llc"); err == nil {
		if llc, err = filepath.EvalSymlinks(llc); err == nil {
			prefixes = append([]string{filepath.Join(llc, "..", "..")}, prefixes...)
		}
	}
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		prefixes = append(prefixes, conda)
	}
	var found []Installation
	for _, prefix := range prefixes {
		found = append(found, at(filepath.Join(prefix, "lib"), "the system", filepath.Join(prefix, "bin")))
	}
	for _, dir := range systemLibraryDirs() {
		for version, path := range libraries(dir) {
			if version != 0 && !slices.ContainsFunc(found, func(o Installation) bool { return o.Version == version }) {
				found = append(found, Installation{Version: version, Library: path, Source: "the system"})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Installation) int { return b.Version - a.Version })
	return found
}

func systemLibraryDirs() []string {
	debian := "/usr/lib/x86_64-linux-gnu"
	if runtime.GOARCH == "arm64" {
		debian = "/usr/lib/aarch64-linux-gnu"
	}
	return []string{debian, "/usr/lib64", "/usr/lib"}
}

// at returns the LLVM with its library in libDir and its tools in one of
// toolDirs. Its Version is 0 if there is neither.
func at(libDir, source string, toolDirs ...string) Installation {
	in := Installation{Source: source}
	if runtime.GOOS == "windows" {
		in.toolSuffix = ".exe"
	}
	for _, dir := range toolDirs {
		if isFile(filepath.Join(dir, "llc"+in.toolSuffix), 0) && isFile(filepath.Join(dir, "opt"+in.toolSuffix), 0) {
			in.toolDir = dir
			break
		}
	}
	found := libraries(libDir)
	for version := range found {
		in.Version = max(in.Version, version)
	}
	if in.Library = found[in.Version]; in.Version == 0 && (in.HasTools() || in.Library != "") {
		in.Version = askVersion(in, libDir)
	}
	// Distributions keep the library apart from the tools.
	for _, dir := range systemLibraryDirs() {
		if in.Library == "" && in.Version != 0 && strings.HasPrefix(in.toolDir, "/usr/") {
			in.Library = libraries(dir)[in.Version]
		}
	}
	return in
}

// libraries returns the libLLVMs in dir by version, which is 0 where the name does not give it.
func libraries(dir string) map[int]string {
	found := map[int]string{}
	for _, path := range children(dir, "libLLVM") {
		name := filepath.Base(path)
		version := libraryVersion(name)
		shared := strings.Contains(name, ".so") || strings.HasSuffix(name, ".dylib")
		if shared && found[version] == "" && (version != 0 || name == "libLLVM.dylib") && isFile(path, linkerScriptSize) {
			found[version] = path
		}
	}
	return found
}

// linkerScriptSize is more than that of any libLLVM-*.so which only names the real library.
const linkerScriptSize = 4096

// libraryVersion reads the version in libLLVM.so.22.1, libLLVM-17-rust-1.75.0.so and the like.
func libraryVersion(name string) int {
	rest, ok := strings.CutPrefix(name, "libLLVM")
	if version := leadingNumber(strings.TrimLeft(strings.TrimPrefix(rest, ".so"), ".-")); ok && version > 1 {
		return version
	}
	return 0
}

// askVersion runs llc, or else the rustc beside the library.
func askVersion(in Installation, libDir string) int {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, in.Tool("llc"), "--version")
	if !in.HasTools() {
		command = exec.CommandContext(ctx, filepath.Join(libDir, "..", "bin", "rustc"), "-vV")
	}
	out, _ := command.Output()
	_, rest, _ := strings.Cut(string(out), "LLVM version")
	return leadingNumber(strings.TrimLeft(rest, ": "))
}

func leadingNumber(s string) int {
	n, _ := strconv.Atoi(s[:len(s)-len(strings.TrimLeft(s, "0123456789"))])
	return n
}

func isFile(path string, largerThan int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > largerThan
}

// children returns the paths in dir whose names start with prefix, sorted.
func children(dir, prefix string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}
