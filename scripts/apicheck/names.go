package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	crateItem = "Rust item"
	// nvcc, nvlink and rustc send these, and --help leaves them out. The source spells some with no dash.
	otherFlag = "flag of another tool"
)

func output(dir, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s, in %s: %w\n%s", cmd, dir, err, &stderr)
	}
	return string(out), err
}

// captures returns the words in each match's groups.
func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, words(strings.Join(match[1:], " "))...)
	}
	return found
}

var (
	helpCommands = regexp.MustCompile(`\nAvailable Commands:\n(  .*\n)+`)
	helpCommand  = regexp.MustCompile(`(?m)^  (\S+)`)
	helpFlag     = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
)

// addCommands builds ptxlink, and adds the subcommands and flags that its help lists.
func (s nameSet) addCommands(dir string) error {
	temp, err := os.MkdirTemp("", "apicheck")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	binary := filepath.Join(temp, "ptxlink")
	if _, err := output(dir, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/ptxlink"); err != nil {
		return err
	}
	return s.addCommand(binary, nil)
}

func (s nameSet) addCommand(binary string, args []string) error {
	help, err := output("", binary, slices.Concat(args, []string{"--help"})...)
	command := strings.Join(append([]string{"ptxlink"}, args...), " ")
	for _, flag := range captures(helpFlag, help) {
		s[name{"flag of " + command, flag}] = true
	}
	for _, sub := range captures(helpCommand, helpCommands.FindString(help)) {
		s[name{"subcommand of " + command, sub}] = true
		err = errors.Join(err, s.addCommand(binary, slices.Concat(args, []string{sub})))
	}
	return err
}

var (
	rustdocPage   = regexp.MustCompile(`\.html$`)
	rustdocMember = regexp.MustCompile(`id="(?:method|tymethod|associatedconstant|associatedtype|structfield|variant|reexport)\.(\w+)"`)
	// From here on, a page lists what traits give the type.
	rustdocTraits = regexp.MustCompile(`(?s)id="(trait-implementations|synthetic-implementations|deref-methods[^"]*|foreign-impls|implementors)".*`)
)

// addCrates adds the crates' items. It reads rustdoc's pages, since macros make many of them.
func (s nameSet) addCrates(dir string) error {
	manifests, err := filepath.Glob(filepath.Join(dir, "crates", "*", "Cargo.toml"))
	for _, manifest := range manifests {
		crate := filepath.Dir(manifest)
		target := cmp.Or(os.Getenv("CARGO_TARGET_DIR"), filepath.Join(crate, "target"))
		library := strings.ReplaceAll(filepath.Base(crate), "-", "_")
		pages := filepath.Join(target, "doc", library)
		// Another tree may have left its own pages there.
		if err := os.RemoveAll(pages); err != nil {
			return err
		}
		if _, err := output(crate, "cargo", "doc", "--no-deps", "--target-dir", target); err != nil {
			return err
		}
		err = errors.Join(err, eachFile(pages, rustdocPage, func(page, html string) { s.addRustdocPage(path.Join(library, page), html) }))
	}
	return err
}

// addRustdocPage takes a module's index.html, or a page such as CRATE/MODULE/struct.NAME.html.
func (s nameSet) addRustdocPage(page, html string) {
	// A redirection is from the private module that defines the item.
	if strings.Contains(html, `http-equiv="refresh"`) || path.Base(page) == "all.html" {
		return
	}
	item := strings.ReplaceAll(path.Dir(page), "/", "::")
	owner := item
	if _, own, isItem := strings.Cut(strings.TrimSuffix(path.Base(page), ".html"), "."); isItem {
		// A type keeps its members if it moves, and its old module re-exports it.
		crate, _, _ := strings.Cut(page, "/")
		item, owner = item+"::"+own, crate+"::"+own
	}
	s[name{crateItem, item}] = true
	for _, member := range captures(rustdocMember, rustdocTraits.ReplaceAllString(html, "")) {
		s[name{crateItem, owner + "::" + member}] = true
	}
}

const (
	variable   = `"(PTXLINK|[A-Z]+_[A-Z0-9_]+)"`
	bazelFiles = `^bazel/[^/]+\.bzl$`
	cmakeFiles = `^internal/.*\.cmake$`
)

// declarations says how to find the names that no tool lists. The groups of a pattern hold them.
var declarations = []struct{ kind, paths, pattern string }{
	{otherFlag, `^cmd/ptxlink/.*\.go$`, `"-{1,2}(\w[\w-]*)=?"`},
	{otherFlag, `^cmd/ptxlink/\w*(flags|table)\.go$`, "(?m)^\\t\\w+: +[\"`]([^\"`]*)[\"`],$|\"(\\w[\\w-]*)\""},
	// The crates and the Python package run the linker, so it makes no difference which of them reads one.
	{"variable", `^(cmd|internal|link|crates|python)/.*\.(go|rs|py)$`, variable},
	{"variable", cmakeFiles, `(?m)^[^#\n]*?\b(PTXLINK\w*)`},
	{"Bazel variable", `^bazel/.*\.bzl$`, variable},
	{"feature", `^crates/[^/]+/Cargo\.toml$`, `(?m)^([\w-]+) = \[(?:\]|"dep:)`},
	{"option of #[kernel]", `^crates/.*/options\.rs$`, `(?m)^ +\("(\w+)", `},
	{"CMake function", cmakeFiles, `(?m)^(?:function|macro)\(([a-z]\w*)`},
	{"CMake keyword", cmakeFiles, `cmake_parse_arguments\(PARSE_ARGV \d+ \w+ ([^)]*)\)`},
	{"Bazel name", bazelFiles, `(?m)^(?:def ([A-Za-z]\w*)|([A-Za-z]\w*) = )`},
	{"Bazel attribute", `^bazel/.*\.bzl$`, `"([a-z]\w*)": attr\.|(?m)^def [a-z]\w*\(([^)]*)\)`},
	{"Bazel target", `^bazel/BUILD\.bazel$`, `\bname = "(\w+)"`},
	{"Python name", `^python/.*\.py$`, `(?m)^ *(?:def|class) ([A-Za-z]\w*)`},
}

func (s nameSet) addSources(dir string) error {
	err := eachFile(dir, regexp.MustCompile(bazelFiles), func(file, _ string) { s[name{"Bazel file", path.Base(file)}] = true })
	for _, d := range declarations {
		pattern := regexp.MustCompile(d.pattern)
		err = errors.Join(err, eachFile(dir, regexp.MustCompile(d.paths), func(_, text string) {
			for _, found := range captures(pattern, text) {
				s[name{d.kind, found}] = true
			}
		}))
	}
	return err
}
