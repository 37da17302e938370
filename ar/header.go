package ar

import "bytes"

// maxName bounds a member's name. Without it, many headers that share one
// huge name would cost time and memory out of all proportion to the file.
const maxName = 4096

// A role tells the members that hold files from those that describe the archive.
type role int

const (
	ordinary role = iota
	gnuIndex32
	gnuIndex64
	bsdIndex32
	bsdIndex64
	longNames
	otherTable
)

type header struct {
	offset, next int64
	name         []byte // GNU long names not yet looked up
	bsd          bool   // the name is spelt as only BSD spells it
	role         role
	size         int64
	data         []byte
}

func (a *Archive) readHeader(offset int64) (header, error) {
	rest := a.data[offset:]
	if len(rest) < headerSize {
		return header{}, errorAt(offset, "the file ends inside a member's header")
	}
	if string(rest[58:headerSize]) != "`\n" {
		return header{}, errorAt(offset, "no member header starts here")
	}
	size, ok := decimal(rest[48:58])
	if !ok {
		return header{}, errorAt(offset+48, "a member's size is %q, not a number", rest[48:58])
	}
	h := header{offset: offset, next: offset + headerSize, name: bytes.TrimRight(rest[:16], " "), size: size}
	h.role = gnuRole(h.name)
	if a.thin && h.role == ordinary {
		return h, nil
	}
	rest = rest[headerSize:]
	if size > int64(len(rest)) {
		return header{}, errorAt(offset, "a member has %d bytes, but the file ends after %d", size, len(rest))
	}
	h.data = rest[:size:size]
	h.next += size + size&1
	if h.role == ordinary {
		return h.withBSDName()
	}
	return h, nil
}

func gnuRole(name []byte) role {
	switch string(name) {
	case "/":
		return gnuIndex32
	case "/SYM64/":
		return gnuIndex64
	case "//":
		return longNames
	case "/<ECSYMBOLS>/", "/<HYBRIDMAP>/", "/<XFGHASHMAP>/":
		return otherTable
	}
	return ordinary
}

// withBSDName moves a "#1/N" name out of the data, and recognises BSD's index.
func (h header) withBSDName() (header, error) {
	h.bsd = bytes.IndexByte(h.name, '/') < 0
	// "#1/" alone is how GNU spells a file called "#1".
	if digits, ok := bytes.CutPrefix(h.name, []byte("#1/")); ok && len(digits) > 0 {
		n, ok := decimal(digits)
		if !ok || n > h.size || n > maxName {
			return header{}, errorAt(h.offset, "a member of %d bytes has a name of length %q", h.size, digits)
		}
		h.name, h.data = bytes.TrimRight(h.data[:n], "\x00"), h.data[n:]
		h.size -= n
		h.bsd = true
	}
	if h.offset == int64(len(magic)) {
		switch string(h.name) {
		case "__.SYMDEF", "__.SYMDEF SORTED":
			h.role = bsdIndex32
		case "__.SYMDEF_64", "__.SYMDEF_64 SORTED":
			h.role = bsdIndex64
		}
	}
	return h, nil
}

func (a *Archive) memberName(h header) ([]byte, error) {
	if h.bsd {
		return h.name, nil
	}
	digits, long := bytes.CutPrefix(h.name, []byte("/"))
	if !long {
		return bytes.TrimSuffix(h.name, []byte("/")), nil
	}
	if a.thin && bytes.IndexByte(digits, ':') > 0 {
		return nil, errorAt(h.offset, "this thin archive refers to a member of another archive, which is not supported; use that archive itself")
	}
	// GNU ar leaves the "/" of a 15-byte name in the field when it makes a thin archive.
	at, ok := decimal(bytes.TrimSuffix(digits, []byte("/")))
	if !ok || at >= int64(len(a.longNames)) {
		return nil, errorAt(h.offset, "the name %q is not in the table of long names", h.name)
	}
	name := a.longNames[at:]
	name = name[:min(len(name), maxName+2)]
	end := bytes.IndexAny(name, "\n\x00")
	if end < 0 {
		return nil, errorAt(h.offset, "the long name %q does not end within %d bytes", h.name, maxName)
	}
	return bytes.TrimSuffix(name[:end], []byte("/")), nil
}

// decimal reads a space-padded field. No field is wide enough to overflow.
func decimal(field []byte) (n int64, ok bool) {
	field = bytes.Trim(field, " ")
	for _, c := range field {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(field) > 0
}
