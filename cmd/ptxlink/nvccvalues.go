package main

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// Options files may name others. The first bound ends a cycle, and the second
// a few files that each name the next many times.
const (
	maxOptionsDepth = 16
	maxOptionsFiles = 1000
)

// cutArchValue takes the quotes and brackets out of the value of a flag that
// names architectures, and splits off any more flags in the same argument.
func cutArchValue(value string) (list string, rest []string) {
	words := strings.Fields(strings.Map(func(r rune) rune {
		if strings.ContainsRune(`"'\[]`, r) {
			return -1
		}
		return r
	}, value))
	// "code=[sm_80, sm_86]" is one value.
	var joined []string
	for _, w := range words {
		if n := len(joined); n > 0 && !strings.HasPrefix(w, "-") && !isBareFlag(joined[n-1]) {
			joined[n-1] += "," + w
		} else {
			joined = append(joined, w)
		}
	}
	if len(joined) == 0 || strings.HasPrefix(joined[0], "-") {
		return "", joined
	}
	return joined[0], joined[1:]
}

func isBareFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=")
}

func (l *nvccLine) readArchs(role nvccFlagRole, flag, value string, depth int) error {
	list, rest := cutArchValue(value)
	if role == nvccGencode {
		list = gencodeTargets(list)
	}
	archs := archList(list)
	if len(archs) == 0 {
		return fmt.Errorf("%s %q names no architecture; write, say, -gencode arch=compute_90,code=sm_90 or --arch sm_90", flag, value)
	}
	switch {
	case role == nvccArch && (list == "all" || list == "all-major"):
		// All that can be linked is what the inputs share, which is the default.
		l.ignored = append(l.ignored, flag+"="+list)
	case role == nvccArch:
		l.arch = archs
	case role == nvccCode:
		l.code = append(l.code, archs...)
	default:
		l.archs = append(l.archs, archs...)
	}
	return l.read(rest, depth)
}

// gencodeTargets returns the code list of "arch=compute_80,code=sm_80,sm_86".
// The arch matters only to the compiler.
func gencodeTargets(spec string) string {
	var targets []string
	inCode := false
	for item := range strings.SplitSeq(spec, ",") {
		if key, value, ok := strings.Cut(item, "="); ok {
			inCode, item = key == "code", value
		}
		if inCode {
			targets = append(targets, item)
		}
	}
	return strings.Join(targets, ",")
}

// archList reads nvcc's "sm_80,lto_90", Bazel's "compute_80:sm_80,sm_86;..."
// and CMake's "80;90-real;90-virtual".
func archList(list string) (archs []string) {
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' }) {
		if _, target, ok := strings.Cut(name, ":"); ok {
			name = target
		}
		number, virtual := strings.CutSuffix(strings.TrimSuffix(name, "-real"), "-virtual")
		switch number = strings.TrimPrefix(number, "lto_"); {
		case number == "" || number[0] < '0' || number[0] > '9':
			archs = append(archs, name)
		case virtual:
			archs = append(archs, "compute_"+number)
		default:
			archs = append(archs, "sm_"+number)
		}
	}
	return archs
}

// readOptionsFiles passes each file's arguments to use. count is how many files have been read.
func readOptionsFiles(paths string, read fileReader, count *int, depth int, use func(args []string, depth int) error) error {
	for path := range strings.SplitSeq(strings.Trim(paths, `"'`), ",") {
		if *count++; depth == maxOptionsDepth || *count > maxOptionsFiles {
			return fmt.Errorf("--options-file %s: options files nest more than %d deep, or number more than %d; does one name itself?", path, maxOptionsDepth, maxOptionsFiles)
		}
		data, err := read(path)
		if err != nil {
			return fmt.Errorf("--options-file %w", err)
		}
		source, err := argumentText(data)
		if err != nil {
			return fmt.Errorf("--options-file %s: %w; %s", path, err, text.HelpEncoding)
		}
		words, closed := splitOptions(source)
		if !closed {
			return fmt.Errorf("--options-file %s: a quote is not closed", path)
		}
		if err := use(words, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// splitOptions splits at white space outside double quotes. A backslash escapes
// only a quote or a space, so that Windows paths need no doubling.
func splitOptions(s string) (words []string, closed bool) {
	var word []byte
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s) && (s[i+1] == '"' || s[i+1] == ' '):
			i++
			word = append(word, s[i])
		case c == '"':
			quoted = !quoted
		case quoted || c > unicode.MaxASCII || !unicode.IsSpace(rune(c)):
			word = append(word, c)
		case len(word) > 0:
			words, word = append(words, string(word)), word[:0]
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words, !quoted
}
