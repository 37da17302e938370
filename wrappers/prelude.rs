/// An extent or a position in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// Proof of arrival at a grid's barrier.
#[must_use = "pass it to Grid::barrier_wait"]
pub struct GridToken(u32);

/// The blocks that were launched to run side by side. Needs sm_90.
#[derive(Clone, Copy)]
pub struct Cluster(());

/// The threads of one block.
#[derive(Clone, Copy)]
pub struct Block(());

/// `N` threads of a block with consecutive ranks. `N` is 1, 2, 4, 8, 16 or 32.
#[derive(Clone, Copy)]
pub struct Tile<const N: u32>(());

/// Some threads of one warp.
#[derive(Clone, Copy)]
pub struct Coalesced(u32);

/// The cluster that this thread is in. Needs sm_90.
#[inline(always)]
pub fn this_cluster() -> Cluster {
    Cluster(())
}

/// The block that this thread is in.
#[inline(always)]
pub fn this_thread_block() -> Block {
    Block(())
}

impl Block {
    /// The tile of `N` threads that this thread is in. The block's size must be a multiple of `N`.
    #[inline(always)]
    pub fn tiled_partition<const N: u32>(self) -> Tile<N>
    where
        Tile<N>: WarpGroup,
    {
        Tile(())
    }
}
