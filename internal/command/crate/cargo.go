package crate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const triple = "nvptx64-nvidia-cuda"

// A message is a line of cargo's --message-format=json.
type message struct {
	Reason       string `json:"reason"`
	PackageID    string `json:"package_id"`
	ManifestPath string `json:"manifest_path"`
	Target       struct {
		Name string   `json:"name"`
		Kind []string `json:"kind"`
	} `json:"target"`
	Profile struct {
		OptLevel  string `json:"opt_level"`
		DebugInfo any    `json:"debuginfo"` // a number or a name
	} `json:"profile"`
	Filenames   []string `json:"filenames"`
	LinkedPaths []string `json:"linked_paths"`
}

// file returns the artifact's file that has an extension, or "".
func (m message) file(extension string) string {
	if i := slices.IndexFunc(m.Filenames, func(path string) bool { return filepath.Ext(path) == extension }); i >= 0 {
		return m.Filenames[i]
	}
	return ""
}

// A build is what one run of cargo made, or found to be up to date.
type build struct {
	messages []message
	// root is the artifact of the crate itself.
	root message
	// libraries are by package. Only crates that may be linked together have them.
	libraries map[string]library
}

// link builds a crate as a cdylib, and returns what the linker made.
func (b *builder) link(ctx context.Context, c Crate) (product, error) {
	built, err := b.cargo(ctx, c, b.ownDir(c), "cdylib", ".ptx", b.forLinker(b.ownDir(c)))
	if err != nil {
		return product{}, err
	}
	return b.collect(built.root.file(".ptx"), b.ownDir(c))
}

// ownDir is cargo's folder for a crate that shares nothing with the others.
func (b *builder) ownDir(c Crate) string {
	return filepath.Join(b.targetDir(), strconv.Itoa(slices.Index(b.Crates, c)))
}

// cargo builds a crate in a target folder as a kind of library, whose file has an extension.
func (b *builder) cargo(ctx context.Context, c Crate, target, kind, extension string, rustcArgs []string) (*build, error) {
	args := append([]string{
		"rustc", "--quiet", "--lib", "--crate-type=" + kind, "--target=" + triple, "--profile=" + c.Profile,
		"--features=" + c.Features, "--message-format=json-render-diagnostics", "--",
	}, rustcArgs...)
	var printed, said bytes.Buffer
	run := func(env ...string) error {
		printed.Reset()
		said.Reset()
		cmd := b.command(ctx, c.Folder, b.Cargo, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(cmd.Env, env, []string{"CARGO_TARGET_DIR=" + target, "CARGO_BUILD_BUILD_DIR=" + target}), &printed, &said
		return cmd.Run()
	}
	err := run()
	if err != nil && !b.isObject() && strings.Contains(said.String(), "RUSTC_WRAPPER=ptxlink") {
		err = run("RUSTC_WRAPPER=" + b.Ptxlink)
	}
	_, _ = b.Log.Write(said.Bytes()) // the build's result does not depend on it

	built := &build{}
	for line := range bytes.Lines(printed.Bytes()) {
		var m message
		if json.Unmarshal(line, &m) != nil {
			continue // a macro may print anything
		}
		built.messages = append(built.messages, m)
		if m.file(extension) != "" {
			built.root = m // the crate comes after its dependencies
		}
		// A build that fails lists no sources, and a script that names no input depends on its whole package.
		if strings.HasPrefix(m.PackageID, "path+") && m.ManifestPath != "" && (err != nil || slices.Contains(m.Target.Kind, "custom-build")) {
			b.stamp.addPackage(filepath.Dir(m.ManifestPath))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cargo cannot build the crate in %s: %w", c.Folder, err)
	} else if built.root.Filenames == nil {
		return nil, fmt.Errorf("cargo built the crate in %s, but named no %s file", c.Folder, extension)
	}
	return built, b.stamp.addSources(strings.TrimSuffix(built.root.file(extension), extension) + ".d")
}
