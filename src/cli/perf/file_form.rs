//! The usual form of perf.data: a header, the records, and a table of the features after them.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::input::is_perf_data;

pub const ANOTHER_APPENDED: &str = "a second perf.data follows the first. Name each as a FILE";

/// Where the header has the records' offset and size, and a bit for each feature.
const DATA_SECTION: u64 = 40;
const FEATURE_BITS: u64 = 72;

/// An offset and a size.
const SECTION_SIZE: usize = 16;

/// Whether a second perf.data follows the first, as after `cat`. perf would pass over it in silence.
pub fn has_another_appended(file: &File) -> bool {
    let read = |offset: u64, size: usize| {
        let mut bytes = vec![0; size];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let after_end = || {
        let order = ByteOrder::of(&read(0, 8)?);
        let end_of = |section: &[u8]| {
            order.number(&section[..8]).saturating_add(order.number(&section[8..]))
        };
        let features: u32 = read(FEATURE_BITS, 32)?.iter().map(|byte| byte.count_ones()).sum();
        let table =
            read(end_of(&read(DATA_SECTION, SECTION_SIZE)?), features as usize * SECTION_SIZE)?;
        read(table.chunks(SECTION_SIZE).map(end_of).max()?, 8)
    };
    after_end().is_some_and(|start| is_perf_data(&start))
}

/// The numbers in a perf.data, which are in the byte order of the machine that recorded.
#[derive(Clone, Copy)]
pub struct ByteOrder {
    is_big_endian: bool,
}

impl ByteOrder {
    pub fn of(header: &[u8]) -> Self {
        Self { is_big_endian: header.starts_with(b"2ELIFREP") }
    }

    pub fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}
