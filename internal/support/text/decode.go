// Package text handles text that comes from users: files in whatever encoding
// their editor chose, and names that end up on a terminal.
package text

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

const utf8BOM = "\xef\xbb\xbf"

// Decode returns a text file as UTF-8 with no byte order mark, LF line ends
// and a final newline. It reads UTF-16 of either byte order, with or without a
// mark, and drops the trailing NULs that C APIs leave. Bytes that are not valid
// UTF-8, such as Latin-1 in a comment, pass through. Decode never changes data,
// and returns it without a copy when it is already clean.
func Decode(data []byte) []byte {
	if order := utf16Order(data); order != nil {
		data = fromUTF16(data, order)
	}
	for bytes.HasPrefix(data, []byte(utf8BOM)) {
		data = data[len(utf8BOM):]
	}
	// DOS tools end a file with Ctrl-Z.
	data = bytes.TrimRight(data, "\x00\x1a")
	if bytes.IndexByte(data, '\r') >= 0 {
		data = toLF(data)
	}
	if n := len(data); n > 0 && data[n-1] != '\n' {
		data = append(data[:n:n], '\n')
	}
	return data
}

// utf16Order returns nil unless data is UTF-16. Without a mark, the sign is
// that most of the first code units are ASCII and none is zero.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	head := data[:min(len(data), 256)]
	if len(bytes.TrimRight(head, "\x00")) < 3 {
		return nil
	}
	var units, little, big int
	for ; len(head) >= 2 && (head[0] != 0 || head[1] != 0); head = head[2:] {
		units++
		if head[1] == 0 {
			little++
		} else if head[0] == 0 {
			big++
		}
	}
	switch {
	case len(bytes.Trim(head, "\x00")) > 1:
		return nil
	case 2*little > units:
		return binary.LittleEndian
	case 2*big > units:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	out := make([]byte, 0, len(data)/2+1)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) && len(data) >= 4 {
			if pair := utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); pair != utf8.RuneError {
				r, data = pair, data[2:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

// toLF turns CRLF, a lone CR, and the CR CR LF of a file converted twice into LF.
func toLF(data []byte) []byte {
	out := make([]byte, 0, len(data)+1)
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
