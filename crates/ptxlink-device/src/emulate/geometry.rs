//! How threads and blocks are numbered.

use super::Line;
use crate::{Dim3, Site, grid::Shape};
use std::{format, string::String};

/// A thread of the launch. Blocks are numbered in the order that they start, a cluster at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ThreadId {
    pub block: u32,
    pub rank: u16,
}

/// The extents of a launch, and how many each holds.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub shape: Shape,
    /// A cluster's extent in blocks. Without clusters, each block is one.
    pub cluster: Dim3,
    /// The grid's extent in clusters.
    pub clusters: Dim3,
    pub block_threads: usize,
    pub cluster_blocks: usize,
    pub cluster_threads: usize,
    pub grid_clusters: u64,
}

impl Geometry {
    pub fn new(shape: &Shape) -> Self {
        let cluster = shape.cluster.unwrap_or(1.into());
        let clusters = zip(shape.blocks, cluster, |grid, cluster| grid / cluster);
        Self {
            shape: *shape,
            cluster,
            clusters,
            block_threads: volume(shape.threads) as usize,
            cluster_blocks: volume(cluster) as usize,
            cluster_threads: (volume(shape.threads) * volume(cluster)) as usize,
            grid_clusters: volume(clusters),
        }
    }

    pub fn block_index(&self, block: u32) -> Dim3 {
        let size = self.cluster_blocks as u32;
        let cluster = index_of(block / size, self.clusters);
        place(cluster, self.cluster, index_of(block % size, self.cluster))
    }

    pub fn site(&self, thread: ThreadId, file: &str, line: u32) -> Site {
        Site {
            file: file.into(),
            line,
            block: self.block_index(thread.block),
            thread: index_of(thread.rank.into(), self.shape.threads),
        }
    }

    /// Names `thread` in a message about `subject`, with its block if that is another.
    pub fn name(&self, thread: ThreadId, subject: ThreadId) -> String {
        let Dim3 { x, y, z } = index_of(thread.rank.into(), self.shape.threads);
        let name = format!("thread ({x}, {y}, {z})");
        if thread.block == subject.block {
            return name;
        }
        let Dim3 { x, y, z } = self.block_index(thread.block);
        format!("{name} of block ({x}, {y}, {z})")
    }
}

pub(super) fn file_and_line(line: Line) -> String {
    format!("{}:{}", line.file(), line.line())
}

pub(super) fn volume(extent: Dim3) -> u64 {
    extent.x as u64 * extent.y as u64 * extent.z as u64
}

pub(super) fn rank_of(index: Dim3, extent: Dim3) -> u64 {
    (index.z as u64 * extent.y as u64 + index.y as u64) * extent.x as u64 + index.x as u64
}

#[inline(always)]
pub(super) fn index_of(rank: u32, extent: Dim3) -> Dim3 {
    Dim3 {
        x: rank % extent.x,
        y: rank / extent.x % extent.y,
        z: rank / extent.x / extent.y,
    }
}

/// The position of what is at `inner` in the part at `outer`, if each part has this extent.
pub(super) fn place(outer: Dim3, extent: Dim3, inner: Dim3) -> Dim3 {
    zip(
        zip(outer, extent, u32::wrapping_mul),
        inner,
        u32::wrapping_add,
    )
}

pub(super) fn zip(a: Dim3, b: Dim3, f: fn(u32, u32) -> u32) -> Dim3 {
    Dim3 {
        x: f(a.x, b.x),
        y: f(a.y, b.y),
        z: f(a.z, b.z),
    }
}
