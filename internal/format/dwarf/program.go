package dwarf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
)

// A table of lines, in .debug_line, is a header and a program for a small machine, each of whose rows has an address and a line.

// A Stamp tells one state of a source file from another.
type Stamp struct{ Time, Size uint64 }

// A ProgramRewrite says how a table of lines is to change.
type ProgramRewrite struct {
	Line  func(line int64) int64
	Stamp func(file string, old Stamp) Stamp
}

// The instructions that matter here. Those from the header's base on are special: each moves both address and line, and makes a row.
const (
	lineExtended    = 0
	lineCopy        = 1
	lineAdvanceLine = 3
	lineFixedPC     = 9

	lineEndSequence = 1 // an extended one
)

// The places of a header's fields, up to DWARF 3.
const (
	programVersion      = 4
	programHeaderLength = 6
	programLineBase     = 12
	programLineRange    = 13
	programOpcodeBase   = 14
	programArguments    = 15
)

var errProgram = errors.New("its table of lines is damaged, or of an unknown form")

// A programCopier copies a table, and notes where its bytes go.
type programCopier struct {
	ProgramRewrite
	in, out []byte
	at      int // in in; past its end once that is found damaged
	moved   map[uint64]uint64
}

// RewriteProgram returns one table of lines with its changes, and the new offset of each value in it that may have a relocation.
func RewriteProgram(data []byte, rewrite ProgramRewrite) (out []byte, moved map[uint64]uint64, err error) {
	if len(data) <= programArguments || number(data[:4]) != uint64(len(data)-4) || number(data[programVersion:][:2]) > 3 ||
		data[programLineRange] == 0 || data[programOpcodeBase] <= lineAdvanceLine {
		return nil, nil, errProgram
	}
	c := &programCopier{ProgramRewrite: rewrite, in: data, out: make([]byte, 0, 2*len(data)), moved: map[uint64]uint64{}}
	c.header()
	if c.program(); c.at != len(data) {
		return nil, nil, errProgram
	}
	binary.LittleEndian.PutUint32(c.out, uint32(len(c.out)-4))
	return c.out, c.moved, nil
}

// take returns the next bytes, or none if there are too few.
func (c *programCopier) take(size int) []byte {
	if size < 0 || size > len(c.in)-c.at {
		c.at = len(c.in) + 1
		return nil
	}
	c.at += size
	return c.in[c.at-size : c.at]
}

func (c *programCopier) copy(size int) { c.out = append(c.out, c.take(size)...) }

func (c *programCopier) rest() []byte { return c.in[min(c.at, len(c.in)):] }

// unsigned returns a LEB128's value, and how many bits it has.
func (c *programCopier) unsigned() (value uint64, bits int) {
	value, size := binary.Uvarint(c.rest())
	if size <= 0 {
		size = -1
	}
	c.take(size)
	return value, 7 * size
}

func (c *programCopier) copyUnsigned() uint64 {
	value, _ := c.unsigned()
	c.out = binary.AppendUvarint(c.out, value)
	return value
}

// copyString returns "" at the end of a list.
func (c *programCopier) copyString() string {
	text, _, _ := bytes.Cut(c.rest(), []byte{0})
	c.copy(len(text) + 1)
	return string(text)
}

func (c *programCopier) header() {
	const fieldsStart = programHeaderLength + 4
	end := fieldsStart + int(number(c.in[programHeaderLength:fieldsStart]))
	c.copy(programArguments + int(c.in[programOpcodeBase]) - 1)
	folders := []string{""}
	for folder := c.copyString(); folder != ""; folder = c.copyString() {
		folders = append(folders, folder)
	}
	for name := c.copyString(); name != ""; name = c.copyString() {
		if folder := c.copyUnsigned(); folder < uint64(len(folders)) && !path.IsAbs(name) && folder > 0 {
			name = folders[folder] + "/" + name
		}
		var stamp Stamp
		stamp.Time, _ = c.unsigned()
		stamp.Size, _ = c.unsigned()
		stamp = c.Stamp(name, stamp)
		c.out = binary.AppendUvarint(binary.AppendUvarint(c.out, stamp.Time), stamp.Size)
	}
	c.moved[uint64(c.at)] = uint64(len(c.out)) // NVIDIA's has an offset in .debug_str here, for the names of inlined functions
	if c.copy(end - c.at); len(c.out) >= fieldsStart {
		binary.LittleEndian.PutUint32(c.out[programHeaderLength:], uint32(len(c.out)-fieldsStart))
	}
}

func (c *programCopier) program() {
	base, span, firstSpecial := int64(int8(c.in[programLineBase])), int64(c.in[programLineRange]), int64(c.in[programOpcodeBase])
	line, written := int64(1), int64(1)
	// advance moves to the new line, but for a rest of from low to high, which it returns.
	advance := func(low, high int64) (rest int64) {
		step := c.Line(line) - written
		if written += step; step >= low && step <= high {
			return step
		}
		rest = min(max(0, low), high)
		c.out = appendSigned(append(c.out, lineAdvanceLine), step-rest)
		return rest
	}
	for c.at < len(c.in) {
		switch op := int64(c.take(1)[0]); {
		case op >= firstSpecial:
			line += base + (op-firstSpecial)%span
			op -= (op - firstSpecial) % span
			rest := advance(base, base+min(span-1, 255-op))
			c.out = append(c.out, byte(op+rest-base))
		case op == lineAdvanceLine:
			step, bits := c.unsigned()
			unused := 64 - min(max(bits, 1), 64)
			line += int64(step) << unused >> unused
		case op == lineCopy:
			advance(0, 0)
			c.out = append(c.out, lineCopy)
		case op == lineExtended:
			size, _ := c.unsigned()
			operation := c.take(int(min(size, uint64(len(c.in)))))
			if len(operation) > 0 && operation[0] == lineEndSequence {
				advance(0, 0)
				line, written = 1, 1
			}
			c.out = append(binary.AppendUvarint(append(c.out, lineExtended), size), operation...)
			c.moved[uint64(c.at-len(operation)+1)] = uint64(len(c.out) - len(operation) + 1)
		case op == lineFixedPC:
			c.out = append(c.out, lineFixedPC)
			c.copy(2)
		default:
			c.out = append(c.out, byte(op))
			for range c.in[programArguments+op-1] {
				c.copyUnsigned()
			}
		}
	}
}

// appendSigned appends a signed LEB128. encoding/binary's signed form is another.
func appendSigned(out []byte, value int64) []byte {
	for ; value < -64 || value > 63; value >>= 7 {
		out = append(out, byte(value)|0x80)
	}
	return append(out, byte(value)&0x7f)
}
