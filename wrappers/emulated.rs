use crate::emulate::{groups, warp};

// Users import all of this module and of the prelude, so the two must mean one type by the name.
pub use crate::Grid;

/// All threads of this launch.
#[track_caller]
pub fn this_grid() -> Grid {
    groups::this_grid()
}

/// The threads of this warp that make this call together.
///
/// Before Rust 1.97, build with `RUSTC_WRAPPER=ptxlink`. Otherwise rustc may give each outcome of
/// an earlier condition its own copy of the call, and so a smaller group.
#[track_caller]
pub fn coalesced_threads() -> Coalesced {
    Coalesced(warp::active())
}
