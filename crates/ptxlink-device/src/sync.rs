//! Locks for the host.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes a lock, even one that a thread held as it panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
