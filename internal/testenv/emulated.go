package testenv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// emulatedMain calls the source's run, which passes code that takes raw pointers to emulate.
const emulatedMain = `
fn emulate(grid: ptxlink_device::Grid, body: &dyn Fn()) {
    #[ptxlink_device::kernel]
    fn call(body: usize) { unsafe { (*(body as *const &dyn Fn()))() } }
    call::emulate(grid, &raw const body as usize).unwrap()
}

fn main() {
    use std::io::{Read, Write};
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).unwrap();
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let results: Vec<u64> = run(&std::env::args().nth(1).unwrap(), words);
    std::io::stdout().write_all(&Vec::from_iter(results.into_iter().flat_map(u64::to_le_bytes))).unwrap();
}
`

// Emulated is a program for the host that runs kernels with ptxlink-device's emulator.
type Emulated struct{ path string }

// BuildEmulated builds a program whose name no other test uses. The source defines
// fn run(kernel: &str, input: Vec<u64>) -> Vec<u64>, and may call emulate(grid, &|| ...).
func BuildEmulated(tb testing.TB, name, source string) Emulated {
	tb.Helper()
	dir, device := tb.TempDir(), filepath.Join(Root(tb), "crates", "ptxlink-device")
	Check(tb, toolchain.WriteFiles(dir, map[string]string{
		"Cargo.toml":  fmt.Sprintf("[package]\nname = %q\nedition = \"2024\"\n[dependencies]\nptxlink-device.path = %q\n", name, device),
		"src/main.rs": "#![allow(warnings)]\n" + source + emulatedMain,
	}))
	// Integers wrap, as in a release build for the GPU.
	Output(tb, StableCargo(tb, dir, "rustc", "--target-dir", CargoTarget(), "--", "-Coverflow-checks=off"))
	return Emulated{filepath.Join(CargoTarget(), "debug", name)}
}

// Run returns what the program's run does.
func (e Emulated) Run(tb testing.TB, kernel string, input []uint64) []uint64 {
	tb.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, input)
	Check(tb, err)
	var stderr bytes.Buffer
	cmd := Command(tb, e.path, kernel)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(data), &stderr
	if data, err = cmd.Output(); err != nil {
		tb.Fatalf("emulating %s: %v\n%s", kernel, err, &stderr)
	}
	results := make([]uint64, len(data)/8)
	_, err = binary.Decode(data, binary.LittleEndian, results)
	Check(tb, err)
	return results
}
