package crate

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
)

// A stamp records what the last build was made from, to catch the changes that cargo misses.
// Cargo knows nothing of the linker, its tools and its own inputs. It takes a source for unchanged
// unless its date is later than the last build, which that of a file from an archive seldom is.
type stamp struct {
	Tools string `json:"tools"`
	// Inputs are files and folders. Each is true if cargo watches its date, and false if only the linker reads it.
	Inputs     map[string]bool   `json:"inputs"`
	Identities map[string]string `json:"identities"`
	// Together and Object stand for what the steps after cargo last made.
	Together string `json:"together"`
	Object   string `json:"object"`

	dir    string
	start  time.Time
	listed map[string]bool // the inputs of this build
}

func (s *stamp) path() string { return filepath.Join(s.dir, "stamp.json") }

// takeStamp empties cargo's folder unless cargo can be trusted to bring it up to date. The
// stamp is off the disk until it is saved, so what an interrupted build leaves is not trusted.
func takeStamp(dir, tools string) (*stamp, error) {
	s := &stamp{dir: dir, start: time.Now(), listed: map[string]bool{}}
	text, _ := os.ReadFile(s.path()) // none is no JSON
	if info, err := os.Stat(s.path()); err == nil && json.Unmarshal(text, s) == nil && s.Tools == tools && s.holds(info.ModTime()) {
		return s, os.Remove(s.path())
	}
	s.Tools, s.Inputs, s.Together, s.Object = tools, nil, "", ""
	return s, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777))
}

func (s *stamp) holds(saved time.Time) bool {
	gone, noticed := maps.Clone(s.Identities), true
	s.eachFile(func(path string, info fs.FileInfo, isSource bool) {
		noticed = noticed && (s.Identities[path] == cache.Identity(path) || isSource && info.ModTime().After(saved))
		delete(gone, path)
	})
	return noticed && len(gone) == 0
}

// save keeps the old inputs too unless the build was complete, since one that fails may list none.
func (s *stamp) save(complete bool) error {
	if !complete {
		maps.Copy(s.listed, s.Inputs)
	}
	s.Inputs, s.Identities = s.listed, map[string]string{}
	editedMeanwhile := false
	s.eachFile(func(path string, info fs.FileInfo, isSource bool) {
		s.Identities[path] = cache.Identity(path)
		editedMeanwhile = editedMeanwhile || !isSource && info.ModTime().After(s.start) && info.ModTime().Before(time.Now())
	})
	text, err := json.Marshal(s)
	if err != nil || editedMeanwhile {
		return err
	}
	return outfile.Replace(s.path(), text)
}

func (s *stamp) eachFile(visit func(path string, info fs.FileInfo, isSource bool)) {
	for input, isSource := range s.Inputs {
		if info, err := os.Stat(input); err == nil && !info.IsDir() {
			visit(input, info, isSource)
			continue
		}
		// The slash follows a link to a folder. What cannot be read counts as gone.
		_ = filepath.WalkDir(input+"/", func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				visit(path, info, isSource)
			}
			return nil
		})
	}
}

// addPackage adds what is in a package's folder, but for what builds and version control write.
func (s *stamp) addPackage(folder string) {
	entries, _ := os.ReadDir(folder) // cargo has just read it
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		_, noTag := os.Stat(filepath.Join(path, "CACHEDIR.TAG"))
		_, noCache := os.Stat(filepath.Join(path, "CMakeCache.txt"))
		isBuilt := noTag == nil || noCache == nil || strings.HasPrefix(s.dir, path+string(filepath.Separator))
		if !isBuilt && !strings.HasPrefix(entry.Name(), ".") {
			s.listed[path] = true
		}
	}
}

// addSources adds what cargo's rule lists: the sources of every local package, and what their scripts watch.
func (s *stamp) addSources(rule string) error {
	return s.addRule(rule, true, strings.NewReplacer(`\ `, " "))
}

// addLinked adds what the linker's rule lists.
func (s *stamp) addLinked(rule string) error {
	return s.addRule(rule, false, strings.NewReplacer(`\ `, " ", "\\\t", "\t", `\#`, "#", `\:`, ":", "$$", "$"))
}

func (s *stamp) addRule(rule string, isSource bool, unescape *strings.Replacer) error {
	text, err := os.ReadFile(rule)
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(string(text), "\\\n", " "), "\n")
	_, list, _ := strings.Cut(first, ": ")
	for _, word := range regexp.MustCompile(`(\\ |[^ ])+`).FindAllString(list, -1) {
		path := unescape.Replace(word)
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.dir, path)
		}
		if !strings.HasPrefix(path, s.dir+string(filepath.Separator)) {
			s.listed[path] = isSource
		}
	}
	return nil
}
