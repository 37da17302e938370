// Apicheck fails if a name that a release's manual shows is gone from the
// current tree, unless the changelog says so and gives the upgrade step.
//
//	apicheck CURRENT-FOLDER RELEASE-FOLDER...
//
// The names are the Go API, subcommands, flags, environment variables, the crates'
// items and features, and those of CMake, Bazel and Python. A Go name must also
// keep its type. A name that the release's manual does not show may change freely.
//
// It runs go and cargo. This is a module of its own, to keep apidiff out of ptxlink's dependencies.
package main

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: apicheck CURRENT-FOLDER RELEASE-FOLDER...")
	}
	if err := check(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func check(currentDir string, releaseDirs []string) error {
	current, err := readTree(currentDir)
	if err != nil {
		return err
	}
	changelog, err := os.ReadFile(filepath.Join(currentDir, "CHANGELOG.md"))
	if err != nil {
		return err
	}
	var problems []error
	for _, dir := range releaseDirs {
		release, err := readTree(dir)
		if err != nil {
			return err
		}
		for _, lost := range release.broken(current, string(changelog)) {
			problems = append(problems, fmt.Errorf("%s, but the manual of %s shows it in %s", lost, filepath.Base(dir), release.manual.pageOf(lost.name)))
		}
	}
	if len(problems) > 0 {
		problems = append(problems, errors.New("help: keep each name, or write in CHANGELOG.md \"`NAME` is gone\" or \"`NAME` has changed\", and then the upgrade step"))
	}
	return errors.Join(problems...)
}

// A name is something that users write. Its kind says where, as "flag of ptxlink link" does.
type name struct{ kind, text string }

type nameSet map[name]bool

// A loss is a name that no longer works as it did.
type loss struct {
	name
	how string
}

func (l loss) String() string { return fmt.Sprintf("%s %s: %s", l.kind, l.text, l.how) }

// A tree is one version of the project.
type tree struct {
	manual manual
	goAPI  api
	names  nameSet // all but Go's
}

func readTree(dir string) (*tree, error) {
	t := &tree{names: nameSet{}}
	var err error
	if t.manual, err = readManual(dir); err != nil {
		return nil, err
	}
	if t.goAPI, err = loadPublic(dir); err != nil {
		return nil, err
	}
	return t, errors.Join(t.names.addCommands(dir), t.names.addCrates(dir), t.names.addSources(dir))
}

// broken returns what t's manual shows and current has lost, but for what the changelog explains.
func (t *tree) broken(current *tree, changelog string) []loss {
	lost := incompatible(t.goAPI, current.goAPI)
	for n := range maps.Keys(t.names) {
		if !current.names[n] {
			lost = append(lost, loss{n, "removed"})
		}
	}
	slices.SortFunc(lost, func(a, b loss) int { return strings.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(lost, func(l loss) bool { return t.manual.pageOf(l.name) == "" || hasUpgradeStep(changelog, l.name) })
}
