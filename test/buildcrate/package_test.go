//go:build unix

package buildcrate_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// with returns the project with more variables.
func (p *project) with(env ...string) *project { return &project{p.dir, slices.Concat(p.env, env)} }

func (p *project) cargo(t *testing.T, args ...string) string {
	t.Helper()
	return p.run(t, testenv.Rust(t).Cargo, args...)
}

// refuses runs cargo, which must fail, and returns all that it printed.
func (p *project) refuses(t *testing.T, args ...string) string {
	t.Helper()
	said, err := p.command(t, testenv.Rust(t).Cargo, args...).CombinedOutput()
	if err == nil {
		t.Fatalf("cargo %s succeeded:\n%s", args, said)
	}
	return string(said)
}

// change edits a file until the test ends.
func (p *project) change(t *testing.T, file, old, replacement string) {
	t.Helper()
	before := testenv.ReadFile(t, p.path(file))
	t.Cleanup(func() { testenv.Check(t, os.WriteFile(p.path(file), before, 0o644)) })
	p.edit(t, file, old, replacement)
}

// dates returns the date of each file in a folder, but for those of builds.
func dates(t *testing.T, dir string) map[string]time.Time {
	t.Helper()
	all := map[string]time.Time{}
	testenv.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.Name() == "target" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && !entry.IsDir() {
			all[path] = info.ModTime()
		}
		return err
	}))
	return all
}

// logRustc has every compilation for the GPU logged, and returns a function that takes the crates' names from the log.
func (p *project) logRustc(t *testing.T) func() []string {
	t.Helper()
	dir := t.TempDir()
	log, wrapper := filepath.Join(dir, "log"), filepath.Join(dir, "wrapper")
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *--emit=*'--target nvptx64'*) echo \"$3\" >>'%s';; esac\nexec \"$@\"\n", log)
	testenv.Check(t, os.WriteFile(wrapper, []byte(script), 0o755))
	p.env = append(p.env, "RUSTC_WRAPPER="+wrapper)
	return func() []string {
		text, _ := os.ReadFile(log)
		testenv.Check(t, os.RemoveAll(log))
		return strings.Fields(string(text))
	}
}

