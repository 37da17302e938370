package toolchain

import (
	"context"
	"errors"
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
	builds, err := r.BuildVersions(p, p.Source)
	if err != nil {
		return nil, err
	}
	return builds[0], nil
}

// BuildVersions builds p with each source in turn, in one folder, as a user would who edits it.
func (r *Rust) BuildVersions(p Package, sources ...string) (builds []*Build, err error) {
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
		"record-link":        recorder,
	}
	maps.Copy(files, p.Files)
	dir, err := Cached(p.Name, fmt.Sprintf("%q %q %q %q %q", r.Version, args, flags, files, sources), func(dir string) error {
		if err := WriteFiles(dir, files); err != nil {
			return err
		}
		flags = append(flags, "--remap-path-prefix="+dir+"=/"+p.Name)
		for i, source := range sources {
			if err := WriteFiles(dir, map[string]string{"root.rs": source}); err != nil {
				return err
			}
			cmd := exec.CommandContext(context.Background(), r.Cargo, args...)
			cmd.Dir, cmd.Env = dir, append(Environ(), "CARGO_ENCODED_RUSTFLAGS="+strings.Join(flags, "\x1f"))
			if _, err := Output(cmd); err != nil {
				return err
			}
			if !p.Host {
				if err := moveRecording(dir, filepath.Join(dir, versionFolder(i))); err != nil {
					return err
				}
			}
		}
		return os.RemoveAll(filepath.Join(dir, "target", Target, "debug", "incremental"))
	})
	for i := 0; err == nil && i < len(sources); i++ {
		b := &Build{Name: p.Name, Dir: dir}
		if builds = append(builds, b); p.Host {
			b.Path = filepath.Join(dir, "target", map[bool]string{false: "debug", true: "release"}[p.Release], p.Name)
		} else {
			err = b.readRecording(filepath.Join(dir, versionFolder(i)))
		}
	}
	return builds, err
}

func versionFolder(i int) string { return fmt.Sprint("version", i) }

func moveRecording(from, to string) error {
	err := os.Mkdir(to, 0o755)
	for _, name := range []string{"objects", "linker-path", "linker-args"} {
		err = errors.Join(err, os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
	}
	return err
}
