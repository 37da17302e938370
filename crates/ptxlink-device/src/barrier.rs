//! Barriers for a block, and memory fences.

/// Waits for every thread of the block, and makes their writes visible: `__syncthreads()`.
///
/// The launch may hang unless every thread that is still running makes the call.
/// [`shared!`](crate::shared!) has an example.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads() {
    supplied!("sync_threads"; (); host: _ = emulate::barrier::sync_threads("`sync_threads`", false))
}

/// A [`sync_threads`] that returns for how many threads `predicate` holds.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_count(predicate: bool) -> u32 {
    supplied!("sync_threads_count"; (predicate as u32 => u32) -> u32; host: emulate::barrier::sync_threads("`sync_threads_count`", predicate))
}

/// A [`sync_threads`] that returns whether `predicate` holds for every thread.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_all(predicate: bool) -> bool {
    supplied!("sync_threads_all"; (predicate as u32 => u32) -> u32; host: (emulate::barrier::sync_threads("`sync_threads_all`", !predicate) == 0) as u32)
        != 0
}

/// A [`sync_threads`] that returns whether `predicate` holds for any thread.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_any(predicate: bool) -> bool {
    supplied!("sync_threads_any"; (predicate as u32 => u32) -> u32; host: emulate::barrier::sync_threads("`sync_threads_any`", predicate))
        != 0
}

/// Has the block see this thread's earlier accesses before its later ones: `__threadfence_block()`.
#[inline(always)]
pub fn fence_block() {
    supplied!("fence_block"; (); host: emulate::atomic::fence(emulate::Reach::Block))
}

/// Has the GPU see this thread's earlier accesses before its later ones: `__threadfence()`.
#[inline(always)]
pub fn fence_device() {
    supplied!("fence_device"; (); host: emulate::atomic::fence(emulate::Reach::Device))
}

/// Like [`fence_device`], for the host and other GPUs too: `__threadfence_system()`.
#[inline(always)]
pub fn fence_system() {
    supplied!("fence_system"; (); host: emulate::atomic::fence(emulate::Reach::Device))
}
