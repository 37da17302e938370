package devicelink

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// newModule has a release of Bazel read the example's MODULE.bazel, with no registry. Of the modules that Bazel
// itself asks for, platforms is its own copy, and the rest have only what testdata/modules.txtar gives them.
func newModule(t *testing.T, release string) workspace {
	w, modules := newExample(t, release), t.TempDir()
	installed, _ := filepath.Glob(filepath.Join(testenv.Bazel(t, release), "share/bazel/install/*/embedded_tools"))
	if len(installed) != 1 {
		t.Fatalf("Bazel %s has %d folders of tools", release, len(installed))
	}
	testenv.Check(t, os.CopyFS(filepath.Join(modules, "platforms"), os.DirFS(filepath.Join(installed[0], "../platforms"))))

	files, all := map[string]string{}, ""
	asked := regexp.MustCompile(`(?m)^bazel_dep\(name = "(.*?)"`)
	for _, match := range asked.FindAllStringSubmatch(string(testenv.ReadFile(t, installed[0], "MODULE.bazel")), -1) {
		name := match[1]
		files[name+"/MODULE.bazel"] = "module(name = '" + name + "')\n"
		w.flags = append(w.flags, "--override_module="+name+"="+filepath.Join(modules, name))
		if name != "zlib" {
			all += "bazel_dep(name = '" + name + "')\n"
		}
	}
	// Bazel only sets the least version of some, and refuses to override a module that nothing uses.
	files["zlib/MODULE.bazel"] += all
	for _, file := range txtar.Parse(testenv.ReadFile(t, "testdata", "modules.txtar")).Files {
		if releases, name, _ := strings.Cut(file.Name, " "); strings.Contains(releases, release) {
			files[name] += strings.ReplaceAll(string(file.Data), "$CXX", testenv.Program(t, "g++"))
		}
	}
	if release != "9" {
		rules, err := toolchain.RulesCC()
		testenv.Check(t, err)
		testenv.Check(t, os.CopyFS(filepath.Join(modules, "rules_cc"), os.DirFS(rules)))
	}
	testenv.Check(t, toolchain.WriteFiles(modules, files))
	w.flags = append(w.flags, "--registry=file://"+t.TempDir())
	if release == "8" {
		w.flags = append(w.flags, "--incompatible_autoload_externally=") // which would load the rules of Java and Python
	}
	return w
}

// TestGPUBazel covers Bazel 8.
func TestBazelModules(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"7", "9"} {
		t.Run(release, func(t *testing.T) {
			w, output := newModule(t, release), "bazel-bin/amicable"
			w.flags = append(w.flags, "--@ptxlink//:archs=sm_90")
			if release == "9" {
				w.buildTarget(":search", "--output_groups=device_link")
				output = "bazel-bin/_objs/search/device_link.pic.o"
			} else {
				w.build()
			}
			if linked := strings.Join(w.symbols(output), "\n"); !strings.Contains(linked, "STO_ENTRY") || strings.Contains(linked, " U _Z") {
				t.Errorf("%s has no kernel, or one that is not linked:\n%s", output, linked)
			}
		})
	}
}
