package devicelink

import (
	"bytes"
	"errors"
	"net"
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

// newExample copies the example for a release of Bazel, which can download nothing.
func newExample(t *testing.T, release string) workspace {
	root, bazel := newProject(t), testenv.Bazel(t, release)
	testenv.Check(t, os.CopyFS(root.path("bazel"), os.DirFS(filepath.Join(testenv.Root(t), "bazel"))))
	w := workspace{project: root}
	w.dir = root.path("examples/cuda-bazel")
	w.copySources(filepath.Join(testenv.Root(t), "examples", "cuda-bazel"))
	w.startup = []string{
		"JAVA_HOME=" + filepath.Join(bazel, "lib/jvm"), filepath.Join(bazel, "bin/bazel"), "--output_base=" + root.path("output"),
		"--nobatch", "--nohome_rc", "--max_idle_secs=120", "--host_jvm_args=-XX:TieredStopAtLevel=1", // which halves a short life's work
	}
	w.flags = []string{
		"--repository_disable_download", "--repo_env=PTXLINK_CLANG=" + testenv.LLVM(t, "clang"),
		"--incompatible_strict_action_env", "--spawn_strategy=sandboxed", "--@ptxlink//:archs=sm_80,sm_90",
		"--sandbox_add_mount_pair=" + toolchain.Cache(), // which the sandbox hides if it is under /tmp
	}
	t.Cleanup(func() {
		cmd := exec.Command("env", append(w.startup, "clean", "--expunge", "--registry=file:///nowhere")...)
		cmd.Dir = w.dir
		_ = cmd.Run() // the server ends by itself if this fails
	})
	return w
}

// newWorkspace has Bazel 7 read the example's WORKSPACE.
func newWorkspace(t *testing.T) workspace {
	w := newExample(t, "7")
	// Bazel registers Java's toolchains in every workspace, and would download what they need.
	noJava := t.TempDir()
	testenv.Check(t, toolchain.WriteFiles(noJava, map[string]string{
		"WORKSPACE": "", "java/BUILD": "", "toolchains/BUILD": "",
		"java/repositories.bzl":                "def rules_java_dependencies():\n    pass\nrules_java_toolchains = rules_java_dependencies",
		"toolchains/local_java_repository.bzl": "def local_java_repository(**_):\n    pass",
		"toolchains/jdk_build_file.bzl":        "JDK_BUILD_TEMPLATE = ''",
	}))
	rules, err := toolchain.RulesCC()
	testenv.Check(t, err)
	w.flags = append(w.flags, "--noenable_bzlmod", "--override_repository=rules_cc="+rules, "--override_repository=rules_java_builtin="+noJava)
	return w
}

// build builds the program, and returns Bazel's count of where the actions ran.
func (w workspace) build(flags ...string) (summary string) {
	w.t.Helper()
	return w.buildTarget(":amicable", flags...)
}

func (w workspace) buildTarget(target string, flags ...string) (summary string) {
	w.t.Helper()
	printed := w.tool("env", slices.Concat(w.startup, []string{"build", target}, w.flags, flags)...)
	return regexp.MustCompile(`\d+ process(es)?: .*`).FindString(printed)
}

// startExecutor starts a remote executor on the loopback address, and returns the flags that send every action to it.
// An action sees its inputs, and the system's programs and libraries: not the toolkit, ptxlink or the workspace.
func startExecutor(t *testing.T) []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	address := listener.Addr().String()
	testenv.Check(t, listener.Close())
	args := []string{"--bind=" + address, "--jobs=2", "--reserved=0", "--buildbox-run=" + testenv.BuildBox(t, "buildbox-run")}
	for _, folder := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", toolchain.Cache("host")} {
		if target, err := filepath.EvalSymlinks(folder); err == nil {
			args = append(args, "--runner-arg=--ro-bind-mount="+target+":"+folder)
		}
	}
	cmd := exec.Command(testenv.BuildBox(t, "buildbox-casd"), append(args, t.TempDir())...)
	cmd.Env, cmd.Stderr = []string{"PATH=" + filepath.Dir(testenv.BuildBox(t, "bwrap"))}, t.Output()
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() {
		testenv.Check(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait() // it may end by that signal
	})
	// Bazel tries again until the executor listens.
	return []string{"--remote_executor=grpc://" + address, "--spawn_strategy=remote", "--remote_download_outputs=all", "--remote_retries=10"}
}

func TestGPUBazel(t *testing.T) {
	t.Parallel()
	var first, second workspace
	var remote []string
	if !testenv.Replaying() {
		// The executor's protocol is too new for Bazel 7.
		first, second, remote = newModule(t, "8"), newModule(t, "8"), startExecutor(t)
	}
	for _, compiler := range []string{"nvcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			newProject(t).checkProgram("42 amicable pairs start below a million", func(out project) {
				first.t, second.t = t, t
				choice := "--@ptxlink//:compiler=" + compiler
				ranRemotely := regexp.MustCompile(`\d remote[.,]`).MatchString
				if summary := first.build(append(remote, choice)...); !ranRemotely(summary) {
					t.Errorf("nothing ran on the executor: %s", summary)
				}
				out.takeProgram(first.path("bazel-bin/amicable"))
				if summary := second.build(append(remote, choice)...); !strings.Contains(summary, "remote cache hit") || ranRemotely(summary) {
					t.Errorf("a copy did not get every action from the cache: %s", summary)
				}
				// Made afresh in another folder's sandbox, and with debug information, the objects are the executor's.
				first.build(append(remote, choice, "-c", "dbg")...)
				if summary := second.build(choice, "-c", "dbg"); !strings.Contains(summary, "sandbox") {
					t.Errorf("nothing ran in a sandbox: %s", summary)
				}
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
