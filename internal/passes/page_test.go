package passes_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

var update = flag.Bool("update", false, "write the list of passes in the manual")

const (
	page = "../../docs/design/passes.md"
	// The page is written by hand as far as this line.
	generatedFrom = "<!-- go generate ./internal/passes writes the rest. -->\n"
)

var sections = []struct {
	heading string
	kind    pass.Kind
	tool    pass.Tool
}{
	{"Lowering", pass.Lower, ""},
	{"Optimisations", pass.Optimize, ""},
	{"Debug information", pass.DebugInfo, ""},
	{"Workarounds for LLVM", pass.Workaround, pass.LLVM},
	{"Workarounds for ptxas", pass.Workaround, pass.Ptxas},
	{"Workarounds for rustc", pass.Workaround, pass.Rustc},
	{"Workarounds for LDC", pass.Workaround, pass.LDC},
}

// declaringFiles returns the file that declares each pass, by the pass's name.
func declaringFiles(t *testing.T) map[string]string {
	declaration := regexp.MustCompile(`pass\.Pass\{\s*Name: +"([^"]+)"`)
	paths, err := filepath.Glob("*/*.go")
	testenv.Check(t, err)
	files := map[string]string{}
	for _, path := range paths {
		for _, match := range declaration.FindAllSubmatch(testenv.ReadFile(t, path), -1) {
			files[string(match[1])] = filepath.ToSlash(path)
		}
	}
	return files
}

func TestThePageIsCurrent(t *testing.T) {
	current := string(testenv.ReadFile(t, page))
	introduction, _, _ := strings.Cut(current, generatedFrom)
	var want strings.Builder
	want.WriteString(introduction + generatedFrom)
	unlisted := declaringFiles(t)
	for _, section := range sections {
		fmt.Fprintf(&want, "\n## %s\n\n", section.heading)
		for _, p := range passes.All() {
			if p.Kind != section.kind || p.Fault.Tool != section.tool {
				continue
			}
			versions := ""
			if p.Fault.First != 0 || p.Fault.Last != 0 {
				versions = fmt.Sprintf(" (%s)", p.Fault)
			}
			fmt.Fprintf(&want, "- [`%s`](../../internal/passes/%s) %s%s: `%s` → `%s`\n",
				p.Name, unlisted[p.Name], p.Summary, versions, p.Example.Before, p.Example.After)
			delete(unlisted, p.Name)
		}
	}
	if len(unlisted) > 0 {
		t.Fatalf("these passes are not in list.go, or belong to no section: %v", unlisted)
	}
	if *update {
		testenv.Check(t, os.WriteFile(page, []byte(want.String()), 0o666))
	} else if current != want.String() {
		t.Error("docs/design/passes.md is out of date; run go generate ./internal/passes")
	}
}
