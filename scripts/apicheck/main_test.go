package main

import (
	"maps"
	"strings"
	"testing"
)

// In this release each name with "shown" is in the manual, and none with "hidden" is.
var release = map[string]string{
	"README.md": "Hidden is prose. `ptxlink shown --shown -shown-nvcc`, `PTXLINK_SHOWN` and `link.Shown`.",
	"docs/how-to/a.md": "```\nlink.Options{ShownField: 1}; warp.shown_method(); #[kernel(shown_option = 1)]\n```\n" +
		"`shown-feature`, `shown_function(SHOWN)`, `shown_rule(shown_attribute = 1)`, `shown_python`",
	"docs/design/overview.md": "`link.Hidden`",
	"CHANGELOG.md":            "",
	"link/link.go":            "package link\nfunc Shown() {}\nfunc Hidden() {}\ntype Options struct{ ShownField, HiddenField int }",
	"cmd/ptxlink/main.go": `package main
import ("fmt"; "os")
var _ = []string{"PTXLINK_SHOWN", "PTXLINK_HIDDEN", "-shown-nvcc", "-hidden-nvcc"}
func main() {
	if len(os.Args) == 2 {
		fmt.Print("\nAvailable Commands:\n  shown  a\n  hidden  b\n\nFlags:\n      --shown  c\n      --hidden  d\n")
	}
}`,
	"crates/c/Cargo.toml":     "[package]\nname = \"c\"\nedition = \"2024\"\n[features]\nshown-feature = []\nhidden-feature = []\n",
	"crates/c/src/lib.rs":     "pub struct Warp; impl Warp { pub fn shown_method(self) {} pub fn hidden_method(self) {} }",
	"crates/c/src/options.rs": "    (\"shown_option\", 1),\n    (\"hidden_option\", 1),\n",
	"internal/p.cmake":        "function(shown_function)\n  cmake_parse_arguments(PARSE_ARGV 0 arg SHOWN HIDDEN \"\")\n",
	"bazel/defs.bzl":          "shown_rule = rule(attrs = {\"shown_attribute\": attr.int(), \"hidden_attribute\": attr.int()})\n",
	"python/p.py":             "def shown_python(): ...\ndef hidden_python(): ...\n",
}

// renamed returns the release with a word changed in all its cases.
func renamed(t *testing.T, lower, title string) string {
	files := maps.Clone(release)
	for path, text := range files {
		files[path] = strings.NewReplacer(lower, "other", title, "Other", strings.ToUpper(lower), "OTHER").Replace(text)
	}
	return write(t, files)
}

func TestOnlyTheNamesThatTheManualShowsAreGuarded(t *testing.T) {
	t.Setenv("CARGO_TARGET_DIR", t.TempDir())
	released := []string{write(t, release)}
	if err := check(renamed(t, "hidden", "Hidden"), released); err != nil {
		t.Errorf("names that the manual does not show were renamed:\n%v", err)
	}
	err := check(renamed(t, "shown", "Shown"), released)
	if err == nil {
		t.Fatal("names that the manual shows were renamed, and the check passed")
	}
	for _, want := range []string{
		"Go name link.Shown", "Go name link.Options.ShownField", "subcommand of ptxlink shown", "flag of ptxlink --shown",
		"flag of another tool shown-nvcc", "variable PTXLINK_SHOWN", "Rust item c::Warp::shown_method",
		"feature shown-feature", "option of #[kernel] shown_option", "CMake function shown_function", "CMake keyword SHOWN",
		"Bazel name shown_rule", "Bazel attribute shown_attribute", "Python name shown_python",
	} {
		if !strings.Contains(err.Error(), want+": removed") {
			t.Errorf("no %s in:\n%v", want, err)
		}
	}
}

func TestTheChangelogMustGiveAStep(t *testing.T) {
	flag := name{"flag of ptxlink link", "--map"}
	released := &tree{manual: manual{"README.md": codeWords("`--map`")}, names: nameSet{flag: true}}
	for changelog, excused := range map[string]bool{
		"| `--map` is gone | Use `--report` instead |":        true,
		"- `--why` and `--map` are\n  gone. Use the report.":  true,
		"- `--map` is gone.\n- Links are faster than before.": false,
		"| `--map` is faster | There is nothing to do |":      false,
		"| `--why` is gone | Use `--map` in its place |":      false,
		"- `--map` is new.\n- `--why` is gone. Do not use it": false,
		"`--map-file` is gone. Use the report.":               false,
	} {
		if lost := released.broken(&tree{}, changelog); (len(lost) == 0) != excused {
			t.Errorf("%q: got %v", changelog, lost)
		}
	}
}
