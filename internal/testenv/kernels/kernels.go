// Package kernels builds the Rust programs under testdata/kernels for the GPU
// and for the CPU, and compares what the two compute.
package kernels

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A Program is one crate with kernels in it.
type Program struct {
	Name      string
	Source    string
	Benchmark bool // whether it is in the benchmark set
	Generated int  // for a generated program, how many kernels it has
	Cargo     bool // whether cargo builds it, with public crates
}

// A Profile is a way to compile.
type Profile struct {
	Name      string
	opt       string
	debugInfo bool
	host      bool
}

// The profiles. Release and Debug are Cargo's.
var (
	Release          = Profile{Name: "release", opt: "3"}
	Debug            = Profile{Name: "debug", opt: "0", debugInfo: true}
	ReleaseDebugInfo = Profile{Name: "release-debuginfo", opt: "3", debugInfo: true}
	CPU              = Profile{Name: "cpu", opt: "0", host: true}
)

func testdata(elem ...string) string {
	root, _ := toolchain.Root() // with no root, reading the path reports it
	return filepath.Join(append([]string{root, "testdata", "kernels"}, elem...)...)
}

// All lists the programs: the benchmark set, and then those that are only tests.
func All() ([]Program, error) {
	var programs []Program
	for _, set := range []string{"bench", "cargo", "test"} {
		files, err := readSources(testdata(set))
		if err != nil {
			return nil, err
		}
		first := len(programs)
		for name, source := range files {
			programs = append(programs, Program{Name: strings.TrimSuffix(name, ".rs"), Source: source, Benchmark: set != "test", Cargo: set == "cargo"})
		}
		slices.SortFunc(programs[first:], func(a, b Program) int { return strings.Compare(a.Name, b.Name) })
		if set == "bench" {
			programs = append(programs, Generate(400), Generate(2000))
		}
	}
	return programs, nil
}

// Named returns one of the programs.
func Named(name string) (Program, error) {
	programs, err := All()
	if err != nil {
		return Program{}, err
	}
	i := slices.IndexFunc(programs, func(p Program) bool { return p.Name == name })
	if i < 0 {
		return Program{}, fmt.Errorf("no program %q in %s", name, testdata())
	}
	return programs[i], nil
}

// Build compiles p and its dependencies. For the CPU the result is a program to
// run; for the GPU it is a link to replay.
func (p Program) Build(profile Profile) (*toolchain.Build, error) {
	if p.Cargo {
		builds, err := p.buildWithCargo(profile, p.Source)
		if err != nil {
			return nil, err
		}
		return builds[0], nil
	}
	crate := toolchain.Crate{Name: p.Name, Source: p.Source}
	if profile.host {
		crate.Type, crate.Flags = "bin", []string{"-Cstrip=symbols"}
	}
	return profile.compileWithDeps(crate)
}

var dependencyLine = regexp.MustCompile(`(?m)^//! dependency: (.*)`)

func (p Program) buildWithCargo(profile Profile, sources ...string) ([]*toolchain.Build, error) {
	rust, err := toolchain.FindRust()
	if err != nil {
		return nil, err
	}
	harness, err := HarnessFiles()
	if err != nil {
		return nil, err
	}
	pkg := toolchain.Package{
		Name: p.Name, Release: profile.opt != "0", Host: profile.host,
		Dependencies: []string{`harness = { path = "harness" }`},
		Files:        map[string]string{"harness/Cargo.toml": toolchain.Manifest("harness")},
	}
	for name, source := range harness {
		pkg.Files["harness/src/"+name] = source
	}
	for _, match := range dependencyLine.FindAllStringSubmatch(p.Source, -1) {
		pkg.Dependencies = append(pkg.Dependencies, match[1])
	}
	return rust.BuildVersions(pkg, sources...)
}

var externCrate = regexp.MustCompile(`(?m)^extern crate (\w+);`)

// compileWithDeps gives c the harness, and each crate that it declares.
func (profile Profile) compileWithDeps(c toolchain.Crate) (*toolchain.Build, error) {
	names := []string{"harness"}
	for _, match := range externCrate.FindAllStringSubmatch(c.Source, -1) {
		if match[1] != "alloc" {
			names = append(names, match[1])
		}
	}
	for _, name := range names {
		dep, err := profile.dependency(name)
		if err != nil {
			return nil, err
		}
		c.Deps = append(c.Deps, dep)
	}
	return profile.compile(c)
}

func (profile Profile) dependency(name string) (*toolchain.Build, error) {
	c := toolchain.Crate{Name: name, Type: "rlib"}
	if source, err := os.ReadFile(testdata("deps", name+".rs")); err == nil {
		c.Source = string(source)
		return profile.compileWithDeps(c)
	}
	dir := testdata("harness")
	var err error
	if name != "harness" {
		if dir, err = describePublicCrate(&c); err != nil {
			return nil, err
		}
	}
	if c.Files, err = readSources(dir); err != nil {
		return nil, err
	}
	c.Source = c.Files["lib.rs"]
	return profile.compile(c)
}

var edition = regexp.MustCompile(`(?m)^edition = "(\d+)"`)

// describePublicCrate sets c's edition and flags, and returns its source folder.
func describePublicCrate(c *toolchain.Crate) (string, error) {
	manifests, _ := filepath.Glob(toolchain.Cache("crates", strings.ReplaceAll(c.Name, "_", "-")+"-[0-9]*", "Cargo.toml"))
	if len(manifests) == 0 {
		return "", fmt.Errorf("crate %s %w; scripts/setup crates installs it", c.Name, toolchain.ErrMissing)
	}
	manifest, err := os.ReadFile(manifests[0])
	if err != nil {
		return "", err
	}
	c.Edition = "2015"
	if match := edition.FindSubmatch(manifest); match != nil {
		c.Edition = string(match[1])
	}
	// The two settings are what ryu's build script would make.
	c.Flags = []string{"--cap-lints=allow", "--cfg=integer128", "--cfg=maybe_uninit"}
	return filepath.Join(filepath.Dir(manifests[0]), "src"), nil
}

func (profile Profile) compile(c toolchain.Crate) (*toolchain.Build, error) {
	rust, err := toolchain.FindRust()
	if err != nil {
		return nil, err
	}
	c.Opt, c.Debug, c.Host = profile.opt, profile.debugInfo, profile.host
	if c.Debug {
		c.Flags = append(c.Flags, "-Zremap-cwd-prefix=.") // an edit is built in another folder
	}
	return rust.Compile(c)
}

// HarnessFiles returns the sources of the crate harness, whose root is lib.rs.
func HarnessFiles() (map[string]string, error) { return readSources(testdata("harness")) }

// readSources returns the Rust files under dir, by their paths from it.
func readSources(dir string) (map[string]string, error) {
	files := map[string]string{}
	root := os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".rs") {
			return err
		}
		data, err := fs.ReadFile(root, path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return files, nil
}
