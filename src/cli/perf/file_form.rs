//! The usual form of perf.data: a header, the records, and the *features*, which are sections that
//! describe the recording. Only a few facts of the header are read here. The records are left to perf.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::input::is_perf_data;

pub const ANOTHER_APPENDED: &str = "a second perf.data follows the first. Name each as a FILE";

/// Where the header has the place of the records, and a bit for each feature that is present.
const DATA_SECTION: u64 = 40;
const FEATURE_BITS: u64 = 72;

/// A section is given by its offset and its size.
const SECTION_SIZE: usize = 16;

/// The features that we look for, by their numbers in perf's `HEADER_*`.
#[derive(Clone, Copy)]
pub enum Feature {
    BuildId = 2,
    /// The records hold a hardware trace that has not been decoded.
    Auxtrace = 18,
    SampleTime = 21,
    Compressed = 27,
}

pub struct FileHeader {
    file: File,
    order: ByteOrder,
    /// Where the records are.
    data: Range<u64>,
    feature_bits: u64,
    /// Where each feature is, in the order of their bits. Empty if the file ends before this table.
    features: Vec<Range<u64>>,
}

impl FileHeader {
    /// Gives `None` if the file is too short to have one.
    pub fn read(file: File) -> Option<Self> {
        let order = ByteOrder::of(&bytes_at(&file, 0, 8)?);
        let section = |bytes: &[u8]| {
            let offset = order.number(&bytes[..8]);
            offset..offset.saturating_add(order.number(&bytes[8..]))
        };
        let data = section(&bytes_at(&file, DATA_SECTION, SECTION_SIZE)?);
        let bits = bytes_at(&file, FEATURE_BITS, 32)?;
        let count: u32 = bits.iter().map(|byte| byte.count_ones()).sum();
        let table = bytes_at(&file, data.end, count as usize * SECTION_SIZE).unwrap_or_default();
        let features = table.chunks(SECTION_SIZE).map(section).collect();
        Some(Self { file, order, data, feature_bits: order.number(&bits[..8]), features })
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.feature_bits & 1 << feature as u32 != 0
    }

    /// A number of `size` bytes, at `offset` within a feature.
    fn number_in(&self, feature: Feature, offset: u64, size: usize) -> Option<u64> {
        if !self.has(feature) {
            return None;
        }
        let earlier_features = self.feature_bits & ((1 << feature as u32) - 1);
        let section = self.features.get(earlier_features.count_ones() as usize)?;
        Some(self.order.number(&bytes_at(&self.file, section.start.checked_add(offset)?, size)?))
    }

    /// The times of the first and the last sample. `perf record` writes zeros if it did not look.
    pub fn sample_times(&self) -> Option<Range<u64>> {
        let time = |offset| self.number_in(Feature::SampleTime, offset, 8);
        Some(time(0)?..time(8)?).filter(|times| !times.is_empty())
    }

    /// How many times larger the records are when unpacked, if `perf record -z` wrote them.
    pub fn compression_ratio(&self) -> Option<u64> {
        self.number_in(Feature::Compressed, 12, 4)
    }

    /// Whether `perf record` got as far as writing the size of the records.
    pub fn is_finished(&self) -> bool {
        !self.data.is_empty()
    }

    /// Whether the file is shorter than its header says.
    pub fn is_cut_short(&self) -> bool {
        let lacks_table = self.feature_bits != 0 && self.features.is_empty();
        lacks_table || self.file.metadata().is_ok_and(|file| file.len() < self.end())
    }

    /// Whether a second perf.data follows the first, as after `cat`. perf would ignore it in silence.
    pub fn has_another_appended(&self) -> bool {
        bytes_at(&self.file, self.end(), 8).is_some_and(|start| is_perf_data(&start))
    }

    fn end(&self) -> u64 {
        self.features.iter().map(|section| section.end).max().unwrap_or(self.data.end)
    }
}

fn bytes_at(file: &File, offset: u64, size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}

/// The numbers in a perf.data are in the byte order of the machine that recorded.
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
