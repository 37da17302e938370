package mapfile

import (
	"bytes"
	"errors"
	"runtime"
	"testing"
	"testing/iotest"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRefusingAStreamTakesLittleMoreThanTheLimit(t *testing.T) {
	const limit = 128 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readAll(endless{}, 0, limit)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrEndless) || taken > limit*5/4 {
		t.Errorf("got %v after allocating %d bytes", err, taken)
	}
}

func TestAStreamIsReadWholeUpToTheLimit(t *testing.T) {
	for _, size := range []int{0, 511, 512, 513, 1536, 100_000} {
		want := bytes.Repeat([]byte("abcdefg"), size)[:size]
		if got, err := readAll(iotest.HalfReader(bytes.NewReader(want)), 0, int64(size)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes became %d (%v)", size, len(got), err)
		}
	}
}
