//go:build unix

package manual_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// foreign matches the flags of other programs that the manual names with no program before them.
// ptxlink itself takes nearly all of nvcc's, so those need no entry.
var foreign = regexp.MustCompile(`^(` + strings.Join([]string{
	`-C[a-z-]+`,             // rustc
	`--repo_env|--@ptxlink`, // Bazel
	`-ignore-host-info|--(register-link-binaries|dump-callgraph|emit-ptx|gen-host-linker-script)`, // nvlink
	`-buildmode`,         // go
	`-mdcompute-targets`, // LDC
	`--cuda-device-only|-nocudainc|-nocudalib|--no-offload-new-driver`, // clang
}, "|") + `)$`)

var (
	flagName     = regexp.MustCompile(`(?:^|[\s\[])(--?[A-Za-z@][\w-]*)`)
	helpFlag     = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	helpCommand  = regexp.MustCompile(`(?m)^  ([a-z]+)   +[A-Z]`)
	commandBreak = regexp.MustCompile(`&&|\||\$\(|\)`)
)

// flagsByCommand returns the flags that each command's help lists. Those of "" are all of them.
func flagsByCommand(t *testing.T) map[string][]string {
	t.Helper()
	flags := map[string][]string{"": {"--version"}}
	for _, command := range helpCommand.FindAllStringSubmatch(testenv.Run(t, testenv.Ptxlink(t), "--help"), -1) {
		for _, flag := range helpFlag.FindAllStringSubmatch(testenv.Run(t, testenv.Ptxlink(t), command[1], "--help"), -1) {
			flags[command[1]] = append(flags[command[1]], flag[1:]...)
			flags[""] = append(flags[""], flag[1:]...)
		}
	}
	return flags
}

// linkTakes reports whether a link knows the flag, as it does nvcc's, which its help leaves out.
func linkTakes(t *testing.T, flag string) bool {
	t.Helper()
	cmd := testenv.Command(t, testenv.Ptxlink(t), flag, "value")
	cmd.Dir = t.TempDir()
	said, _ := cmd.CombinedOutput()
	return !strings.Contains(string(said), "unknown")
}

// commands returns the page's command lines, and each piece of code in its prose.
func (p page) commands() (commands []string) {
	for _, code := range inlineCode.FindAllString(p.prose, -1) {
		commands = append(commands, strings.Trim(code, "`"))
	}
	for _, b := range p.blocks {
		if b.language == "sh" || b.language == "console" {
			for _, s := range b.steps() {
				commands = append(commands, commandBreak.Split(s.Command, -1)...)
			}
		}
	}
	return commands
}

func TestFlags(t *testing.T) {
	flags := flagsByCommand(t)
	if linkTakes(t, "--no-such-flag") || linkTakes(t, "-nosuchflag") || !slices.Contains(flags["inspect"], "--json") {
		t.Fatal("this test cannot tell a flag from a mistake")
	}
	check := func(p page, command, code string) {
		for _, match := range flagName.FindAllStringSubmatch(code, -1) {
			flag := match[1]
			if !slices.Contains(flags[command], flag) && (command != "" || !foreign.MatchString(flag)) && (command != "" && command != "link" || !linkTakes(t, flag)) {
				t.Errorf("%s has `%s`, but %s is no flag of ptxlink %s", p.path, strings.TrimSpace(code), flag, command)
			}
		}
	}
	for _, p := range allPages(t) {
		for _, code := range p.commands() {
			words := append(strings.Fields(code), "", "")
			switch {
			case words[0] == "ptxlink" && words[1] != "" && flags[words[1]] != nil:
				own, forLink, _ := strings.Cut(code, " -- ")
				check(p, words[1], own)
				check(p, "link", forLink)
			case words[0] == "ptxlink" && words[1] != "rustc", words[0] == "nvcc", strings.HasPrefix(words[0], "-"):
				check(p, "", code)
			}
		}
	}
}
