//go:build unix

package damage_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

const oversize = 8 << 30

// hugeDeflate returns a stream of bitcode's magic and 8 GiB of zeros. A flush ends
// on a whole byte, so one flushed mebibyte can be repeated.
func hugeDeflate(tb testing.TB) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, flate.BestCompression)
	flushed := func(data []byte) []byte {
		_, err := w.Write(data)
		testenv.Check(tb, err)
		testenv.Check(tb, w.Flush())
		return bytes.Clone(out.Next(out.Len()))
	}
	zeros := make([]byte, 1<<20)
	stream := flushed(append([]byte("BC\xc0\xde"), zeros...))
	stream = append(stream, bytes.Repeat(flushed(zeros), oversize/len(zeros))...)
	testenv.Check(tb, w.Close())
	return append(stream, out.Bytes()...)
}

// hugeFatbin returns a fatbin whose PTX is 8 GiB of spaces, and claims the given size.
func hugeFatbin(claimed uint64) []byte {
	frame := []byte("\x28\xb5\x2f\xfd\x00\x38") // zstd, with no size and a 128 KiB window
	frame = append(frame, bytes.Repeat([]byte("\x02\x00\x10 "), oversize>>17)...)
	frame[len(frame)-4] |= 1 // the last block
	le := binary.LittleEndian
	entry := make([]byte, 64+(len(frame)+7)&^7)
	le.PutUint16(entry, 1)
	le.PutUint32(entry[4:], 64)
	le.PutUint64(entry[8:], uint64(len(entry)-64))
	le.PutUint32(entry[16:], uint32(len(frame)))
	le.PutUint32(entry[28:], 90)
	le.PutUint64(entry[40:], 0x8011)
	le.PutUint64(entry[56:], claimed)
	copy(entry[64:], frame)
	return append(le.AppendUint64([]byte("\x50\xed\x55\xba\x01\x00\x10\x00"), uint64(len(entry))), entry...)
}

// eachOversized calls visit with a check of each command on each oversized file.
func eachOversized(tb testing.TB, visit func(name string, check func(testing.TB) outcome)) {
	dir := tb.TempDir()
	for _, file := range []struct {
		name, want string
		data       []byte
	}{
		{"rlib", "--max-unpacked", oldRlib(tb, 2, hugeDeflate(tb))},
		{"fatbin", "--max-unpacked", hugeFatbin(oversize)},
		{"lying-fatbin", "lying-fatbin", hugeFatbin(1000)},
		{"fatbin-lying-just-under-the-limit", "fatbin-lying", hugeFatbin(1<<30 - 1)},
	} {
		testenv.Check(tb, os.WriteFile(filepath.Join(dir, file.name), file.data, 0o666))
		for _, args := range [][]string{{"inspect"}, {"extract", "-o", "out"}, {"link", "-o", "out.ptx"}} {
			visit(file.name+"/"+args[0], func(tb testing.TB) outcome {
				o := run(tb, dir, append(args, file.name)...)
				if o.code != 1 || o.fault() != "" || !strings.Contains(o.stderr, file.want) || o.peak > 500e6 {
					tb.Errorf("exit code %d after %d MB:\n%s", o.code, o.peak/1e6, o.stderr)
				}
				return o
			})
		}
	}
}

func TestOversizedPayloads(t *testing.T) {
	eachOversized(t, func(name string, check func(testing.TB) outcome) {
		t.Run(name, func(t *testing.T) { check(t) })
	})
}

// BenchmarkOversizedPayloads should take under 2 s for each.
func BenchmarkOversizedPayloads(b *testing.B) {
	testenv.Ptxlink(b)
	eachOversized(b, func(name string, check func(testing.TB) outcome) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(check(b).peak)/1e6, "peak-MB")
			}
		})
	})
}
