package main

import (
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/link"
)

// maxResponseDepth stops a response file that names itself.
const maxResponseDepth = 16

// A fileReader returns the contents of a file of arguments.
type fileReader func(path string) ([]byte, error)

// expandResponseFiles replaces each @FILE with the arguments in FILE.
func expandResponseFiles(args []string, read fileReader, depth int) ([]string, error) {
	var expanded []string
	for _, arg := range args {
		path, ok := strings.CutPrefix(arg, "@")
		if !ok {
			expanded = append(expanded, arg)
			continue
		}
		more, err := readResponseFile(path, read, depth)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, more...)
	}
	return expanded, nil
}

func readResponseFile(path string, read fileReader, depth int) ([]string, error) {
	if depth == maxResponseDepth {
		message := fmt.Sprintf("%s: response files are nested more than %d deep", path, maxResponseDepth)
		return nil, &link.Error{Message: message, Help: "check whether one names itself", Usage: true}
	}
	data, err := read(path)
	if err != nil {
		return nil, &link.Error{Message: "cannot read a response file: " + err.Error(), Help: "check the path; write ./@NAME for an input whose name starts with @", Usage: true}
	}
	source, err := argumentText(data)
	if err != nil {
		return nil, &link.Error{Message: fmt.Sprintf("%s: %v", path, err), Help: text.HelpEncoding, Usage: true}
	}
	var args []string
	for line := range strings.FieldsFuncSeq(source, func(c rune) bool { return c == '\n' || c == '\r' }) {
		args = append(args, splitResponseLine(line)...)
	}
	return expandResponseFiles(args, read, depth+1)
}

// argumentText returns the text of a response file or an options file.
func argumentText(data []byte) (string, error) {
	if text.IsUnmarkedUTF16(data) {
		return "", text.ErrUnmarkedUTF16
	}
	return strings.TrimRight(string(text.Decode(data)), text.EndMarks), nil
}

// splitResponseLine reads one line. rustc writes an argument a line, with only
// spaces and backslashes escaped; build systems write several, and quote them.
// So a quote opens only where a word or an option's value starts, which leaves
// the apostrophe in a folder's name alone, and a backslash before an ordinary
// character stays, as in a Windows path.
func splitResponseLine(line string) (args []string) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(line) && strings.IndexByte(" \t\\\"'", line[i+1]) >= 0:
			i++
			word, inWord = append(word, line[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\'') && opensQuote(word, c, line[i+1:]):
			quote, inWord = c, true
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				args = append(args, string(word))
			}
			word, inWord = word[:0], false
		default:
			word, inWord = append(word, c), true
		}
	}
	if inWord {
		args = append(args, string(word))
	}
	return args
}

func opensQuote(word []byte, quote byte, rest string) bool {
	atValue := len(word) == 0 || word[0] == '-' && (len(word) == 2 || word[len(word)-1] == '=')
	return atValue && strings.IndexByte(rest, quote) >= 0
}