func TestOnePackage(t *testing.T) {
	t.Parallel()
	const library = "app/src/lib.rs"
	p, home := unpack(t, "package", "$ROOT", testenv.Root(t)), t.TempDir()
	p.env = append(p.env, "PTXLINK_CACHE_DIR=", "XDG_CACHE_HOME="+home)
	compiled := p.logRustc(t)
	image := func(t *testing.T, args ...string) string {
		t.Helper()
		lacks(t, p.build(t, args...), "warning")
		return testenv.Run(t, p.path("target/debug/app"))
	}
	onlyCompiles := func(t *testing.T, want ...string) {
		t.Helper()
		if got := compiled(); !slices.Equal(got, want) {
			t.Errorf("compiled %q for the GPU, want %q", got, want)
		}
	}

	p.cargo(t, "generate-lockfile")
	before := dates(t, p.dir)
	contains(t, image(t, "--frozen"), "100001", "300001", "400001", "500001", "600001", "700003", "800001", "900001", fmt.Sprint(1_000_000+len(library)),
		"\x00fill 7:18446744073709551615 -\nhelper - -\n", `layout Some("7:18446744073709551615")`)
	contains(t, testenv.Run(t, p.path("target/debug/app"), "old"), "200001")
	contains(t, testenv.Run(t, p.path("target/debug/app"), "new"), "200002")
	if after := dates(t, p.dir); !maps.Equal(before, after) || len(dates(t, home)) > 0 {
		t.Errorf("the build wrote outside its target folder:\n%v\n%v\n%v", before, after, dates(t, home))
	}
	lacks(t, p.build(t, "-v"), "Dirty")

	t.Run("an edit takes one compilation", func(t *testing.T) {
		compiled()
		p.edit(t, library, "100_001", "100_002")
		contains(t, image(t), "100002")
		onlyCompiles(t, "app")
		p.edit(t, "app/src/main.rs", "fn main", "\nfn main")
		image(t)
		onlyCompiles(t)
	})
	t.Run("cargo test", func(t *testing.T) {
		contains(t, p.cargo(t, "test", "--lib"), "has_its_image ... ok")
		onlyCompiles(t)
	})
	t.Run("a source with an old date", func(t *testing.T) {
		text := strings.Replace(string(testenv.ReadFile(t, p.path(library))), "100_002", "100_003", 1)
		testenv.Check(t, os.Remove(p.path(library)))
		testenv.Check(t, os.WriteFile(p.path(library), []byte(text), 0o644))
		backdate(t, p.path(library))
		contains(t, image(t), "100003")
	})
	t.Run("features", func(t *testing.T) {
		contains(t, image(t, "--no-default-features", "--features=wide,spare"), "800110", "300002")
	})
	t.Run("dependencies come and go", func(t *testing.T) {
		p.change(t, library, "put(100_003)", "put(itoa::Buffer::new().format(unsafe { *out }).len() as u32)")
		image(t)
		if !slices.Contains(compiled(), "itoa") {
			t.Error("itoa was not compiled for the GPU")
		}
		// One that the library no longer names may come to need std.
		p.edit(t, library, "put(numbers::BY_FEATURE)", "put(300_003)")
		p.change(t, "numbers/src/lib.rs", "#![no_std]", "")
		contains(t, image(t), "300003")
	})
	t.Run("mistakes", func(t *testing.T) {
		for _, c := range []struct{ name, old, replacement, want string }{
			{"std", `#![cfg_attr(target_arch = "nvptx64", no_std)]`, "", "help: start the library with #![cfg_attr("},
			{"use of std", "put(100_003)", "put(std::process::id())", "help: the GPU has no std"},
			{"dependency with std", "put(100_003)", `walkdir::WalkDir::new("")`, "put the library's uses of it under #[cfg(not("},
			{"dependency's script", "put(100_003)", "use unix_sys as _", "if kernels need unix-sys"},
		} {
			t.Run(c.name, func(t *testing.T) {
				p.change(t, library, c.old, c.replacement)
				said := p.refuses(t, "build")
				contains(t, said, c.want)
				lacks(t, said, "CARGO_PKG_NAME=")
			})
		}
		contains(t, image(t), "100003", "300001")
	})
	t.Run("an editor gets rustc's own errors", func(t *testing.T) {
		p.change(t, library, "100_003", "nothing")
		contains(t, p.refuses(t, "check", "--message-format=json"), `{"reason":"compiler-message"`, `"code":"E0425"`)
	})
	t.Run("no tools", func(t *testing.T) {
		bare := p.with("PTXLINK="+p.path("absent"), "PTXLINK_SYSROOT="+home, "CUDA_HOME="+home)
		contains(t, bare.cargo(t, "check"), "absent, which is no file")
		contains(t, bare.refuses(t, "build"), "absent, which is no file")
		// The script cannot tell what an alias does, so rustc is the one to refuse.
		contains(t, bare.with("CARGO_ALIAS_MAKE=build").refuses(t, "make"), "native static library `GPU kernels (PTXLINK is")
		contains(t, image(t), "100003")

		lacks(t, bare.with("DOCS_RS=1").cargo(t, "doc", "--no-deps", "--lib"), "warning")
		contains(t, image(t), "100003")

		compiled()
		p.cargo(t, "clippy", "--", "-Dwarnings")
		if slices.Contains(compiled(), "app") {
			t.Error("clippy had the kernels compiled")
		}
		bare.cargo(t, "clippy")
	})
}

func TestPublishedPackage(t *testing.T) {
	t.Parallel()
	repository := t.TempDir()
	p := unpack(t, "published", "$ROOT", testenv.Root(t), "$LIBRARY", "file://"+repository)
	p.seed(t)
	commit(t, p.path("library"), repository, "release/1")
	library, host := &project{p.path("library"), p.env}, &project{p.path("host"), p.env}

	t.Run("cargo package", func(t *testing.T) {
		contains(t, library.cargo(t, "package", "--workspace"), "Verifying ops v")
	})
	t.Run("git", func(t *testing.T) {
		host.with("CARGO_NET_OFFLINE=false").cargo(t, "fetch") // offline, cargo clones nothing
		p.build(t, "--manifest-path=host/Cargo.toml", "--frozen")
		contains(t, testenv.Run(t, p.path("target/debug/host")), ".entry digits", "1000")
	})
	t.Run("cargo vendor", func(t *testing.T) {
		settings := testenv.Output(t, host.command(t, testenv.Rust(t).Cargo, "vendor"))
		testenv.Check(t, os.WriteFile(host.path("vendor.toml"), []byte(strings.ReplaceAll(settings, `"vendor"`, `"host/vendor"`)), 0o644))
		testenv.Check(t, os.RemoveAll(repository))
		testenv.Check(t, os.Remove(p.path("target/debug/host")))
		before := dates(t, host.dir)
		host.with("CARGO_HOME="+t.TempDir(), "CARGO_NET_OFFLINE=false").build(t, "--frozen", "--config=vendor.toml")
		contains(t, testenv.Run(t, p.path("target/debug/host")), ".entry digits")
		if !maps.Equal(before, dates(t, host.dir)) {
			t.Error("the build wrote among the vendored sources")
		}
	})
}
