//! Each block's shared memory, and the checks of an access.

use super::geometry::file_and_line;
use super::launch::{Launch, pause, try_with, with};
use super::shadow::{Access, PAGE, Stamp, Verdict};
use super::{GARBAGE, Line, Reach};
use crate::ErrorKind;
use core::{alloc::Layout, cell::RefCell, panic::Location};
use std::{alloc, boxed::Box, format, thread_local, vec::Vec};

/// The key of dynamic shared memory. Other keys are addresses.
const DYNAMIC: usize = usize::MAX;

/// A block's copy of one shared variable, in a list of them.
pub(super) struct Region {
    key: usize,
    size: usize,
    start: *mut u8,
    layout: Layout,
    next: Option<Box<Region>>,
}

thread_local! {
    /// The regions that no launch has. None is freed, or used by another of the host's threads,
    /// since a kernel's references to shared memory are `'static`, and it could keep one.
    static SPARE: RefCell<Vec<(Layout, *mut u8)>> = const { RefCell::new(Vec::new()) };
}

fn allocate(layout: Layout) -> *mut u8 {
    let spare = SPARE.with_borrow_mut(|spare| {
        let at = spare.iter().rposition(|&(other, _)| other == layout)?;
        Some(spare.swap_remove(at).1)
    });
    if let Some(start) = spare {
        return start;
    }
    // SAFETY: a region has at least one page.
    let start = unsafe { alloc::alloc(layout) };
    if start.is_null() {
        alloc::handle_alloc_error(layout);
    }
    start
}

impl Drop for Region {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push((self.layout, self.start)));
    }
}

/// The running block's copy of the shared variable that `key` stands for.
#[track_caller]
pub(crate) fn shared(key: usize, size: usize, align: usize) -> *mut u8 {
    with("shared memory", |launch| {
        let mut link = &launch.blocks[launch.thread.slot].regions;
        while let Some(region) = link {
            if region.key == key && region.size == size {
                return region.start;
            }
            link = &region.next;
        }
        launch.add_region(key, size, align)
    })
}

/// The running block's dynamic shared memory, and its size.
#[track_caller]
pub(crate) fn dynamic_shared() -> (*mut u8, usize) {
    let size = with("shared memory", |launch| {
        launch.geometry.shape.shared_bytes as usize
    });
    (shared(DYNAMIC, size, 16), size)
}

/// Checks an access that the running thread is about to make. Outside a kernel it does nothing.
#[track_caller]
#[inline(always)]
pub(crate) fn touch(address: usize, size: usize, access: Access) {
    touch_at(address, size, access, Location::caller());
}

/// Like [`touch`], for memory that must be a block's. A reference to it may have left its kernel.
#[track_caller]
#[inline(always)]
pub(crate) fn touch_shared(address: usize, size: usize, access: Access) {
    let line = Location::caller();
    match with("shared memory", |launch| {
        launch.check(address, size, access, false, line)
    }) {
        Some(Reach::Block) => {}
        Some(_) => expect_shared(address, size),
        None => pause(),
    }
}

/// Panics unless the memory is a block's, in the launch that is running.
#[track_caller]
pub(crate) fn expect_shared(address: usize, size: usize) {
    let holds = |first: &Option<Box<Region>>| {
        core::iter::successors(first.as_deref(), |region| region.next.as_deref())
            .any(|region| address.wrapping_sub(region.start.addr()) < region.size)
    };
    let is_shared = with("shared memory", |launch| {
        holds(&launch.blocks[launch.thread.slot].regions)
            || launch.blocks.iter().any(|block| holds(&block.regions))
    });
    assert!(
        is_shared || size == 0,
        "this shared memory is of another launch"
    );
}

/// Checks memory that the running thread is given to write as it likes.
#[track_caller]
#[inline(always)]
pub(crate) fn claim(address: usize, size: usize) {
    touch(address, size, Access::Write);
}

pub(super) fn touch_at(address: usize, size: usize, access: Access, line: Line) {
    if let Some(None) = try_with(|launch| launch.check(address, size, access, false, line)) {
        pause();
    }
}

