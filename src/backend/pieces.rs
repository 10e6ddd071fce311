//! Cuts a short copy or clearing into single loads and stores.
//!
//! Unoptimised code would otherwise call the C library, which is slower, and which a debugger steps into.

use crate::unit::{Address, Scalar};

const MAX_BYTES: u64 = 64;

#[derive(Clone, Copy)]
pub struct Chunk {
    pub scalar: Scalar,
    offset: i32,
}

impl Chunk {
    /// Lowering keeps offsets far from the end of their range.
    pub fn within(self, whole: Address) -> Address {
        Address { offset: whole.offset + self.offset, ..whole }
    }
}

/// Integers that cover `size` bytes, widest first. `None` if they would be too many.
pub fn of(size: u64) -> Option<impl Iterator<Item = Chunk>> {
    let mut done = 0;
    let next = move || {
        let fits = |scalar: &Scalar| u64::from(done + scalar.size()) <= size;
        let scalar = [Scalar::I64, Scalar::I32, Scalar::I16, Scalar::I8].into_iter().find(fits)?;
        done += scalar.size();
        Some(Chunk { scalar, offset: (done - scalar.size()).cast_signed() })
    };
    (size <= MAX_BYTES).then(|| std::iter::from_fn(next))
}
