//go:build unix

package damage_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

const rustSource = `#![no_std]
#![feature(abi_ptx)]
static TABLE: [u32; 4] = [2, 3, 5, 7];
#[inline(never)]
fn look_up(i: u32) -> u32 { TABLE[i as usize & 3] }
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scale(data: *mut u32, n: usize) {
    for i in 0..n { unsafe { *data.add(i) = (*data.add(i)).wrapping_mul(look_up(i as u32)) } }
}`

const cudaSource = `__device__ int total;
__device__ __noinline__ int triple(int x) { return 3 * x; }
__global__ void add(int *p) { total += triple(*p); }`

// A fixture is a sound file, and the kind of output to link it to.
type fixture struct {
	name, emit string
	build      func(t *testing.T) []byte
}

func fixtures() []fixture {
	return []fixture{
		{"rlib", "ptx", rlib},
		{"bitcode", "ptx", bitcode},
		{"rust-object-1", "ptx", func(t *testing.T) []byte { return oldRlib(t, 1, deflate(t, bitcode(t))) }},
		{"rust-object-2", "ptx", func(t *testing.T) []byte { return oldRlib(t, 2, deflate(t, bitcode(t))) }},
		{"ll", "ptx", func(t *testing.T) []byte {
			dis := testenv.Command(t, testenv.LLVM(t, "llvm-dis"))
			dis.Stdin = bytes.NewReader(bitcode(t))
			return []byte(testenv.Output(t, dis))
		}},
		{"ptx", "ptx", nvcc("-ptx", "-rdc=true", "-lineinfo")},
		{"cubin", "cubin", nvcc("-cubin", "-rdc=true")},
		{"fatbin", "cubin", nvcc("-fatbin", "-rdc=true")},
		{"object", "object", nvcc("-dc")},
		{"library", "staticlib", func(t *testing.T) []byte { return archive(t, "a-rather-long-member-name.o", nvcc("-dc")(t)) }},
	}
}

func nvcc(flags ...string) func(*testing.T) []byte {
	return func(t *testing.T) []byte {
		path, err := cudacc.Nvcc("fixture.out", cudaSource, append(flags, "-arch=sm_90")...)
		testenv.Check(t, err)
		return testenv.ReadFile(t, path)
	}
}

func rlib(t *testing.T) []byte {
	return testenv.ReadFile(t, testenv.CompileRust(t, testenv.Crate{Source: rustSource, Type: "rlib"}).Path)
}

func bitcode(t *testing.T) []byte {
	a, err := ar.Parse(rlib(t))
	testenv.Check(t, err)
	for m, err := range a.Members() {
		if testenv.Check(t, err); filepath.Ext(m.Name) == ".o" {
			return m.Data
		}
	}
	t.Fatal("the rlib has no module")
	return nil
}

func archive(t testing.TB, name string, data []byte) []byte {
	var out bytes.Buffer
	testenv.Check(t, ar.Write(&out, []ar.File{{Name: name, Data: data}}))
	return out.Bytes()
}

func deflate(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, flate.BestCompression)
	_, err := w.Write(data)
	testenv.Check(t, err)
	testenv.Check(t, w.Close())
	return out.Bytes()
}

// oldRlib packs deflated bitcode as Rust 1.19 (version 1) or 1.29 (version 2) did.
func oldRlib(t testing.TB, version uint32, deflated []byte) []byte {
	payload := binary.LittleEndian.AppendUint32([]byte("RUST_OBJECT"), version)
	if version == 2 {
		payload = append(payload, "\x06\x00\x00\x00kernel"...)
	}
	payload = binary.LittleEndian.AppendUint64(payload, uint64(len(deflated)))
	return archive(t, "kernel.bc.z", append(payload, deflated...))
}
