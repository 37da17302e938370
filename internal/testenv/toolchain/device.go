package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// StableOnly is a flag of rustc's that undoes the RUSTC_BOOTSTRAP that tests run with.
const StableOnly = "-Zallow-features="

// DeviceCrate returns the repository's ptxlink-device with exactly these features, ready to
// compile. It builds the crate's macros.
func (r *Rust) DeviceCrate(features ...string) (Crate, error) {
	c, err := readCrate("ptxlink-device-macros")
	if err != nil {
		return Crate{}, err
	}
	library := "lib" + c.Name + ".so"
	c.Type, c.Opt, c.Host, c.Flags = "proc-macro", "0", true, []string{StableOnly, "--extern", "proc_macro", "-o", library}
	macros, err := r.Compile(c)
	if err != nil {
		return Crate{}, err
	}
	macros.Path = filepath.Join(macros.Dir, library)

	c, err = readCrate("ptxlink-device")
	c.Type, c.Deps = "rlib", []*Build{macros}
	for _, feature := range features {
		c.Flags = append(c.Flags, `--cfg=feature="`+feature+`"`)
	}
	return c, err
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
