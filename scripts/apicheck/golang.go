package main

import (
	"fmt"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// An api is a module's public packages, by import path.
type api map[string]*types.Package

// incompatible returns the names that are gone or have changed, so that code which uses them may not compile.
//
// The apidiff command will not do. It reports a type that has moved to an internal
// package and left an alias as changed, and looks at none of its fields or methods.
func incompatible(before, after api) (lost []loss) {
	for _, importPath := range slices.Sorted(maps.Keys(before)) {
		pkg := path.Base(importPath)
		if after[importPath] == nil {
			lost = append(lost, loss{name{"Go package", pkg}, "removed"})
			continue
		}
		// Two packages may alias one type. The one being compared must own it.
		adoptAliases(before[importPath])
		adoptAliases(after[importPath])
		for _, change := range apidiff.Changes(before[importPath], after[importPath]).Changes {
			if !change.Compatible {
				// It reads "(*Module).Rename: removed", or "T.M, method set of *T: removed".
				item, how, _ := strings.Cut(change.Message, ": ")
				item, _, _ = strings.Cut(item, ",")
				lost = append(lost, loss{name{"Go name", pkg + "." + strings.Join(words(item), ".")}, how})
			}
		}
	}
	return lost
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
