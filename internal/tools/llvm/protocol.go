package llvm

import (
	"bufio"
	"encoding/binary"
	"io"
	"strconv"
	"strings"
	"time"
)

// A worker and its parent are the same program, so their protocol needs no
// version. A message is a job's number and a list of byte strings.
//
// encoding/gob would add 0.5 ms, or 2%, to a trivial link: 0.14 ms to initialise
// the package in each process, and 0.25 ms to describe and compile the types.
type message struct {
	id     uint64
	fields [][]byte
}

// A reply starts with one of these.
const (
	replyDone       = "done"
	replyRefused    = "refused"
	replyUnloadable = "unloadable"
)

// endOfJob goes to the worker's standard error before each reply, so that the
// parent knows when it has read all that LLVM printed.
const endOfJob = 0

func (m message) size() (bytes int) {
	for _, f := range m.fields {
		bytes += len(f)
	}
	return bytes
}

func (m message) write(w *bufio.Writer) error {
	header := binary.AppendUvarint(binary.AppendUvarint(nil, m.id), uint64(len(m.fields)))
	for _, f := range m.fields {
		header = binary.AppendUvarint(header, uint64(len(f)))
	}
	_, _ = w.Write(header) // Flush reports the first error
	for _, f := range m.fields {
		_, _ = w.Write(f)
	}
	return w.Flush()
}

func readMessage(r *bufio.Reader) (m message, err error) {
	number := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(r)
		}
		return n
	}
	m.id = number()
	m.fields = make([][]byte, number())
	for i := range m.fields {
		m.fields[i] = make([]byte, number())
	}
	for _, f := range m.fields {
		if err == nil {
			_, err = io.ReadFull(r, f)
		}
	}
	return m, err
}

func (j *Job) encode() [][]byte {
	settings := []string{
		j.Passes, string(j.Output), j.CPU, j.Features, strconv.Itoa(j.CodeGenLevel), strconv.FormatBool(j.KeepAll),
		j.GenericPasses, strconv.FormatBool(j.Verified), strconv.FormatBool(j.SharesTypes),
	}
	return append([][]byte{[]byte(strings.Join(append(settings, j.Keep...), "\x00"))}, j.Modules...)
}

func decodeJob(fields [][]byte) *Job {
	s := strings.Split(string(fields[0]), "\x00")
	level, _ := strconv.Atoi(s[4])
	return &Job{
		Passes: s[0], Output: Output(s[1]), CPU: s[2], Features: s[3], CodeGenLevel: level,
		KeepAll: s[5] == "true", GenericPasses: s[6], Verified: s[7] == "true", SharesTypes: s[8] == "true", Keep: s[9:], Modules: fields[1:],
	}
}

func (r *Result) encode() [][]byte {
	fields := [][]byte{[]byte(replyDone), r.Data}
	for _, s := range r.Steps {
		times := binary.LittleEndian.AppendUint64(nil, uint64(s.Start.UnixNano()))
		times = binary.LittleEndian.AppendUint64(times, uint64(s.End.UnixNano()))
		fields = append(fields, append(times, s.Name...))
	}
	return fields
}

func decodeResult(fields [][]byte) *Result {
	at := func(b []byte) time.Time { return time.Unix(0, int64(binary.LittleEndian.Uint64(b))) }
	r := &Result{Data: fields[1]}
	for _, f := range fields[2:] {
		r.Steps = append(r.Steps, Step{Name: string(f[16:]), Start: at(f), End: at(f[8:])})
	}
	return r
}
