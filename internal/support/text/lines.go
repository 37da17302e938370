package text

import "bytes"

// EndMarks may follow a file's text: C APIs leave NULs, and DOS tools Ctrl-Z.
const EndMarks = "\x00\x1a"

// UnixLines is for a scanner that keeps or hands on the text that it reads. It
// drops the EndMarks, and turns CRLF, a lone CR, and the CR CR LF of a file
// converted twice into LF. Text that has no CR is not copied.
func UnixLines(data []byte) []byte {
	data = bytes.TrimRight(data, EndMarks)
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		line, rest, found := bytes.Cut(data, []byte{'\r'})
		out = append(out, line...)
		if !found {
			return out
		}
		data = bytes.TrimLeft(rest, "\r")
		if len(data) == 0 || data[0] != '\n' {
			out = append(out, bytes.Repeat([]byte{'\n'}, len(rest)-len(data)+1)...)
		}
	}
}
