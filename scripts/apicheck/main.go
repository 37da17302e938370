// Apicheck prints what apidiff finds incompatible between the public packages of
// two copies of a module, and fails if there is anything.
//
//	apicheck OLD-FOLDER NEW-FOLDER
//
// The apidiff command will not do. It reports a type that has moved to an internal
// package and left an alias as changed, and looks at none of its fields or methods.
//
// This is a module of its own, to keep apidiff out of ptxlink's dependencies.
package main

import (
	"fmt"
	"go/types"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// accepted holds the changes that CHANGELOG.md tells users how to follow.
var accepted = []string{"github.com/ptxlink/ptxlink/ptx: (*Module).Rename: removed"}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apicheck OLD-FOLDER NEW-FOLDER")
	}
	before, err := loadPublic(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	after, err := loadPublic(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	changes := slices.DeleteFunc(incompatible(before, after), func(change string) bool { return slices.Contains(accepted, change) })
	if len(changes) > 0 {
		log.Fatal(strings.Join(changes, "\n"))
	}
}

// An api is a module's public packages, by import path.
type api map[string]*types.Package

func incompatible(before, after api) (changes []string) {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if after[path] == nil {
			changes = append(changes, path+": removed")
			continue
		}
		// Two packages may alias one type. The one being compared must own it.
		adoptAliases(before[path])
		adoptAliases(after[path])
		for _, change := range apidiff.Changes(before[path], after[path]).Changes {
			if !change.Compatible {
				changes = append(changes, path+": "+change.Message)
			}
		}
	}
	return changes
}

func loadPublic(dir string) (api, error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range all {
		if p.Name != "main" && len(p.GoFiles) > 0 && !isInternal(p.PkgPath) {
			paths = append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s has no public packages", dir)
	}
	// With -trimpath, Go's build cache serves a release whichever folder it is unpacked in.
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes, BuildFlags: []string{"-trimpath"}}, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, fmt.Errorf("%s does not compile", dir)
	}
	public := api{}
	for _, p := range loaded {
		public[p.PkgPath] = p.Types
		adoptAliases(p.Types)
	}
	return public, nil
}

// adoptAliases gives each internal type that pkg aliases the name and package by
// which users know it, so that apidiff compares it as if pkg defined it.
func adoptAliases(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		alias, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || !alias.Exported() || !alias.IsAlias() {
			continue
		}
		named, ok := types.Unalias(alias.Type()).(*types.Named)
		if !ok || named.Obj().Pkg() == nil {
			continue
		}
		// An object that was made here is in no scope.
		if obj := named.Obj(); isInternal(obj.Pkg().Path()) || obj.Parent() == nil {
			*obj = *types.NewTypeName(alias.Pos(), pkg, name, named)
		}
	}
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }
