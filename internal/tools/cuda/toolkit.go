// Package cuda finds a CUDA toolkit and runs its tools. Finding a toolkit starts
// no process and reads a few kilobytes, since every link that calls a maths
// function does it.
package cuda

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Toolkit is one installation of CUDA. Every path that it gives lies in that
// installation, so a link never mixes two. Package managers split CUDA up, so
// any part may be missing.
type Toolkit struct {
	Root    string      // absolute
	Source  string      // what led to it: "--cuda-path", "CUDA_HOME", "PATH", ...
	Version target.CUDA // zero if no file says

	// The folders that may hold each part, best first.
	bin, libdevice, include, lib []string
}

// A MissingError reports a part that the toolkit was installed without.
type MissingError struct {
	Toolkit *Toolkit
	Part    string
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s has no %s", e.Toolkit, e.Part)
}

// Help says how to get the part.
func (e *MissingError) Help() string {
	return "install " + e.Part + " into that toolkit, or name a complete one with --cuda-path"
}

func (t *Toolkit) String() string {
	if t.Version.IsZero() {
		return fmt.Sprintf("the CUDA toolkit at %s (from %s)", t.Root, t.Source)
	}
	return fmt.Sprintf("CUDA %s at %s (from %s)", t.Version, t.Root, t.Source)
}

// Tool returns the path of a program such as "ptxas", or a *MissingError.
func (t *Toolkit) Tool(name string) (string, error) {
	path, err := t.part(t.bin, executable(name))
	if err == nil && (name == "nvcc" || name == "nvlink") && IsStandIn(path) {
		return "", &MissingError{Toolkit: t, Part: "NVIDIA's " + name}
	}
	return path, err
}

// Libdevice returns the path of the maths library's bitcode, or a *MissingError.
func (t *Toolkit) Libdevice() (string, error) { return t.part(t.libdevice, "libdevice.10.bc") }

// Library returns the path of a file such as "libcudadevrt.a", or a *MissingError.
func (t *Toolkit) Library(name string) (string, error) { return t.part(t.lib, name) }

// Header returns the path of a file such as "cooperative_groups.h", or a *MissingError.
func (t *Toolkit) Header(name string) (string, error) { return t.part(t.include, name) }

// IncludeDirs returns the folders of its headers.
func (t *Toolkit) IncludeDirs() []string { return existing(t.include) }

func (t *Toolkit) part(dirs []string, name string) (string, error) {
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); isFile(path) {
			return path, nil
		}
	}
	return "", &MissingError{Toolkit: t, Part: name}
}

// LowestArch returns the oldest architecture that the toolkit builds for.
func (t *Toolkit) LowestArch() target.Arch {
	switch {
	case t.Version.Major >= 13:
		return target.Arch{SM: 75}
	case t.Version.Major == 12:
		return target.Arch{SM: 50}
	case t.Version.Major == 11:
		return target.Arch{SM: 35}
	}
	return target.Arch{SM: 30}
}

// NameFor returns what the toolkit calls arch.
func (t *Toolkit) NameFor(arch target.Arch) target.Arch {
	if t.Version.Major >= 13 {
		return arch.Renamed()
	}
	return arch
}

// CheckArch returns an error unless the toolkit builds for arch.
// If either is unknown, the tools have the last word.
func (t *Toolkit) CheckArch(arch target.Arch) error {
	switch {
	case t.Version.IsZero() || !arch.Known():
		return nil
	case arch.SM < t.LowestArch().SM:
		return &diag.Error{
			Message: fmt.Sprintf("%s builds for %s and later, not %s", t, t.LowestArch(), arch),
			Help:    "choose a later architecture, or an older toolkit with --cuda-path",
		}
	case t.NameFor(arch) != arch:
		return &diag.Error{
			Message: fmt.Sprintf("%s does not know %s", t, arch),
			Help:    fmt.Sprintf("since CUDA 13 that GPU is %s", t.NameFor(arch)),
		}
	case arch.MinPTX().Compare(target.MaxPTX(t.Version)) > 0:
		return &diag.Error{
			Message: fmt.Sprintf("%s does not know %s", t, arch),
			Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path", target.ReleaseFor(arch.MinPTX())),
		}
	}
	return nil
}

// readVersion asks the files that each kind of installation has, those that
// describe the compiler before those that describe the runtime.
func (t *Toolkit) readVersion() target.CUDA {
	for _, read := range []func() string{t.manifestVersion, t.packageVersion, t.headerVersion} {
		if version, ok := target.ParseCUDA(read()); ok {
			return version
		}
	}
	return target.CUDA{}
}

// manifestVersion reads the file that NVIDIA's installers leave.
func (t *Toolkit) manifestVersion() string {
	type component struct {
		Version string `json:"version"`
	}
	var manifest struct {
		CUDA     component `json:"cuda"`
		Compiler component `json:"cuda_nvcc"`
	}
	if data, err := os.ReadFile(filepath.Join(t.Root, "version.json")); err == nil && json.Unmarshal(data, &manifest) == nil {
		return cmp.Or(manifest.Compiler.Version, manifest.CUDA.Version)
	}
	return wordAfter(readHead(filepath.Join(t.Root, "version.txt")), "CUDA Version")
}

// packageVersion reads the name of conda's or pip's record of the compiler.
func (t *Toolkit) packageVersion() string {
	if site, ok := sitePackages(t.Root); ok {
		if filepath.Base(t.Root) == "cuda_nvcc" {
			return nameAfter(site, "nvidia_cuda_nvcc_cu12-", "nvidia_cuda_nvcc_cu11-")
		}
		return nameAfter(site, "nvidia_cuda_nvcc-", "nvidia_nvvm-", "nvidia_cuda_nvrtc-")
	}
	return nameAfter(filepath.Join(t.Root, "conda-meta"), "cuda-nvcc-tools-", "cuda-version-", "cudatoolkit-")
}

func (t *Toolkit) headerVersion() string {
	path, err := t.Header("cuda_runtime_api.h")
	if err != nil {
		return ""
	}
	n, err := strconv.Atoi(wordAfter(readHead(path), "#define CUDART_VERSION"))
	if err != nil {
		return ""
	}
	return target.DecodeCUDA(n).String()
}

// nameAfter returns the rest of the name of an entry of dir that starts with
// the earliest of prefixes.
func nameAfter(dir string, prefixes ...string) string {
	entries, _ := os.ReadDir(dir) // most installations have no such folder
	for _, prefix := range prefixes {
		for _, entry := range entries {
			if rest, ok := strings.CutPrefix(entry.Name(), prefix); ok {
				return rest
			}
		}
	}
	return ""
}

// wordAfter returns the digits and dots that follow key in text.
func wordAfter(text []byte, key string) string {
	_, rest, _ := bytes.Cut(text, []byte(key))
	rest = bytes.TrimLeft(rest, " \t")
	return string(rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789."))])
}

// readHead returns the start of a file, or nil if it cannot be read.
func readHead(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, 16<<10)
	n, _ := io.ReadFull(f, head) // a shorter file is fine
	return head[:n]
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func existing(dirs []string) []string {
	var found []string
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			found = append(found, dir)
		}
	}
	return found
}
