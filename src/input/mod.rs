//! From a stream of bytes to blocks of whole lines, in reused buffers.
//!
//! A block may end at any line, even inside a sample: what depends on neighbouring lines is
//! decided later and in order, so the result cannot depend on where the cuts fall.

mod decode;

use std::io::{self, Read};
use std::time::{Duration, Instant};

use memchr::{memchr, memrchr};

use crate::error::Error;
use decode::Decoded;
#[cfg(feature = "cli")]
pub use decode::{Gzip, is_perf_data, starts_profile};

/// The rest of a longer line is skipped.
pub const LINE_LIMIT: usize = 4 << 20;

/// Reading stops after this many bytes in a row that are not perf's.
pub const NOISE_LIMIT: usize = 16 << 20;

/// Small enough to stay in a core's L2 cache between the read and the parse, and large enough that
/// most frames repeat one in the same block. Of 128 to 512 KiB, this was the fastest on two cores.
const BLOCK_SIZE: usize = 512 << 10;

/// A piece of the input that consists of whole lines. Only the last block of the input can lack its final newline.
#[derive(Default)]
pub struct Block {
    buffer: Vec<u8>,
    length: usize,
    /// Bytes skipped at the end of the first line, which went over [`LINE_LIMIT`].
    pub skipped_bytes: usize,
    /// Set on the last block.
    pub ending: Option<Ending>,
}

/// How the input ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Whole,
    /// A compressed stream broke off.
    CutShort,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// `size` bytes of space after the text.
    fn room(&mut self, size: usize) -> &mut [u8] {
        if self.buffer.len() < self.length + size {
            self.buffer.resize(self.length + size, 0);
        }
        &mut self.buffer[self.length..][..size]
    }
}

/// Reads the input block by block.
pub struct Blocks<R> {
    source: Decoded<R>,
    /// What was read past the end of the previous block.
    leftover: Vec<u8>,
    /// How long to go on filling a block from a slow source.
    fill_timeout: Duration,
}

impl<R: Read> Blocks<R> {
    pub fn new(source: R, fill_timeout: Duration) -> Result<Self, Error> {
        Ok(Self { source: Decoded::new(source)?, leftover: Vec::new(), fill_timeout })
    }

    /// Replaces the text of `block` with the next lines.
    pub fn fill(&mut self, block: &mut Block) -> io::Result<()> {
        let began = Instant::now();
        (block.length, block.skipped_bytes, block.ending) = (0, 0, None);
        block.append(&self.leftover);
        self.leftover.clear();

        let mut whole_lines = memrchr(b'\n', block.text()).map_or(0, |at| at + 1);
        while whole_lines == 0 || (block.length < BLOCK_SIZE && began.elapsed() < self.fill_timeout)
        {
            if block.length > LINE_LIMIT {
                return self.skip_rest_of_line(block);
            }
            let wanted = match BLOCK_SIZE.saturating_sub(block.length) {
                0 => BLOCK_SIZE.min(LINE_LIMIT + 1 - block.length),
                free => free,
            };
            let start = block.length;
            block.length += self.read(block, wanted)?;
            if block.ending.is_some() {
                return Ok(());
            }
            if let Some(at) = memrchr(b'\n', &block.text()[start..]) {
                whole_lines = start + at + 1;
            }
        }
        self.leftover.extend_from_slice(&block.text()[whole_lines..]);
        block.length = whole_lines;
        Ok(())
    }

    /// Skips to the end of the overlong line that fills `block`, but not past [`NOISE_LIMIT`].
    fn skip_rest_of_line(&mut self, block: &mut Block) -> io::Result<()> {
        block.skipped_bytes = block.length - LINE_LIMIT;
        block.length = LINE_LIMIT;
        while block.ending.is_none() && block.skipped_bytes <= NOISE_LIMIT {
            let count = self.read(block, BLOCK_SIZE)?;
            let excess = &block.buffer[LINE_LIMIT..][..count];
            if let Some(at) = memchr(b'\n', excess) {
                block.skipped_bytes += at;
                self.leftover.extend_from_slice(&excess[at + 1..]);
                break;
            }
            block.skipped_bytes += count;
        }
        block.append(b"\n");
        Ok(())
    }

    /// Reads into the space after the block's text, and notes the end of the input.
    fn read(&mut self, block: &mut Block, size: usize) -> io::Result<usize> {
        block.ending = Some(loop {
            match self.source.read(block.room(size)) {
                Ok(0) => break Ending::Whole,
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    break Ending::CutShort;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        });
        Ok(0)
    }
}
