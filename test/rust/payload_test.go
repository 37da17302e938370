package rust_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
)

func members(t *testing.T, rlib string) []ar.Member {
	t.Helper()
	archive, err := ar.Parse(testenv.ReadFile(t, rlib))
	testenv.Check(t, err)
	var all []ar.Member
	for m, err := range archive.Members() {
		testenv.Check(t, err)
		all = append(all, m)
	}
	return all
}

// rustObject wraps a module as Rust 1.29 did.
func rustObject(t *testing.T, id string, module []byte) []byte {
	t.Helper()
	var deflated bytes.Buffer
	w, _ := flate.NewWriter(&deflated, flate.BestSpeed)
	_, err := w.Write(module)
	testenv.Check(t, err)
	testenv.Check(t, w.Close())
	payload := binary.LittleEndian.AppendUint32([]byte("RUST_OBJECT\x02\x00\x00\x00"), uint32(len(id)))
	payload = binary.LittleEndian.AppendUint64(append(payload, id...), uint64(deflated.Len()))
	return append(payload, deflated.Bytes()...)
}

// repack copies an rlib's modules to a new one as .bc.z, with or without the
// plain ones beside them.
func repack(t *testing.T, rlib string, keepPlain bool) string {
	t.Helper()
	dir := t.TempDir()
	args := []string{"qcs", filepath.Join(dir, filepath.Base(rlib))}
	add := func(name string, data []byte) {
		args = append(args, filepath.Join(dir, name))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	for _, m := range members(t, rlib) {
		if id, ok := strings.CutSuffix(m.Name, ".o"); ok {
			if keepPlain {
				add(m.Name, m.Data)
			}
			add(id+".bc.z", rustObject(t, id, m.Data))
		}
	}
	testenv.Run(t, testenv.LLVM(t, "llvm-ar"), args...)
	return args[1]
}

func TestCompressedRlibsLinkToTheSamePTX(t *testing.T) {
	t.Parallel()
	eachProgram(t, named("dependency_kernel", "f64_maths", "int_format", "mutable_statics"), func(t *testing.T, p kernels.Program) {
		b := build(t, p, kernels.Release)
		link := func(b *testenv.Build) string {
			return testenv.Output(t, b.Command(t.Context(), testenv.Ptxlink(t), "-", "--no-libdevice"))
		}
		want := link(b)
		for name, keepPlain := range map[string]bool{"only as .bc.z": false, "both ways": true} {
			repacked := *b
			repacked.Args = slices.Clone(b.Args)
			for _, rlib := range b.Rlibs {
				repacked.Args[slices.Index(b.Args, rlib)] = repack(t, rlib, keepPlain)
			}
			if got := link(&repacked); got != want {
				t.Errorf("with the modules held %s, the PTX differs: %d bytes, want %d", name, len(got), len(want))
			}
		}
	})
}

func TestOldRustPayloadsDisassemble(t *testing.T) {
	t.Parallel()
	for version, suffix := range map[string]string{"1.19": ".bytecode.deflate", "1.29": ".bc.z"} {
		t.Run(version, func(t *testing.T) {
			dis, payloads := testenv.LLVM(t, "llvm-dis"), 0
			for _, rlib := range testenv.OldRustRlibs(t, version) {
				for _, m := range members(t, rlib) {
					if !strings.HasSuffix(m.Name, suffix) {
						continue
					}
					payloads++
					raw, err := bitcode.Unpack(m.Data, 1<<30)
					testenv.Check(t, err)
					cmd := testenv.Command(t, dis, "--disable-output")
					cmd.Stdin = bytes.NewReader(raw)
					if out, err := cmd.CombinedOutput(); err != nil {
						t.Errorf("%s(%s): %v\n%.300s", rlib, m.Name, err, out)
					}
				}
			}
			t.Logf("%d payloads", payloads)
			if payloads == 0 {
				t.Error("found no payload")
			}
		})
	}
}
