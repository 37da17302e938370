package cg

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// onHost stands in for what conformance.rs takes from core::arch.
const onHost = `use ptxlink_device::{cg::*, prelude::*, sync_threads as _syncthreads};
macro_rules! registers {
    ($($register:ident: $x:ident $y:ident $z:ident),*) => {$(
        fn $x() -> u32 { $register().x }
        fn $y() -> u32 { $register().y }
        fn $z() -> u32 { $register().z }
    )*};
}
registers!(thread_idx: _thread_idx_x _thread_idx_y _thread_idx_z, block_idx: _block_idx_x _block_idx_y _block_idx_z,
    block_dim: _block_dim_x _block_dim_y _block_dim_z, grid_dim: _grid_dim_x _grid_dim_y _grid_dim_z);
mod bare {
    pub use ptxlink_device::cg::this_grid;
    pub fn sync(grid: ptxlink_device::Grid) { grid.sync() }
    pub fn is_valid(grid: ptxlink_device::Grid) -> i32 { grid.is_valid().into() }
}
`

func TestEmulateMatchesCUDA(t *testing.T) {
	forGPU := regexp.MustCompile(`(?s)\A.*?#\[panic_handler\].*?\n\}\n|\nmod bare \{.*?\n\}\n|#\[unsafe\(no_mangle\)\]|extern "ptx-kernel"`)
	text := onHost + forGPU.ReplaceAllString(source(t, "conformance.rs"), "") + "\n"
	var arms strings.Builder
	for _, name := range checks {
		text += fmt.Sprintf("mod %s { use super::*; %s }\n", name, checkMacro(name))
		fmt.Fprintf(&arms, "%q => %[1]s::check,\n", name)
	}
	launch := driver.Launch{Grid: driver.Dim{X: 1, Y: 2, Z: 3}, Block: checkLaunch.Block}
	grid, block := launch.Grid, launch.Block
	program := testenv.BuildEmulated(t, "emulated-groups", text+fmt.Sprintf(`
fn run(name: &str, seeds: Vec<u64>) -> Vec<u64> {
    let check = match name { %s _ => unreachable!() };
    let (mut results, mut mail) = (vec![0; seeds.len() * %d], vec![0; seeds.len() * 2]);
    let (out, mail) = (results.as_mut_ptr(), mail.as_mut_ptr());
    emulate(Grid::new((%d, %d, %d), (%d, %d, %d)), &|| unsafe { check(out, mail, seeds.as_ptr(), 0) });
    results
}`, &arms, checkResults, grid.X, grid.Y, grid.Z, block.X, block.Y, block.Z))

	cuda := machine.Simulate(t, testenv.ReadFile(t, compileCUDA(t, "conformance.cu", "-ptx")))
	for _, name := range checks {
		if name == "cluster" { // the simulator has none
			continue
		}
		t.Run(name, func(t *testing.T) {
			launch.Cooperative = name == "grid"
			compareResults(t, 0, program.Run(t, name, checkSeeds(launch)), runCheck(t, cuda, name, launch, 0))
		})
	}
}
