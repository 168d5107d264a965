//! Spends its time in a chain of iterators, all inlined into one function.

use std::hint::black_box;

#[inline(always)]
fn mix(value: u64) -> u64 {
    black_box(value.wrapping_mul(31) ^ (value >> 7))
}

#[inline(never)]
fn hot(count: u64) -> u64 {
    (0..count).map(mix).filter(|value| value % 3 != 0).fold(0, u64::wrapping_add)
}

fn main() {
    black_box(hot(black_box(80_000_000)));
}
