package codegen

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A lineTable stands tokens in for the lines of the user's own source, in the order of first use.
// A unit's extracts, and so its key, then stay the same when an edit moves its lines.
type lineTable struct {
	lines  []uint32
	tokens map[sourceLine]uint32
}

type sourceLine struct {
	file llvmir.SourceFile
	line uint32
}

// firstToken is beyond any file's lines. It also has LLVM write a token with four bytes, which any line fits.
const firstToken = 1 << 30

func (t *lineTable) shorten(file llvmir.SourceFile, line uint32) uint32 {
	token, known := t.tokens[sourceLine{file, line}]
	if !known {
		token = firstToken + uint32(len(t.lines))
		t.lines, t.tokens[sourceLine{file, line}] = append(t.lines, line), token
	}
	return token
}

func (t *lineTable) expand(token uint32) uint32 {
	if i := token - firstToken; i < uint32(len(t.lines)) {
		return t.lines[i]
	}
	return token
}

// restore gives a unit's PTX the real lines.
func (t *lineTable) restore(m *ptxir.Module) {
	if t != nil && len(t.lines) > 0 {
		m.ChangeLines(t.expand)
	}
}

// citedToken finds one in a message of LLVM's, with the column after it.
func citedToken() *regexp.Regexp { return regexp.MustCompile(`:(10[789]\d{7}):(\d+)`) }

// explain puts the real lines in a failure's message.
func (t *lineTable) explain(err error) error {
	if failure, ok := errors.AsType[*llvm.Failure](err); ok && t != nil {
		pattern := citedToken()
		failure.Message = pattern.ReplaceAllStringFunc(failure.Message, func(cited string) string {
			match := pattern.FindStringSubmatch(cited)
			token, _ := strconv.Atoi(match[1])
			return fmt.Sprint(":", t.expand(uint32(token)), ":", match[2])
		})
	}
	return err
}
