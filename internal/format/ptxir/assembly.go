package ptxir

import "bytes"

// The comments that LLVM puts around assembly.
const (
	beginAssembly       = "// begin inline asm"
	endAssembly         = "// end inline asm"
	BeginModuleAssembly = "// Start of file scope inline assembly"
	EndModuleAssembly   = "// End of file scope inline assembly"
)

// JoinAssembly returns LLVM's PTX without the .loc lines that may stand within a statement of inline
// assembly, where they cannot be parsed. Those after a semicolon stay.
func JoinAssembly(text []byte) []byte {
	if !bytes.Contains(text, []byte(beginAssembly)) {
		return text
	}
	out, inAssembly, inStatement := make([]byte, 0, len(text)), false, false
	for line := range bytes.Lines(text) {
		code, _, _ := bytes.Cut(line, []byte("//"))
		switch trimmed, code := string(bytes.TrimSpace(line)), bytes.TrimSpace(code); {
		case trimmed == beginAssembly || trimmed == endAssembly:
			inAssembly, inStatement = trimmed == beginAssembly, false
		case bytes.HasPrefix(line, []byte("\t.loc\t")):
			if inStatement {
				continue
			}
		case inAssembly && len(code) > 0:
			inStatement = code[len(code)-1] != ';'
		}
		out = append(out, line...)
	}
	return out
}
