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

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// A library is one compilation of a package.
type library struct {
	name string
	sum  [sha256.Size]byte
}

// linkAll returns the crates' PTX. A Rust link has its own copy of each dependency's
// statics, so crates that share a dependency are one link, and one module.
func (b *builder) linkAll(ctx context.Context, linkArgs []string) ([][]byte, error) {
	shared, err := b.share(ctx)
	if err != nil {
		return nil, err
	}
	if !shared {
		modules := make([][]byte, len(b.Crates))
		for i, c := range b.Crates {
			if modules[i], err = b.link(ctx, c, linkArgs); err != nil {
				return nil, err
			}
		}
		return modules, nil
	}
	builds := make([]*build, len(b.Crates))
	for i, c := range b.Crates {
		if builds[i], err = b.cargo(ctx, c, filepath.Join(b.targetDir(), "shared"), "rlib", ".rlib", nil); err != nil {
			return nil, err
		}
		if builds[i].libraries, err = gpuLibraries(builds[i]); err != nil {
			return nil, err
		}
	}
	if err := b.checkCompiledOnce(builds); err != nil {
		return nil, err
	}
	module, err := b.linkTogether(ctx, builds, linkArgs)
	return [][]byte{module}, err
}

// share reports whether two of the crates have a package for the GPU in common.
func (b *builder) share(ctx context.Context) (shared bool, err error) {
	if len(b.Crates) == 1 {
		return false, nil
	}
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
				libraries[m.PackageID] = library{m.Target.Name, sha256.Sum256(data)}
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
					Help:    "make one crate that depends on the others, and give LINK to that alone",
				}
			}
		}
	}
	return nil
}

// linkTogether has rustc link a crate that only depends on the others. Cargo could build that crate too,
// but would then heed none of the others' lock files, profiles and patches.
func (b *builder) linkTogether(ctx context.Context, builds []*build, linkArgs []string) ([]byte, error) {
	output, rule := filepath.Join(b.targetDir(), "together.ptx"), filepath.Join(b.targetDir(), "together.link.d")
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
	args = slices.Concat(args, slices.Compact(folders), b.rustflags, forLinker(linkArgs, rule))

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
		e := &diag.Error{Message: "cannot link the crates, which share a dependency and so must be linked as one: " + err.Error()}
		if bytes.Contains(said, []byte("panic_impl")) || bytes.Contains(said, []byte("global_allocator")) {
			e.Help = "keep one #[panic_handler] and at most one #[global_allocator] among them"
		}
		return nil, e
	}
	if err := b.stamp.addLinked(rule); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}
