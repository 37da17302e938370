//go:build unix

package manual_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

var (
	inlineCode = regexp.MustCompile("`[^`]+`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the names that GitHub gives the page's headings.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinks(t *testing.T) {
	pages, linked := allPages(t), map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := p.path
			if file != "" {
				target = path.Join(path.Dir(p.path), file)
				linked[target] = true
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, match[1])
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.path, match[1])
			}
		}
	}
	for _, p := range pages {
		if !linked[p.path] {
			t.Errorf("nothing links to %s", p.path)
		}
	}
}

func TestPagesThatTheSourceNames(t *testing.T) {
	found := testenv.Run(t, testenv.Program(t, "git"), "-C", testenv.Root(t), "grep", "-oE", `docs/[a-z/-]+\.(md|svg)`, "--", ":!*.md", ":!*_test.go")
	for line := range strings.Lines(found) {
		source, name, _ := strings.Cut(strings.TrimSpace(line), ":")
		if _, err := os.Stat(filepath.Join(testenv.Root(t), name)); err != nil {
			t.Errorf("%s names %s, which does not exist", source, name)
		}
	}
}
