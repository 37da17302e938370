//go:build unix

package manual_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const publicURL = "https://github.com/ptxlink/ptxlink"

// A reader follows pages in one shell: it writes the files that they show, and runs their commands.
// It leaves a command that needs a GPU for later, with a copy of the files that the command names.
type reader struct {
	dir      string
	env      []string
	standIns []string // pairs of what a page names, and what stands for it here
	later    string   // a folder for each command that is left
}

func newReader(t *testing.T, later string) *reader {
	t.Helper()
	testenv.Slow(t)
	home := t.TempDir() + "/" // so that no page writes in the user's own
	r := &reader{dir: t.TempDir(), standIns: []string{publicURL, publishCrates(t), "~/", home, "$HOME/", home}, later: later}
	r.env = slices.Concat(testenv.StableCargo(t, r.dir).Env, gitEnv)
	r.env = append(r.env, "CARGO_TERM_COLOR=never", "CARGO_BUILD_BUILD_DIR="+testenv.CargoTarget())
	r.addToPath(t, testenv.Ptxlink(t))
	return r
}

var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid",
}

// publishCrates returns the URL of a repository with the crates. It stays the same while they do, so that cargo compiles them once.
func publishCrates(t *testing.T) string {
	t.Helper()
	sh := func(dir, script string) string {
		cmd := testenv.Command(t, "sh", "-ec", script, testenv.Root(t))
		cmd.Dir, cmd.Env = dir, append(cmd.Env, gitEnv...)
		return testenv.Output(t, cmd)
	}
	const add = `git init -q && git --work-tree "$0" add crates && `
	dir, err := toolchain.Cached("manual-crates", sh(t.TempDir(), add+"git write-tree"), func(dir string) error {
		sh(dir, add+"git commit -qm Release")
		return nil
	})
	testenv.Check(t, err)
	return "file://" + dir
}

func (r *reader) addToPath(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		r.run(t, step{Command: fmt.Sprintf(`export PATH=%q:"$PATH"`, filepath.Dir(program))})
	}
}

// inCopy returns a reader in a copy of this one's folder.
func (r *reader) inCopy(t *testing.T) *reader {
	t.Helper()
	copied := &reader{filepath.Join(t.TempDir(), filepath.Base(r.dir)), slices.Clone(r.env), r.standIns, r.later}
	testenv.Check(t, os.CopyFS(copied.dir, os.DirFS(r.dir)))
	return copied
}

func (r *reader) follow(t *testing.T, path string) {
	t.Helper()
	for _, b := range readPage(t, path).blocks {
		switch b.language {
		case "sh", "console":
			for _, s := range b.steps() {
				r.take(t, s)
			}
		case "diff":
			r.patch(t, b.text)
		default:
			r.write(t, b.text)
		}
	}
}

// fileHeading is a comment that names the file which the lines under it replace, or are added to.
var fileHeading = regexp.MustCompile(`(?m)^(?://|#) (Add to )?([\w./]+\.\w+)\n`)

func (r *reader) write(t *testing.T, text string) {
	t.Helper()
	texts := fileHeading.Split(text, -1)[1:]
	for i, heading := range fileHeading.FindAllStringSubmatch(text, -1) {
		name, content := heading[2], heading[0]+texts[i]
		if heading[1] != "" {
			content = string(testenv.ReadFile(t, r.dir, name)) + "\n" + texts[i]
		}
		testenv.Check(t, toolchain.WriteFiles(r.dir, map[string]string{name: content}))
	}
}

// patch applies a difference whose first line names the file.
func (r *reader) patch(t *testing.T, text string) {
	t.Helper()
	heading, text, _ := strings.Cut(text, "\n")
	var before, after string
	for line := range strings.Lines(text) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	name := strings.TrimPrefix(heading, " // ")
	content := string(testenv.ReadFile(t, r.dir, name))
	if strings.Count(content, before) != 1 {
		t.Fatalf("%s does not have these lines once:\n%s", name, before)
	}
	testenv.Check(t, toolchain.WriteFiles(r.dir, map[string]string{name: strings.Replace(content, before, after, 1)}))
}

