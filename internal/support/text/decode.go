// Package text handles text that comes from users: files in whatever encoding
// their editor chose, and names that end up on a terminal.
package text

import (
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a text file as UTF-8. A byte order mark says which encoding it
// has, and is dropped. Without one the bytes pass as they are, even those that
// are not valid UTF-8, such as Latin-1 in a comment. The result may be data itself.
func Decode(data []byte) []byte {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data // no mark starts so, and the transformer would copy the whole file
	}
	// It cannot fail: malformed UTF-16 becomes U+FFFD.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

// ErrUnmarkedUTF16 is the fault of a file of which [IsUnmarkedUTF16] is true.
var ErrUnmarkedUTF16 = errors.New("the file looks like UTF-16 without a byte order mark")

// HelpEncoding says how to save a file so that [Decode] reads it.
const HelpEncoding = "save it as UTF-8, or as UTF-16 with a byte order mark"

// IsUnmarkedUTF16 reports whether data starts with two ASCII characters in UTF-16.
// That is enough to word an error, and too little to decode by.
func IsUnmarkedUTF16(data []byte) bool {
	if len(data) < 4 {
		return false
	}
	ascii := func(low, high byte) bool { return high == 0 && low >= '\t' && low <= '~' }
	return ascii(data[0], data[1]) && ascii(data[2], data[3]) || ascii(data[1], data[0]) && ascii(data[3], data[2])
}
