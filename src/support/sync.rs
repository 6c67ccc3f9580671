//! Locking without a second way to fail.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in aish is held across anything that could leave its data half changed, so poison means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
