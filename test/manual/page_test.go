//go:build unix

// Package manual_test checks the manual against the product. It follows pages as a reader would, and checks
// their links and flags. It reaches the registry for the crates' dependencies, and no other network.
package manual_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// A page is a Markdown file, with its fenced code apart from its prose.
type page struct {
	path   string // from the repository's root
	prose  string
	blocks []block
}

type block struct{ language, text string }

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func readPage(t *testing.T, path string) page {
	t.Helper()
	text := string(testenv.ReadFile(t, testenv.Root(t), path))
	p := page{path: path, prose: fenced.ReplaceAllString(text, "")}
	for _, match := range fenced.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, block{match[1], match[2]})
	}
	return p
}

func allPages(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md"), readPage(t, "CHANGELOG.md")}
	testenv.Check(t, fs.WalkDir(os.DirFS(testenv.Root(t)), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, readPage(t, path))
		}
		return err
	}))
	return pages
}

// A step is a command, and the lines that the page shows of its output.
type step struct {
	Command string
	Shown   []string
}

// steps returns the commands of an sh block, one on each line, or those after the prompts of a console block.
func (b block) steps() (steps []step) {
	for line := range strings.Lines(b.text) {
		command, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if prompted || b.language == "sh" {
			steps = append(steps, step{Command: command})
		} else {
			last := &steps[len(steps)-1]
			last.Shown = append(last.Shown, command)
		}
	}
	return steps
}

var showsFailure = regexp.MustCompile(`FAILED|[Ee]rror:|problem:|Invalid`)

// check fails unless the output has the shown lines in their order. In those, "..." stands for any text, and
// the number of spaces does not count. A command may fail only if the page shows that.
func (s step) check(t *testing.T, output string, err error) {
	t.Helper()
	if err != nil && !showsFailure.MatchString(strings.Join(s.Shown, "\n")) {
		t.Fatalf("%s: %v\n%s", s.Command, err, output)
	}
	rest := output
	for _, line := range s.Shown {
		pattern := strings.NewReplacer(`\.\.\.`, `.*`, " ", `\s+`).Replace(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Errorf("%s does not print %q, but:\n%s", s.Command, line, output)
			return
		}
		rest = rest[at[1]:]
	}
}
