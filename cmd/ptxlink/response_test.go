package main

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestResponseLinesOfBuildSystems(t *testing.T) {
	for line, want := range map[string][]string{
		`a.o  "b c.o"	'd e.o'`:      {"a.o", "b c.o", "d e.o"},
		`-L"my dir" --map="a b" ""`: {"-Lmy dir", "--map=a b", ""},
		`C:\build\k.o`:              {`C:\build\k.o`},
		`/home/o'brien/it's.o`:      {`/home/o'brien/it's.o`},
	} {
		if got := splitResponseLine(line); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestResponseLinesOfRustc(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`[/a][a-z \\'"=é.-]*`).Draw(t, "path")
		line := strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(path)
		if got := splitResponseLine(line); !slices.Equal(got, []string{path}) {
			t.Fatalf("%s: got %q", line, got)
		}
	})
}