impl Launch {
    fn add_region(&mut self, key: usize, size: usize, align: usize) -> *mut u8 {
        let layout = Layout::from_size_align(size.max(1), align.max(PAGE));
        let layout = layout.expect("the layout is a type's").pad_to_align();
        let start = allocate(layout);
        let next = self.blocks[self.thread.slot].regions.take();
        self.blocks[self.thread.slot].regions = Some(Box::new(Region {
            key,
            size,
            start,
            layout,
            next,
        }));
        self.clear_region(start, layout.size());
        start
    }

    /// Readies a slot's shared memory for a new block.
    pub(super) fn clear_shared(&mut self, slot: usize) {
        let regions = self.blocks[slot].regions.take();
        for region in core::iter::successors(regions.as_deref(), |region| region.next.as_deref()) {
            self.clear_region(region.start, region.layout.size());
        }
        self.blocks[slot].regions = regions;
    }

    fn clear_region(&mut self, start: *mut u8, size: usize) {
        // SAFETY: it is a whole region, which no thread is using.
        unsafe { start.write_bytes(GARBAGE, size) };
        self.shadow
            .clear_shared(start.expose_provenance(), size, self.order.tick());
    }

    /// Returns which threads can reach the memory, or `None` if the thread must pause for good.
    #[inline(always)]
    pub(super) fn check(
        &mut self,
        address: usize,
        size: usize,
        access: Access,
        is_for_block: bool,
        line: Line,
    ) -> Option<Reach> {
        if self.is_over {
            return Some(Reach::Device);
        }
        let clock = &self.thread.clock;
        let new = Stamp::new(clock.id, self.order.now, line, access, is_for_block);
        match self
            .shadow
            .access(address, size, &new, clock, &mut self.order)
        {
            Verdict::Global => return Some(Reach::Device),
            Verdict::Shared => return Some(Reach::Block),
            Verdict::Unwritten => self.suspect(&new),
            Verdict::Race { earlier, is_shared } => self.report_race(&earlier, &new, is_shared),
        }
        None
    }

    /// The other threads go on, since a write of theirs would show that a barrier is what is missing.
    fn suspect(&mut self, read: &Stamp) {
        if self.unwritten.is_none() {
            let message = "it reads shared memory that nothing has written; a block's shared memory starts with no value";
            self.unwritten = Some(self.error_in(
                read.thread(),
                read.line,
                ErrorKind::UnwrittenShared,
                message.into(),
            ));
        }
    }

    fn report_race(&mut self, earlier: &Stamp, new: &Stamp, is_shared: bool) {
        let does = match new.access {
            Access::Read => "reads",
            Access::Write => "writes",
            Access::Atomic => "atomically updates",
            Access::AtomicLoad => "atomically reads",
            Access::AtomicStore => "atomically writes",
            Access::CopyStart | Access::CopyEnd => "copies to",
        };
        let did = match earlier.access {
            Access::Read => "read",
            Access::Write => "wrote",
            Access::Atomic => "atomically updated",
            Access::AtomicLoad => "atomically read",
            Access::AtomicStore => "atomically wrote",
            Access::CopyStart => "started to copy to",
            Access::CopyEnd => "copied to",
        };
        let (this, other) = (new.thread(), earlier.thread());
        let cause = if earlier.access == Access::CopyStart {
            "and has not waited for the copy"
        } else if other.block == this.block {
            "with no barrier between"
        } else if earlier.is_for_block || new.is_for_block {
            "and a `BlockAtomic` is atomic for one block only"
        } else {
            "with no grid sync between, nor a `fence_device` and an atomic"
        };
        let space = if is_shared { "shared" } else { "global" };
        let (other, there) = (self.geometry.name(other, this), file_and_line(earlier.line));
        let message =
            format!("data race: it {does} {space} memory that {other} {did} at {there}, {cause}");
        self.fail(new.line, ErrorKind::DataRace, message);
    }
}
