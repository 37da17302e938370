package crate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// A library is one compilation of a package.
type library struct {
	name            string
	sum             [sha256.Size]byte
	hasPanicHandler bool
}

// linkAll links the crates as one, so that a dependency's statics exist once and LLVM sees all the calls. But rustc
// allows one panic handler in a link. So for an object, crates that have their own and share nothing are linked apart.
func (b *builder) linkAll(ctx context.Context) ([]product, error) {
	if len(b.Crates) > 1 {
		shared, err := b.share(ctx)
		if err != nil {
			return nil, err
		}
		builds, handlers, err := b.buildLibraries(ctx, shared)
		if err != nil {
			return nil, err
		}
		if shared || handlers <= 1 || !b.isObject() {
			linked, err := b.linkTogether(ctx, builds)
			return []product{linked}, err
		}
	}
	products := make([]product, len(b.Crates))
	for i, c := range b.Crates {
		var err error
		if products[i], err = b.link(ctx, c); err != nil {
			return nil, err
		}
	}
	return products, nil
}

// buildLibraries builds each crate as an rlib, and counts those that come with a panic handler.
func (b *builder) buildLibraries(ctx context.Context, shared bool) (builds []*build, handlers int, _ error) {
	for _, c := range b.Crates {
		dir := filepath.Join(b.targetDir(), "shared")
		if !shared {
			dir = b.ownDir(c) + "-library"
		}
		built, err := b.cargo(ctx, c, dir, "rlib", ".rlib", nil)
		if err != nil {
			return nil, 0, err
		}
		if built.libraries, err = gpuLibraries(built); err != nil {
			return nil, 0, err
		}
		if builds = append(builds, built); slices.ContainsFunc(slices.Collect(maps.Values(built.libraries)), func(l library) bool { return l.hasPanicHandler }) {
			handlers++
		}
	}
	return builds, handlers, b.checkCompiledOnce(builds)
}

// definesPanicHandler looks in an rlib's index for the name that rustc gives one, which is mangled from Rust 1.88.
func definesPanicHandler(rlib []byte) bool {
	if archive, err := ar.Parse(rlib); err == nil {
		for name := range archive.Symbols() {
			if bytes.HasSuffix(name, []byte("rust_begin_unwind")) {
				return true
			}
		}
	}
	return false
}

// share reports whether two of the crates have a package for the GPU in common.
func (b *builder) share(ctx context.Context) (shared bool, err error) {
	users, folders := map[string]int{}, map[string]string{}
	var namesakes error
	for i, c := range b.Crates {
		tree, err := b.ask(ctx, c.Folder, b.Cargo, "tree", "--quiet", "--target="+triple, "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}", "--features="+c.Features)
		if err != nil {
			return false, err
		}
		for line := range strings.SplitSeq(tree, "\n") {
			id := strings.TrimSuffix(line, " (*)")
			first, seen := users[id]
			shared, users[id] = shared || seen && first != i, i
			// In one target folder, cargo would take either of two such packages for the other.
			if name, folder, isLocal := strings.Cut(strings.TrimSuffix(id, ")"), " (/"); isLocal {
				if other, ok := folders[name]; ok && other != folder {
					namesakes = &diag.Error{Message: fmt.Sprintf("/%s and /%s are both %s, and must be linked as one", other, folder, name), Help: "rename one of the packages"}
				}
				folders[name] = folder
			}
		}
	}
	if !shared {
		return false, nil
	}
	return true, namesakes
}

// gpuLibraries returns a build's rlibs for the GPU, by package. Cargo does not tell them from those
// that macros and scripts use, but each has the name of its target in its metadata.
func gpuLibraries(built *build) (map[string]library, error) {
	libraries := map[string]library{}
	for _, m := range built.messages {
		if path := m.file(".rlib"); path != "" {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if bytes.Contains(data, []byte(triple)) {
				libraries[m.PackageID] = library{m.Target.Name, sha256.Sum256(data), definesPanicHandler(data)}
			}
		}
	}
	return libraries, nil
}

// checkCompiledOnce refuses builds that differ in a package which they have in common.
func (b *builder) checkCompiledOnce(builds []*build) error {
	firstUser := map[string]int{}
	for i, built := range builds {
		libraries := built.libraries
		for _, id := range slices.Sorted(maps.Keys(libraries)) {
			first, seen := firstUser[id]
			if !seen {
				firstUser[id] = i
				continue
			}
			if builds[first].libraries[id] != libraries[id] {
				return &diag.Error{
					Message: fmt.Sprintf("%s and %s each compile %s in a way of their own, so its statics would exist twice", b.Crates[first].Folder, b.Crates[i].Folder, libraries[id].name),
					Notes:   []string{"their features, profiles, lock files or workspaces differ"},
					Help:    "make one crate that depends on the others, and build that alone",
				}
			}
		}
	}
	return nil
}

// linkTogether has rustc link a crate that only depends on the others. Cargo could build that crate too,
// but would then heed none of the others' lock files, profiles and patches.
func (b *builder) linkTogether(ctx context.Context, builds []*build) (product, error) {
	stem := filepath.Join(b.targetDir(), "together")
	output := stem + ".ptx"
	profile := builds[0].root.Profile
	args := []string{b.rustc(), "-", "--crate-name=together", "--crate-type=cdylib", "--edition=2021", "--target=" + triple, "-o", output, "-Clinker=" + b.Ptxlink, "-Copt-level=" + profile.OptLevel}
	if profile.DebugInfo != nil {
		args = append(args, fmt.Sprint("-Cdebuginfo=", profile.DebugInfo))
	}
	source, inputs := "#![no_std]\n", []string{}
	var folders []string
	for i, built := range builds {
		source += fmt.Sprintf("extern crate crate%d;\n", i)
		args = append(args, fmt.Sprintf("--extern=crate%d=%s", i, built.root.file(".rlib")))
		inputs = append(inputs, fmt.Sprint(built.libraries))
		for _, m := range built.messages {
			for _, file := range m.Filenames {
				folders = append(folders, "-Ldependency="+filepath.Dir(file))
			}
			for _, path := range m.LinkedPaths {
				folders = append(folders, "-L"+path)
			}
		}
	}
	slices.Sort(folders)
	args = slices.Concat(args, slices.Compact(folders), b.rustflags, b.forLinker(stem))

	// The link is repeated only if it would differ, but its warnings are shown each time, as cargo's are.
	key, log := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", args, inputs))), output+".log"
	said, err := os.ReadFile(log)
	if err != nil || b.stamp.Together != key {
		cmd := b.command(ctx, b.Crates[0].Folder, b.Ptxlink, args...)
		cmd.Stdin, b.stamp.Together = strings.NewReader(source), ""
		if said, err = cmd.CombinedOutput(); err == nil {
			b.stamp.Together, err = key, outfile.Replace(log, said)
		}
	}
	_, _ = b.Log.Write(said) // the build's result does not depend on it
	if err != nil {
		e := &diag.Error{Message: "cannot link the crates as one: " + err.Error()}
		if bytes.Contains(said, []byte("panic_impl")) || bytes.Contains(said, []byte("#[panic_handler]")) || bytes.Contains(said, []byte("global_allocator")) {
			e.Help = "keep one #[panic_handler] and at most one #[global_allocator] among them"
		}
		return product{}, e
	}
	return b.collect(output, stem)
}
