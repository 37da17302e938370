package devicelink

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A workspace is a copy of the Bazel example, and of the rule that it uses.
type workspace struct {
	project
	startup, flags []string
}

func newWorkspace(t *testing.T) workspace {
	root := newProject(t)
	testenv.Check(t, os.CopyFS(root.path("bazel"), os.DirFS(filepath.Join(testenv.Root(t), "bazel"))))
	w := workspace{project: root}
	w.dir = root.path("examples/cuda-bazel")
	w.copySources(filepath.Join(testenv.Root(t), "examples", "cuda-bazel"))

	// Bazel registers Java's toolchains in every workspace, and would download what they need.
	testenv.Check(t, toolchain.WriteFiles(root.path("no-java"), map[string]string{
		"WORKSPACE": "", "java/BUILD": "", "toolchains/BUILD": "",
		"java/repositories.bzl":                "def rules_java_dependencies():\n    pass\nrules_java_toolchains = rules_java_dependencies",
		"toolchains/local_java_repository.bzl": "def local_java_repository(**_):\n    pass",
		"toolchains/jdk_build_file.bzl":        "JDK_BUILD_TEMPLATE = ''",
	}))
	rules, err := toolchain.RulesCC()
	testenv.Check(t, err)
	w.startup = []string{"JAVA_HOME=" + toolchain.Cache("builders/lib/jvm"), testenv.Builder(t, "bazel"), "--nohome_rc", "--max_idle_secs=120"}
	w.flags = []string{
		"--noenable_bzlmod", "--repository_disable_download", "--override_repository=rules_cc=" + rules, "--override_repository=rules_java_builtin=" + root.path("no-java"),
		"--repo_env=PTXLINK_CLANG=" + testenv.LLVM(t, "clang"), "--incompatible_strict_action_env", "--spawn_strategy=sandboxed", "--@ptxlink//:archs=sm_80,sm_90",
	}
	t.Cleanup(func() {
		cmd := exec.Command("env", append(w.startup, "clean", "--expunge", "--noenable_bzlmod")...)
		cmd.Dir = w.dir
		_ = cmd.Run() // the server ends by itself if this fails
	})
	return w
}

func (w workspace) build(flags ...string) (summary string) {
	w.t.Helper()
	printed := w.tool("env", slices.Concat(w.startup, []string{"build", ":amicable"}, w.flags, flags)...)
	return regexp.MustCompile(`\d+ process(es)?: .*`).FindString(printed)
}

func TestGPUBazel(t *testing.T) {
	t.Parallel()
	var first, second workspace
	if !testenv.Replaying() {
		first, second = newWorkspace(t), newWorkspace(t)
	}
	for _, compiler := range []string{"nvcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			newProject(t).checkProgram("42 amicable pairs start below a million", func(out project) {
				first.t, second.t = t, t
				choice, cache := "--@ptxlink//:compiler="+compiler, "--disk_cache="+t.TempDir()
				if summary := first.build(choice, cache); !strings.Contains(summary, "sandbox") {
					t.Errorf("nothing ran in a sandbox: %s", summary)
				}
				out.takeProgram(first.path("bazel-bin/amicable"))
				if summary := second.build(choice, cache); !strings.Contains(summary, "cache hit") || strings.Contains(summary, "sandbox") {
					t.Errorf("a copy did not get every action from the cache: %s", summary)
				}
				// Made afresh in another folder, and with debug information, the objects are the same.
				first.build(choice, "-c", "dbg")
				second.build(choice, "-c", "dbg")
				for _, name := range []string{"search/search.cu.pic.o", "search/device_link.pic.o"} {
					object := testenv.ReadFile(t, first.path("bazel-bin/_objs/"+name))
					if !bytes.Equal(object, testenv.ReadFile(t, second.path("bazel-bin/_objs/"+name))) || bytes.Contains(object, []byte(toolchain.Cache())) {
						t.Errorf("%s depends on where it was built", name)
					}
				}
			})
		})
	}
}

func TestBazelFollowsTheToolkit(t *testing.T) {
	t.Parallel()
	w, link := newWorkspace(t), filepath.Join(t.TempDir(), "cuda")
	var objects [][]byte
	for _, toolkit := range []string{testenv.CUDA(t), testenv.OtherCUDA(t, "13.2")} {
		testenv.Check(t, errors.Join(os.RemoveAll(link), os.Symlink(toolkit, link)))
		w.build("--repo_env=CUDA_HOME="+link, "--@ptxlink//:archs=sm_90")
		objects = append(objects, testenv.ReadFile(t, w.path("bazel-bin/_objs/search/device_link.pic.o")))
	}
	if bytes.Equal(objects[0], objects[1]) {
		t.Error("the link was pointed at another toolkit, and the old one's code stayed")
	}
}
