package main

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A manual holds, for each page, the words that it sets as code.
type manual map[string]map[string]bool

var (
	markdownPage = regexp.MustCompile(`^(README\.md|docs/.*\.md|crates/[^/]+/src/.*\.md)$`)
	// These are for contributors, and name what is internal.
	designPage = regexp.MustCompile(`^docs/(design|testing)\b`)
	code       = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	word       = regexp.MustCompile(`-{0,2}\w+(-\w+)*`)
)

func words(text string) []string { return word.FindAllString(text, -1) }

func codeWords(markdown string) map[string]bool {
	set := map[string]bool{}
	for _, w := range words(strings.Join(code.FindAllString(markdown, -1), " ")) {
		set[w] = true
	}
	return set
}

func readManual(dir string) (manual, error) {
	m := manual{}
	return m, eachFile(dir, markdownPage, func(path, text string) {
		if !designPage.MatchString(path) {
			m[path] = codeWords(text)
		}
	})
}

// pageOf returns the first page that shows n, or "".
func (m manual) pageOf(n name) string {
	for _, page := range slices.Sorted(maps.Keys(m)) {
		if shows(m[page], n) {
			return page
		}
	}
	return ""
}

// shows reports whether the words spell n. They need not be together, since a page
// writes link.Options in one place and its field Archs in another.
func shows(set map[string]bool, n name) bool {
	needed := words(n.text)
	switch n.kind {
	case otherFlag:
		return set["-"+n.text] || set["--"+n.text]
	case crateItem:
		// A method is shown on a value, whose type the page may never name.
		needed = needed[len(needed)-1:]
	}
	return !slices.ContainsFunc(needed, func(w string) bool { return !set[w] })
}

var (
	// An entry is a row of a table, an item of a list, or a paragraph.
	entryStart = regexp.MustCompile(`\n(\n|\||[-*] )`)
	// Some words must follow, which are the step.
	announcement = regexp.MustCompile(`(?s)^(.*?)\b(?:(?:is|are)\s+gone|(?:has|have)\s+changed)\b(?:\W+\w+){3}`)
)

func hasUpgradeStep(changelog string, n name) bool {
	return slices.ContainsFunc(entryStart.Split(changelog, -1), func(entry string) bool {
		match := announcement.FindStringSubmatch(entry)
		return match != nil && shows(codeWords(match[1]), n)
	})
}

// notProduct matches what builds leave, and what only tests use.
var notProduct = regexp.MustCompile(`^(\.git|build|dist|target|crates/[^/]+/target|internal/testenv)$|(^|/)(testdata|tests)$|_test\.go$`)

// eachFile calls f with each of the product's files whose path from dir matches.
func eachFile(dir string, paths *regexp.Regexp, f func(path, text string)) error {
	files := os.DirFS(dir)
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && notProduct.MatchString(path):
			return fs.SkipDir
		case entry.IsDir() || notProduct.MatchString(path) || !paths.MatchString(path):
			return nil
		}
		text, err := fs.ReadFile(files, path)
		f(path, string(text))
		return err
	})
}
