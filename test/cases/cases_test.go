package cases_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

func TestCases(t *testing.T) {
	eachCase(t, func(t *testing.T, c *linkCase) {
		inputs := c.inputs(t)
		text, err := c.check(t, inputs)
		if err != nil {
			t.Fatalf("%v\n%.6000s", err, text)
		}
		if text == nil || testing.Short() {
			return
		}
		again, err := c.link(t, inputs)
		if testenv.Check(t, err); !bytes.Equal(text, again) {
			t.Error("a second link gave other bytes")
		}
	})
}

// check does all that needs no GPU. It returns the PTX, if there is any, and the first thing that is not as the case expects.
func (c *linkCase) check(t *testing.T, inputs []string) ([]byte, error) {
	text, err := c.link(t, inputs)
	if text == nil {
		return nil, err
	}
	var flags []string
	if slices.Contains(c.words("args"), "--relocatable") {
		flags = []string{"-c"}
	}
	cubin, err := ptxtest.TryAssemble(t, text, flags...)
	if err != nil {
		return text, err
	}
	if err := c.simulate(t, text); err != nil {
		return text, err
	}
	if err := c.matchMachineCode(t, cubin); err != nil {
		return text, err
	}
	return text, c.match("", "PTX", text)
}

var encodings = regexp.MustCompile(`\s*/\* 0x[0-9a-f]+ \*/`)

func (c *linkCase) matchMachineCode(t *testing.T, cubin string) error {
	if c.lines["sass has"] == nil && c.lines["sass lacks"] == nil {
		return nil
	}
	listing := encodings.ReplaceAllString(testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-sass", cubin), "")
	if err := c.match("sass ", "machine code", []byte(listing)); err != nil {
		return fmt.Errorf("%w:\n%.6000s", err, listing)
	}
	return nil
}

func (c *linkCase) match(prefix, what string, text []byte) error {
	for _, verb := range []string{"has", "lacks"} {
		for _, pattern := range c.lines[prefix+verb] {
			if regexp.MustCompile(pattern).Match(text) != (verb == "has") {
				return fmt.Errorf("want %s that %s %s", what, verb, pattern)
			}
		}
	}
	return nil
}

func (c *linkCase) simulate(t *testing.T, text []byte) error {
	if c.lines["run"] == nil {
		return nil
	}
	module, err := machine.Simulated(text)
	if err != nil {
		return fmt.Errorf("the simulator cannot load the PTX: %w", err)
	}
	return c.run(t, module)
}

func TestGPUCasesGiveKnownResults(t *testing.T) {
	if !testenv.Recording() {
		testenv.GPU(t) // skip before building what nothing will use
	}
	eachCase(t, func(t *testing.T, c *linkCase) {
		if c.lines["fails"] != nil {
			return
		}
		dir := testenv.Stored(t, "ptx", func(dir string) {
			text, err := c.link(t, c.inputs(t))
			testenv.Check(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "out.ptx"), text, 0o666)))
		})
		gpu := testenv.GPU(t)
		images := []string{filepath.Join(dir, "out.ptx")}
		if c.lines["run"] != nil {
			images = append(images, filepath.Join(t.TempDir(), "parts.cubin"))
			testenv.Run(t, testenv.Ptxlink(t), images[0], "--split=max", "--arch", gpu.Device.Arch(), "-o", images[1])
		}
		for _, image := range images {
			if err := c.run(t, machine.Load(t, gpu, testenv.ReadFile(t, image))); err != nil {
				t.Errorf("%s: %v", filepath.Base(image), err)
			}
		}
	})
}
