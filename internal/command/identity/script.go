package identity

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// addProgram adds a tool. If it is a script, its own file says nothing of the program that it starts,
// so it is asked for its version. The programs that it names are added too, for build systems that only watch files.
func (r *Report) addProgram(ctx context.Context, path string) {
	r.Files = append(r.Files, path)
	if script(path) == "" {
		return
	}
	said, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		said = []byte(err.Error() + "\n") // a link that runs it reports the failure
	}
	r.Versions += string(said)
	r.addNamedIn(path)
}

func (r *Report) addNamedIn(path string) {
	folder := filepath.Dir(path)
	text := regexp.MustCompile(`\$\(dirname "?\$0"?\)|\$\{0%/\*\}`).ReplaceAllLiteralString(script(path), folder)
	for _, word := range regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'|[^\s"'=;]+`).FindAllString(text, -1) {
		named := os.ExpandEnv(strings.Trim(word, `"'`))
		info, err := os.Stat(named)
		if err == nil && filepath.IsAbs(named) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !slices.Contains(r.Files, named) {
			r.Files = append(r.Files, named)
			r.addNamedIn(named)
		}
	}
}

// script returns the start of a file that an interpreter runs, or "".
func script(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 64<<10)) // what cannot be read cannot be run either
	if !bytes.HasPrefix(text, []byte("#!")) {
		return ""
	}
	return string(text)
}
