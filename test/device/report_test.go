//go:build unix

package device

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxsim"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A record is what a panic leaves for the launcher, before its text.
type record struct {
	Written, Line uint32
	Index, Length uint64
	Kernel        uint32
	Thread, Block [3]uint32
}

func TestAPanicLeavesARecordAndPrintsOnce(t *testing.T) {
	const bounds = "index out of bounds: the len is 100 but the index is 100"
	for _, p := range []profile{release, debug, release.with("panic-message")} {
		text := link(t, p.compile(t, source(t, "reports.rs")))
		for kernel, line := range map[string]uint32{"direct": 5, "called": 10, "fused": 20, "pointer": 10, "gives_up": 30} {
			m, err := ptxsim.Load(text)
			testenv.Check(t, err)
			state, err := m.Global("__ptxlink_panic_state")
			testenv.Check(t, err)
			page := m.Alloc(4096)
			state.Write(binary.LittleEndian.AppendUint64(nil, page.Addr))

			// From the fifth thread of the second block, all are out of bounds.
			err = m.Run(kernel, driver.Launch{Grid: driver.Dim{X: 2}, Block: driver.Dim{X: 64}, ParamWords: []int{2, 1}}, m.Alloc(400).Addr, 100, 32)
			if !errors.Is(err, ptxsim.ErrTrap) || strings.Count(m.Output(), "kernel.rs:") != 1 {
				t.Fatalf("%v, %s: got %v, and this output:\n%s", p, kernel, err, m.Output())
			}
			data, err := page.Bytes()
			testenv.Check(t, err)
			var got record
			size, err := binary.Decode(data, binary.LittleEndian, &got)
			testenv.Check(t, err)

			hash := fnv.New32a()
			hash.Write([]byte(kernel))
			want, message := record{1, line, 0, 1, hash.Sum32() | 1, [3]uint32{4}, [3]uint32{1}}, bounds
			switch keepsMessage := p.features != nil; {
			case kernel == "gives_up" && keepsMessage:
				message = "no element 100"
			case kernel == "gives_up":
				message = "panicked"
			case !keepsMessage:
				want.Index, want.Length, message = 100, 100, "index out of bounds"
			}
			texts := strings.Split(string(data[size:]), "\x00")
			if got != want || !strings.HasSuffix(texts[0], "kernel.rs") || texts[1] != message {
				t.Errorf("%v, %s: got %+v and %q, want %+v and %q", p, kernel, got, texts[:2], want, message)
			}
		}
	}
}
