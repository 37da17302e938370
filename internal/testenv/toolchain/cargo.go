package toolchain

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Package is a crate for cargo to build, with the public crates that scripts/setup installs.
type Package struct {
	Name, Source string
	// Dependencies are lines of its manifest, and Files hold those that are given by path.
	Dependencies []string
	Files        map[string]string
	Release      bool
	Host         bool // build a program for this machine's CPU
}

// Manifest returns a Cargo.toml that ends with the given lines.
func Manifest(name string, lines ...string) string {
	return fmt.Sprintf("[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2024\"\n%s\n", name, strings.Join(lines, "\n"))
}

// BuildPackage runs cargo on p in one of its default profiles, unless the cache has the result.
func (r *Rust) BuildPackage(p Package) (*Build, error) {
	registry, err := installed("crates", "crates")
	if err != nil {
		return nil, err
	}
	args := []string{"build", "--offline", "--target-dir=target"}
	flags := []string{"-Cstrip=symbols"}
	product := fmt.Sprintf("[[bin]]\nname = %q\npath = \"root.rs\"", p.Name)
	if !p.Host {
		product = "[lib]\ncrate-type = [\"cdylib\"]\npath = \"root.rs\""
		args = append(args, "--target", Target)
		flags = []string{"--sysroot", r.Sysroot, "-Clinker=./record-link", "-Ctarget-cpu=sm_90"}
	}
	if p.Release {
		args = append(args, "--release")
	}
	files := map[string]string{
		"Cargo.toml":         Manifest(p.Name, append([]string{product, "[workspace]", "[dependencies]"}, p.Dependencies...)...),
		".cargo/config.toml": fmt.Sprintf("[source.crates-io]\nreplace-with = \"installed\"\n[source.installed]\ndirectory = %q\n", registry),
		"root.rs":            p.Source,
		"record-link":        recorder,
	}
	maps.Copy(files, p.Files)
	dir, err := Cached(p.Name, fmt.Sprintf("%q %q %q %q", r.Version, args, flags, files), func(dir string) error {
		if err := WriteFiles(dir, files); err != nil {
			return err
		}
		// An edit is built in another folder, which must not show in the bitcode.
		flags = append(flags, "--remap-path-prefix="+dir+"=/"+p.Name)
		cmd := exec.CommandContext(context.Background(), r.Cargo, args...)
		cmd.Dir, cmd.Env = dir, append(Environ(), "CARGO_ENCODED_RUSTFLAGS="+strings.Join(flags, "\x1f"))
		if _, err := Output(cmd); err != nil {
			return err
		}
		return os.RemoveAll(filepath.Join(dir, "target", Target, "debug", "incremental"))
	})
	if err != nil {
		return nil, err
	}
	b := &Build{Name: p.Name, Dir: dir}
	if p.Host {
		b.Path = filepath.Join(dir, "target", map[bool]string{false: "debug", true: "release"}[p.Release], p.Name)
		return b, nil
	}
	return b, b.readRecording()
}
