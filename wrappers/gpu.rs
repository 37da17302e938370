/// All threads of a launch.
#[derive(Clone, Copy)]
pub struct Grid(usize);

/// All threads of this launch.
#[inline(always)]
pub fn this_grid() -> Grid {
    Grid(unsafe { ffi::cg_this_grid() })
}

/// The threads of this warp that make this call together.
///
/// Before Rust 1.97, build with `RUSTC_WRAPPER=ptxlink`. Otherwise rustc may give each outcome of
/// an earlier condition its own copy of the call, and so a smaller group.
#[inline(always)]
pub fn coalesced_threads() -> Coalesced {
    Coalesced(unsafe { ffi::cg_coalesced_threads() })
}
