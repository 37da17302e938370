package cases_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A launch is how a case's kernels are started.
type launch struct {
	driver.Launch
	kernels []string
	params  []uint64 // after the array's address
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

func (c *linkCase) launch(t *testing.T) launch {
	l := launch{Launch: driver.Launch{SharedBytes: 1024, ParamWords: []int{1}}, kernels: c.words("kernels")}
	if len(l.kernels) == 0 {
		l.kernels = []string{"k"}
	}
	for _, line := range c.lines["threads"] {
		l.Block.X = int(parseWords(t, line)[0])
	}
	for _, param := range c.words("params") {
		words := parseWords(t, strings.ReplaceAll(param, ",", " "))
		l.params, l.ParamWords = append(l.params, words...), append(l.ParamWords, len(words))
	}
	return l
}

// run returns an error for the first of the case's run lines that does not hold.
func (c *linkCase) run(t *testing.T, m machine.Module) error {
	const zeros = 512 // words after those that are given
	for _, line := range c.lines["run"] {
		given, expected, _ := strings.Cut(line, "->")
		want := parseWords(t, expected)
		if len(want) == 0 {
			t.Fatalf("the line %q expects nothing", line)
		}
		got, err := c.launch(t).run(m, append(parseWords(t, given), make([]uint64, zeros)...))
		if err != nil {
			return fmt.Errorf("run %s: %w", given, err)
		}
		if got = got[:len(want)]; !slices.Equal(got, want) {
			return fmt.Errorf("run %s-> %#x, want%s", given, got, expected)
		}
	}
	return nil
}

func (l launch) run(m machine.Module, array []uint64) ([]uint64, error) {
	buffer, err := machine.Upload(m, array)
	if err != nil {
		return nil, err
	}
	for _, kernel := range l.kernels {
		if err := m.Run(kernel, l.Launch, append([]uint64{buffer.Addr}, l.params...)...); err != nil {
			return nil, err
		}
	}
	return machine.Download[uint64](buffer)
}
