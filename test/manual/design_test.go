//go:build unix

package manual_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// The page's plain listings are from the link's messages and its PTX.
func TestTheFollowedLink(t *testing.T) {
	rust, r := testenv.Rust(t), &reader{dir: t.TempDir()}
	r.env = append(testenv.Environ(), "CUDA_HOME="+testenv.CUDA(t))
	r.addToPath(t, testenv.Ptxlink(t))
	var printed string
	for _, b := range readPage(t, "docs/design/a-link.md").blocks {
		switch b.language {
		case "rust":
			r.write(t, b.text)
		case "sh":
			rustc := fmt.Sprintf(`rustc() { %q --sysroot %q "$@"; }`, rust.Rustc, rust.Sysroot)
			printed = r.run(t, step{Command: "set -e; " + rustc + "\n" + b.text})
			printed += string(testenv.ReadFile(t, filepath.Join(r.dir, "kernel.ptx")))
		case "":
			step{Command: "the link", Shown: strings.Split(b.text, "\n")}.check(t, printed, nil)
		}
	}
	if printed == "" {
		t.Error("the page has no commands")
	}
}
