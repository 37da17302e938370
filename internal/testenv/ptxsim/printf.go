package ptxsim

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// conversionPattern has a conversion's flags, width, precision, length and verb.
var conversionPattern = regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(hh|h|ll|l|z|j|t)?([diuoxXcspfFeEgGaA%])`)

// printf returns how many arguments it took, as a GPU's does.
func (t *thread) printf(format string, args uint64) (taken uint64) {
	next := func(size int) uint64 {
		args = (args+uint64(size)-1)&^uint64(size-1) + uint64(size)
		taken++
		return t.read(args-uint64(size), size)
	}
	number := func(text string) int {
		if text == "*" {
			return int(int32(next(4)))
		}
		n, _ := strconv.Atoi(text)
		return n
	}
	t.block.launch.module.output.WriteString(conversionPattern.ReplaceAllStringFunc(format, func(text string) string {
		parts := conversionPattern.FindStringSubmatch(text)
		c := conversion{flags: parts[1], width: number(parts[2]), precision: -1, verb: parts[5]}
		if parts[3] != "" {
			c.precision = number(parts[3][1:])
		}
		switch c.verb {
		case "%":
			return "%"
		case "c":
			return c.pad(string([]byte{byte(next(4))}))
		case "s":
			return c.pad(t.boundedString(next(8), c.precision))
		case "p":
			return c.pad(fmt.Sprintf("%#x", next(8)))
		case "d", "i", "u", "o", "x", "X":
			width := cmp.Or(map[string]int{"": 32, "h": 16, "hh": 8}[parts[4]], 64)
			return c.integer(next(max(width, 32)/8), width)
		}
		return c.float(math.Float64frombits(next(8)))
	}))
	return taken
}

// A conversion is one of C's, which Go's fmt nearly shares.
type conversion struct {
	flags, verb      string
	width, precision int // the precision is negative if there is none
}

// pad counts bytes, where fmt counts characters.
func (c conversion) pad(text string) string {
	spaces := strings.Repeat(" ", max(max(c.width, -c.width)-len(text), 0))
	if c.width < 0 || strings.Contains(c.flags, "-") {
		return text + spaces
	}
	return spaces + text
}

func (c conversion) format(x any) string {
	if c.precision < 0 {
		return fmt.Sprintf("%"+c.flags+"*"+c.verb, c.width, x)
	}
	return fmt.Sprintf("%"+c.flags+"*.*"+c.verb, c.width, c.precision, x)
}

func (c conversion) integer(x uint64, width int) string {
	if c.verb == "d" || c.verb == "i" {
		c.verb = "d"
		return c.format(signExtend(x, width))
	}
	if x &= ones(width); x == 0 {
		c.flags = strings.ReplaceAll(c.flags, "#", "")
	} else if strings.Contains(c.flags, "#") && strings.Contains(c.flags, "0") && strings.EqualFold(c.verb, "x") && c.precision < 0 {
		c.width = max(c.width-len("0x"), 0) // fmt does not count the prefix
	}
	c.flags, c.verb = strings.NewReplacer("+", "", " ", "").Replace(c.flags), strings.ReplaceAll(c.verb, "u", "d")
	return c.format(x)
}

func (c conversion) float(x float64) string {
	if !finite(x) {
		text := "inf"
		if math.IsNaN(x) {
			text = "nan"
		}
		if math.Signbit(x) {
			text = "-" + text
		} else if strings.Contains(c.flags, "+") {
			text = "+" + text
		}
		if c.verb == strings.ToUpper(c.verb) {
			text = strings.ToUpper(text)
		}
		return c.pad(text)
	}
	if strings.EqualFold(c.verb, "a") {
		c.verb = strings.NewReplacer("a", "x", "A", "X").Replace(c.verb)
		return strings.NewReplacer("p+0", "p+", "p-0", "p-", "P+0", "P+", "P-0", "P-").Replace(c.format(x))
	}
	if c.precision < 0 {
		c.precision = 6
	}
	return c.format(x)
}
