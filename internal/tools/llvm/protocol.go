package llvm

import (
	"bufio"
	"encoding/gob"
	"io"
	"sync"
)

// A worker and its parent are the same program, so their protocol needs no version.
// The parent sends a setup and then requests, and gets a reply to each request, in any order.

// A setup tells a new worker what to load.
type setup struct {
	Library string
	Options []string // LLVM's own
	Threads int      // how many jobs may run at once
}

// A request's payloads are its job's modules.
type request struct {
	ID  int
	Job Job
}

// A reply's one payload is the job's output, or else the text of its error.
type reply struct {
	ID      int
	Outcome outcome
	Steps   []Step
}

type outcome int

const (
	done outcome = iota
	refused
	unloadable
)

// endOfJob goes to the worker's standard error before each reply, so that the
// parent knows when it has read all that LLVM printed.
const endOfJob = 0

// A message is a header, and payloads that follow it as they are. Those can be
// many megabytes, which gob would copy once at each end.
type message[Header any] struct {
	Header   Header
	Sizes    []int
	payloads [][]byte
}

// A sender is safe for concurrent use.
type sender struct {
	mu      sync.Mutex
	pipe    *bufio.Writer
	encoder *gob.Encoder
}

func newSender(pipe io.Writer) *sender {
	buffered := bufio.NewWriter(pipe)
	return &sender{pipe: buffered, encoder: gob.NewEncoder(buffered)}
}

func send[Header any](s *sender, header Header, payloads ...[]byte) error {
	m := message[Header]{Header: header}
	for _, p := range payloads {
		m.Sizes = append(m.Sizes, len(p))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.encoder.Encode(&m); err != nil {
		return err
	}
	for _, p := range payloads {
		_, _ = s.pipe.Write(p) // Flush reports the first error
	}
	return s.pipe.Flush()
}

type receiver struct {
	pipe    *bufio.Reader
	decoder *gob.Decoder
}

func newReceiver(pipe io.Reader) *receiver {
	buffered := bufio.NewReader(pipe) // gob reads no further than its value from an io.ByteReader
	return &receiver{pipe: buffered, decoder: gob.NewDecoder(buffered)}
}

func receive[Header any](r *receiver) (m message[Header], err error) {
	if err := r.decoder.Decode(&m); err != nil {
		return m, err
	}
	for _, size := range m.Sizes {
		payload := make([]byte, size)
		if _, err := io.ReadFull(r.pipe, payload); err != nil {
			return m, err
		}
		m.payloads = append(m.payloads, payload)
	}
	return m, nil
}
