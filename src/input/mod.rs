//! From a stream of bytes to blocks of whole lines, in reused buffers.

mod blocks;
mod decode;
mod gzip;

pub use blocks::{Block, Blocks, Ending, LINE_LIMIT, NOISE_LIMIT};
#[cfg(feature = "cli")]
pub use {
    decode::{is_perf_data, starts_profile},
    gzip::Gzip,
};
