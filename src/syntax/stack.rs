//! Room for deep recursion.

/// Runs `work`, on a new stretch of stack if this one is nearly used up. Every recursion that follows the
/// user's text goes through here, since a long sum is a deep tree.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, work)
}
