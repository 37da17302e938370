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

func TestSavedFormsOfArgumentFiles(t *testing.T) {
	for kind, read := range map[string]func(fileReader) ([]string, error){
		"response": func(r fileReader) ([]string, error) { return expandResponseFiles([]string{"@args.txt"}, r, 0) },
		"options": func(r fileReader) ([]string, error) {
			line, err := translateNVCC([]string{"--options-file", "args.txt"}, linkFlagSet(), r)
			return line.args, err
		},
	} {
		from := func(saved string) ([]string, error) {
			return read(func(string) ([]byte, error) { return []byte(saved), nil })
		}
		for _, saved := range []string{"a\nb", "a\r\nb\r\n\x1a", "a\rb\x00", "\ufeffa\nb\n", "\xff\xfea\x00\n\x00b\x00"} {
			if got, err := from(saved); err != nil || !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("%s file %q: got %q, %v", kind, saved, got, err)
			}
		}
		if _, err := from("a\x00\n\x00b\x00"); err == nil || !strings.Contains(err.Error(), "args.txt: the file looks like UTF-16") {
			t.Errorf("%s file in UTF-16 with no mark: %v", kind, err)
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