var (
	// The reader has the tools already. test/install runs the pages' lines that install ptxlink.
	installs = regexp.MustCompile(`^(go install|rustup) `)
	needsGPU = regexp.MustCompile(`^(ncu |compute-sanitizer |cuda-gdb |\./|build/)`)
	testFile = regexp.MustCompile(`Executable .*\((.*)\)`)
)

func (r *reader) take(t *testing.T, s step) {
	t.Helper()
	s.Command = strings.NewReplacer(r.standIns...).Replace(s.Command)
	switch build, ignored := strings.CutSuffix(s.Command, " -- --ignored"); {
	case installs.MatchString(s.Command):
	case s.Command == "cargo run":
		r.run(t, step{Command: "cargo build"})
		r.leave(t, step{"target/debug/" + filepath.Base(r.dir), s.Shown})
	case ignored:
		r.run(t, step{Command: fmt.Sprintf("cp %q target/tests", testFile.FindStringSubmatch(r.run(t, step{Command: build + " --no-run"}))[1])})
		r.leave(t, step{"target/tests --ignored", s.Shown})
	case needsGPU.MatchString(s.Command):
		r.leave(t, s)
	default:
		r.run(t, s)
	}
}

// run runs a command, and keeps the folder and the variables that it leaves.
func (r *reader) run(t *testing.T, s step) string {
	t.Helper()
	state := filepath.Join(t.TempDir(), "state")
	cmd := testenv.Command(t, "bash", "-c", `trap '{ printf "%s\0" "$PWD"; env -0; } >"$0"' EXIT; `+s.Command, state)
	cmd.Dir, cmd.Env = r.dir, r.env
	output, err := cmd.CombinedOutput()
	t.Logf("$ %s\n%s", s.Command, output)
	s.check(t, string(output), err)
	left := strings.Split(strings.TrimSuffix(string(testenv.ReadFile(t, state)), "\x00"), "\x00")
	r.dir, r.env = left[0], left[1:]
	return string(output)
}

func (r *reader) leave(t *testing.T, s step) {
	t.Helper()
	earlier, err := os.ReadDir(r.later)
	testenv.Check(t, err)
	dir := filepath.Join(r.later, fmt.Sprintf("%02d", len(earlier)))
	text, err := json.Marshal(s)
	testenv.Check(t, err)
	testenv.Check(t, toolchain.WriteFiles(dir, map[string]string{"step.json": string(text)}))
	programs := slices.DeleteFunc(strings.Fields(s.Command), func(word string) bool { return !strings.Contains(word, "/") })
	if len(programs) != 1 {
		t.Fatalf("%s does not name one program by its path", s.Command)
	}
	copied := filepath.Join(dir, programs[0])
	testenv.Check(t, os.MkdirAll(filepath.Dir(copied), 0o777))
	testenv.Run(t, testenv.Program(t, "strip"), "--strip-debug", filepath.Join(r.dir, programs[0]), "-o", copied)
	if strings.HasPrefix(s.Command, "cuda-gdb ") { // which shows the source
		testenv.Check(t, os.CopyFS(filepath.Join(dir, "src"), os.DirFS(filepath.Join(r.dir, "src"))))
	}
}

// runLeft runs the commands that a reader left for a GPU.
func runLeft(t *testing.T, later string) {
	t.Helper()
	dirs, _ := filepath.Glob(filepath.Join(later, "*"))
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			testenv.GPU(t)
			var s step
			testenv.Check(t, json.Unmarshal(testenv.ReadFile(t, dir, "step.json"), &s))
			cmd := testenv.Command(t, "bash", "-c", s.Command)
			cmd.Dir = dir
			output, err := cmd.CombinedOutput()
			t.Logf("$ %s\n%s", s.Command, output)
			s.check(t, string(output), err)
		})
	}
}
