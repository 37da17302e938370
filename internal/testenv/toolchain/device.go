package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// StableOnly is a flag of rustc's that undoes the RUSTC_BOOTSTRAP that tests run with.
const StableOnly = "-Zallow-features="

// DeviceCrate returns the repository's ptxlink-device with exactly these features, ready to
// compile. It builds the crate's macros.
func (r *Rust) DeviceCrate(features ...string) (Crate, error) {
	macros, err := r.deviceMacros()
	if err != nil {
		return Crate{}, err
	}
	c, err := readCrate("ptxlink-device")
	c.Type, c.Deps = "rlib", []*Build{macros}
	for _, feature := range features {
		c.Flags = append(c.Flags, `--cfg=feature="`+feature+`"`)
	}
	return c, err
}

// deviceMacros builds the macros with cargo, which fetches what they depend on.
func (r *Rust) deviceMacros() (*Build, error) {
	c, err := readCrate("ptxlink-device-macros")
	if err != nil {
		return nil, err
	}
	root, err := Root()
	if err != nil {
		return nil, err
	}
	manifest, err := os.ReadFile(filepath.Join(root, "crates", "ptxlink-device-macros", "Cargo.toml"))
	if err != nil {
		return nil, err
	}
	library := "lib" + c.Name + ".so"
	dir, err := Cached(c.Name, fmt.Sprintf("%q %q %q", r.Version, manifest, c.Files), func(dir string) error {
		if err := errors.Join(WriteFiles(filepath.Join(dir, "src"), c.Files), WriteFiles(dir, map[string]string{"Cargo.toml": string(manifest)})); err != nil {
			return err
		}
		cmd := exec.CommandContext(context.Background(), r.Cargo, "build", "--target-dir=target", "--config=profile.dev.debug=false")
		cmd.Dir, cmd.Env = dir, append(Environ(), "RUSTC="+r.Rustc)
		if _, err := Output(cmd); err != nil {
			return err
		}
		return errors.Join(os.Rename(filepath.Join(dir, "target", "debug", library), filepath.Join(dir, library)), os.RemoveAll(filepath.Join(dir, "target")))
	})
	return &Build{Name: c.Name, Dir: dir, Path: filepath.Join(dir, library), searchDirs: []string{dir}}, err
}

func readCrate(name string) (Crate, error) {
	root, err := Root()
	if err != nil {
		return Crate{}, err
	}
	dir := filepath.Join(root, "crates", name, "src")
	files := map[string]string{}
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	})
	return Crate{Name: strings.ReplaceAll(name, "-", "_"), Source: files["lib.rs"], Files: files}, err
}
