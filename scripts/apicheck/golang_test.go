package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func load(t *testing.T, sources map[string]string) api {
	t.Helper()
	public, err := loadPublic(write(t, sources))
	if err != nil {
		t.Fatal(err)
	}
	return public
}

// write returns the folder of a new module.
func write(t *testing.T, sources map[string]string) string {
	t.Helper()
	files := fstest.MapFS{"go.mod": {Data: []byte("module m\ngo 1.26\n")}}
	for name, source := range sources {
		files[name] = &fstest.MapFile{Data: []byte(source)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTypesBehindAliasesAreCompared(t *testing.T) {
	released := load(t, map[string]string{
		"a/a.go": `package a; import "m/b"; type V struct{ N int }; func (V) Less(V) bool { return false }; func F(*V) {}; var X b.Own`,
		"b/b.go": `package b; type V struct{ N int }; type Own int; const One Own = 1; func F(V) {}`,
	})
	for moved, want := range map[string]string{
		`type T struct{ N, More int }; func (T) Less(T) bool { return false }`: "",
		`type T struct{ N int }`: "V.Less: removed",
		`type T struct{ N string }; func (T) Less(T) bool { return false }`: "V.N: changed from int to string",
	} {
		now := load(t, map[string]string{
			"internal/i/i.go": "package i; type U int; " + moved,
			"a/a.go":          `package a; import ("m/b"; "m/internal/i"); type V = i.T; func F(*i.T) {}; var X b.Own`,
			"b/b.go":          `package b; import "m/internal/i"; type V = i.T; type Own = i.U; const One Own = 1; func F(V) {}`,
		})
		if got := fmt.Sprint(incompatible(released, now)); (got == "[]") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", moved, got, want)
		}
	}
}
