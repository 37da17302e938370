//! The fibers' stacks, which launches share.
//!
//! A stack and its guard page are two mappings, and Linux gives a process only so many. If they ran
//! out, an allocation in any other test would fail. So each launch reserves stacks for one block
//! before it starts, and those that need more take turns with the rest.

use crate::sync::lock;
use crate::{Error, ErrorKind};
use corosensei::stack::DefaultStack;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{format, fs, vec::Vec};

/// Twice the most that a GPU gives a thread. Only the pages that are used take memory.
const STACK_BYTES: usize = 1 << 20;

/// How many stacks may be reserved at once, and are kept between launches.
const RESERVABLE: usize = 4096;

/// How many stacks a launch may have beyond those that it reserved.
static EXTRA: LazyLock<usize> = LazyLock::new(|| {
    const LEFT_FOR_OTHERS: usize = 8000;
    let text = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    let mappings: usize = text.trim().parse().unwrap_or(65530);
    (mappings.saturating_sub(LEFT_FOR_OTHERS) / 2).saturating_sub(RESERVABLE)
});

struct Pool {
    spare: Vec<DefaultStack>,
    reserved: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    spare: Vec::new(),
    reserved: 0,
});
static RELEASED: Condvar = Condvar::new();
static EXTRA_TURN: Mutex<()> = Mutex::new(());

/// One launch's right to stacks.
pub(super) struct Stacks {
    reserved: usize,
    taken: usize,
    turn: Option<MutexGuard<'static, ()>>,
}

impl Stacks {
    pub fn reserve(count: usize) -> Self {
        let pool = RELEASED.wait_while(lock(&POOL), |pool| pool.reserved + count > RESERVABLE);
        pool.unwrap_or_else(PoisonError::into_inner).reserved += count;
        Self {
            reserved: count,
            taken: 0,
            turn: None,
        }
    }

    pub fn take(&mut self) -> Result<DefaultStack, Error> {
        let refuse = |cause| {
            let message = format!("more than {} threads wait at once, and {cause}", self.taken);
            Error::new(ErrorKind::Launch, message)
        };
        if self.taken == self.reserved + *EXTRA {
            return Err(refuse("`emulate` has stacks for no more: use a smaller grid, or raise the sysctl vm.max_map_count".into()));
        }
        if self.taken == self.reserved {
            self.turn = Some(lock(&EXTRA_TURN));
        }
        let spare = lock(&POOL).spare.pop();
        let stack = spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
        let stack = stack.map_err(|error| {
            refuse(format!(
                "the system gives no more stacks: {error}; use a smaller grid"
            ))
        })?;
        self.taken += 1;
        Ok(stack)
    }

    pub fn give_back(&mut self, stack: DefaultStack) {
        let mut pool = lock(&POOL);
        if pool.spare.len() < RESERVABLE {
            pool.spare.push(stack);
        }
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        lock(&POOL).reserved -= self.reserved;
        RELEASED.notify_all();
    }
}
