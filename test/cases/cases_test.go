package cases_test

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func TestCasesLinkAndAssemble(t *testing.T) {
	eachCase(t, func(t *testing.T, c *linkCase) {
		out := filepath.Join(t.TempDir(), "out.ptx")
		if !c.link(t, out) {
			return
		}
		text := testenv.ReadFile(t, out)
		for _, keyword := range []string{"has", "lacks"} {
			for _, pattern := range c.lines[keyword] {
				if regexp.MustCompile(pattern).Match(text) != (keyword == "has") {
					t.Errorf("want PTX that %s %s, got:\n%.6000s", keyword, pattern, text)
				}
			}
		}
		if c.link(t, out); !bytes.Equal(text, testenv.ReadFile(t, out)) {
			t.Error("a second link gave other bytes")
		}
		ptxtest.Assemble(t, text)
	})
}

func parseWords(t *testing.T, text string) (words []uint64) {
	for word := range strings.FieldsSeq(text) {
		digits, negative := strings.CutPrefix(word, "-")
		n, err := strconv.ParseUint(digits, 0, 64)
		if testenv.Check(t, err); negative {
			n = -n
		}
		words = append(words, n)
	}
	return words
}

func TestGPUCasesGiveKnownResults(t *testing.T) {
	if !testenv.Recording() {
		testenv.GPU(t) // skip before building what nothing will use
	}
	eachCase(t, func(t *testing.T, c *linkCase) {
		if c.lines["fails"] != nil {
			return
		}
		dir := testenv.Stored(t, "ptx", func(dir string) { c.link(t, filepath.Join(dir, "out.ptx")) })
		gpu := testenv.GPU(t)
		images := []string{filepath.Join(dir, "out.ptx")}
		if c.lines["run"] != nil {
			images = append(images, filepath.Join(t.TempDir(), "parts.cubin"))
			testenv.Run(t, testenv.Ptxlink(t), images[0], "--split=max", "--arch", gpu.Device.Arch(), "-o", images[1])
		}
		for _, image := range images {
			module, err := gpu.Load(testenv.ReadFile(t, image))
			testenv.Check(t, err)
			for _, line := range c.lines["run"] {
				given, want, _ := strings.Cut(line, "->")
				if got := run(t, gpu, module, parseWords(t, given), len(parseWords(t, want))); !slices.Equal(got, parseWords(t, want)) {
					t.Errorf("%s: %s-> %#x, want%s", filepath.Base(image), given, got, want)
				}
			}
			testenv.Check(t, module.Unload())
		}
	})
}

// run gives kernel k some words, with zeros after them, and returns the first few once it has run.
func run(t *testing.T, gpu *driver.Context, module *driver.Module, words []uint64, results int) []uint64 {
	kernel, err := module.Kernel("k")
	testenv.Check(t, err)
	buffer, err := driver.Upload(gpu, append(words, make([]uint64, 512)...))
	testenv.Check(t, err)
	testenv.Check(t, kernel.Run(driver.Launch{SharedBytes: 1024}, buffer.Addr))
	words, err = driver.Download[uint64](buffer)
	testenv.Check(t, err)
	testenv.Check(t, buffer.Free())
	return words[:results]
}
