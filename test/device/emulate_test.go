//go:build unix

package device

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
)

// approximationULPs allows for the host's maths library, whose last bit a power then multiplies.
const approximationULPs = 16

func TestEmulateMatchesCUDA(t *testing.T) {
	// On the host, the methods of floats are the standard library's own.
	emulated := slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return s.name == "floats" })
	var modules, arms strings.Builder
	for _, s := range emulated {
		fmt.Fprintf(&modules, "mod %s { use ptxlink_device::prelude::*; %s }\n", s.name, s.rust(t))
		fmt.Fprintf(&arms, "%q => %[1]s::check_%[1]s(out, inputs.cast()),\n", s.name)
	}
	grid, block := twinLaunch.Grid, twinLaunch.Block
	program := testenv.BuildEmulated(t, "emulated-twins", modules.String()+fmt.Sprintf(`
fn run(subject: &str, words: Vec<u64>) -> Vec<u64> {
    let (&len, words) = words.split_last().unwrap();
    let mut aligned: Vec<ptxlink_device::vector::U64x2> = words.as_chunks().0.iter().map(|&pair| pair.into()).collect();
    let mut results = vec![0; len as usize];
    let (out, inputs) = (results.as_mut_ptr(), aligned.as_mut_ptr());
    let grid = ptxlink_device::Grid::new((%d, %d, %d), (%d, %d, %d)).shared_memory(%d);
    emulate(grid, &|| unsafe { match subject { %s _ => unreachable!() } });
    results
}`, grid.X, grid.Y, grid.Z, block.X, block.Y, block.Z, twinLaunch.SharedBytes, &arms))

	cuda, inputs := machine.Simulate(t, testenv.ReadFile(t, cudaTwins(t, "ptx"))), twinInputs()
	for _, s := range emulated {
		t.Run(s.name, func(t *testing.T) {
			if s.name == "approximations" {
				s.twins = within(approximationULPs, slices.Clone(s.twins))
			}
			got := program.Run(t, s.name, append(slices.Clip(inputs), uint64(threads*len(s.twins))))
			compare(t, s.twins, inputs, got, s.results(t, cuda, inputs))
		})
	}
}
