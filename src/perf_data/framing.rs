//! Cuts a stream of bytes into records, and unpacks those of `perf record -z`.
//!
//! Each record starts with its type and its size. An error of the kind `UnexpectedEof` means that
//! the stream is cut, and one of `InvalidData` that it is damaged.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use gimli::{EndianSlice, Endianity, RunTimeEndian};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::input::is_perf_data;

/// Reads numbers in the byte order of the machine that recorded.
pub type Cursor<'a> = EndianSlice<'a, RunTimeEndian>;

pub const ANOTHER_APPENDED: &str = "a second perf.data follows the first. Name each as a FILE";

/// The types of record that `perf record` adds to the kernel's, by their `PERF_RECORD_*` names.
#[derive(Clone, Copy, PartialEq)]
pub enum Added {
    HeaderAttr = 64,
    HeaderTracingData = 66,
    HeaderBuildId = 67,
    FinishedRound = 68,
    AuxtraceInfo = 70,
    Auxtrace = 71,
    HeaderFeature = 80,
    Compressed = 81,
    Compressed2 = 83,
}

#[derive(Clone, Copy)]
pub struct RecordHeader {
    pub kind: u32,
    pub misc: u16,
    /// Of the whole record, with this header.
    pub size: usize,
}

impl RecordHeader {
    pub const SIZE: usize = 8;

    /// The whole of the record that ends a round.
    pub const END_OF_ROUND: [u8; Self::SIZE] = [Added::FinishedRound as u8, 0, 0, 0, 0, 0, 8, 0];

    pub fn parse(bytes: &[u8; Self::SIZE], order: RunTimeEndian) -> io::Result<Self> {
        let (kind, misc) = (order.read_u32(bytes), order.read_u16(&bytes[4..]));
        let size = order.read_u16(&bytes[6..]).into();
        // Each new perf adds a type or two, but they all stay small numbers.
        if size >= Self::SIZE && matches!(kind, 1..128) {
            Ok(Self { kind, misc, size })
        } else if is_perf_data(bytes) {
            Err(io::Error::other(ANOTHER_APPENDED))
        } else {
            Err(io::ErrorKind::InvalidData.into())
        }
    }

    pub fn is(self, kind: Added) -> bool {
        self.kind == kind as u32
    }

    pub fn is_from_kernel(self) -> bool {
        self.kind < Added::HeaderAttr as u32
    }
}

/// Appends the next record of `input` to `out`, with any data that follows it and is not counted in
/// its size. This gives `None` at the end. After an error, `out` may end with a part of the record.
pub fn read_record(
    input: &mut impl BufRead,
    order: RunTimeEndian,
    out: &mut Vec<u8>,
) -> io::Result<Option<RecordHeader>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let start = out.len();
    append(input, RecordHeader::SIZE as u64, out)?;
    let header = RecordHeader::parse(&out[start..].as_chunks().0[0], order)?;
    append(input, (header.size - RecordHeader::SIZE) as u64, out)?;
    let following = match &out[start + RecordHeader::SIZE..] {
        body @ [_, _, _, _, ..] if header.is(Added::HeaderTracingData) => {
            order.read_u32(body).into()
        }
        body if header.is(Added::Auxtrace) && body.len() >= 8 => order.read_u64(body),
        _ => 0,
    };
    append(input, following, out).map(|()| Some(header))
}

/// `out` grows only as the bytes arrive, so a false `count` takes no memory.
pub fn append(input: &mut impl Read, count: u64, out: &mut Vec<u8>) -> io::Result<()> {
    let is_whole = input.take(count).read_to_end(out)? as u64 == count;
    if is_whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Gives the records of `perf record -z` as they would be without it.
///
/// The compressed records together hold one zstd frame, which never ends. The decoder holds back
/// its last *window* of output until a frame ends, so the frame is ended for it when the input does.
pub struct Unpacked<R> {
    input: BufReader<R>,
    decoder: FrameDecoder,
    window: u64,
    /// What the decoder has not been given yet.
    packed: VecDeque<u8>,
    /// What it has made of the rest, from the first record on that is not in `ready`.
    unpacked: Vec<u8>,
    /// How many bytes it has made before those.
    position: u64,
    /// The ends of rounds lie outside the frame. These are the positions at which they belong.
    round_ends: VecDeque<u64>,
    /// Whole records.
    ready: VecDeque<u8>,
    /// How the input has ended, once it has.
    end: Option<io::Result<()>>,
}

impl<R: Read> Unpacked<R> {
    pub fn new(input: R) -> Self {
        let mut decoder = FrameDecoder::new();
        // This is the window of the highest level, `-z 22`.
        decoder.set_max_window_size(128 << 20);
        Self {
            input: BufReader::new(input),
            decoder,
            window: 0,
            packed: VecDeque::new(),
            unpacked: Vec::new(),
            position: 0,
            round_ends: VecDeque::new(),
            ready: VecDeque::new(),
            end: None,
        }
    }

    /// Decodes one block, or else takes one record from the input. Gives whether there was either.
    fn advance(&mut self) -> io::Result<bool> {
        let mut start = [0; 6];
        start.iter_mut().zip(&self.packed).for_each(|(to, from)| *to = *from);
        if self.decoder.is_finished() {
            if self.packed.len() < start.len() {
                return self.take_record();
            }
            // The frame's sixth byte is its window, as a tiny floating-point number.
            self.window = (8 + u64::from(start[5] & 7)) << (7 + (start[5] >> 3));
            return self.decoder.init(&mut self.packed).map(|()| true).map_err(damaged);
        }
        // A block starts with its type and its size. One that repeats a byte holds only that byte.
        let size = u32::from_le_bytes([start[0], start[1], start[2], 0]) >> 3;
        let size = 3 + if start[0] >> 1 & 3 == 1 { 1 } else { size as usize };
        if self.packed.len() < size {
            return self.take_record();
        }
        self.decode_block().map(|()| true)
    }

    fn decode_block(&mut self) -> io::Result<()> {
        let one_block = BlockDecodingStrategy::UptoBlocks(1);
        self.decoder.decode_blocks(&mut self.packed, one_block).map_err(damaged)?;
        self.decoder.collect_to_writer(&mut self.unpacked)?;
        let mut rest = &self.unpacked[..];
        while let Some(header) = rest.first_chunk() {
            let size = RecordHeader::parse(header, RunTimeEndian::Little)?.size;
            let Some((record, after)) = rest.split_at_checked(size) else { break };
            self.ready.extend(record);
            (rest, self.position) = (after, self.position + size as u64);
            while self.round_ends.front().is_some_and(|&end| end <= self.position) {
                self.round_ends.pop_front();
                self.ready.extend(RecordHeader::END_OF_ROUND);
            }
        }
        self.unpacked.drain(..self.unpacked.len() - rest.len());
        Ok(())
    }

    fn take_record(&mut self) -> io::Result<bool> {
        let mut record = Vec::new();
        let Some(header) = read_record(&mut self.input, RunTimeEndian::Little, &mut record)? else {
            return Ok(false);
        };
        let body = &record[RecordHeader::SIZE..];
        if header.is(Added::Compressed) {
            self.packed.extend(body);
        } else if header.is(Added::Compressed2) {
            // This type is padded, and so starts with the true size.
            let (size, padded) = body.split_first_chunk().ok_or(io::ErrorKind::InvalidData)?;
            self.packed.extend(padded.iter().take(u64::from_le_bytes(*size) as usize));
        } else if !header.is(Added::FinishedRound) {
            self.ready.extend(record);
        } else if let made @ 1.. = self.position + self.unpacked.len() as u64 {
            // Before its first output, the decoder holds back an unknown amount. Leaving a round's
            // end out is harmless: the records are then sorted together with the next round's.
            self.round_ends.push_back(made + self.window);
        }
        Ok(true)
    }

    /// Takes from the decoder what it holds back, by giving it an empty last block.
    fn end_frame(&mut self) -> io::Result<()> {
        let was_in_block = !self.packed.is_empty();
        if !self.decoder.is_finished() {
            self.packed = [1, 0, 0].into();
            self.decode_block()?;
        }
        let is_whole = !was_in_block && self.unpacked.is_empty();
        if is_whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.len() < buffer.len() && self.end.is_none() {
            match self.advance() {
                Ok(true) => {}
                ended => self.end = Some(ended.map(drop).and(self.end_frame())),
            }
        }
        if self.ready.is_empty() {
            self.end.replace(Ok(())).transpose()?;
        }
        self.ready.read(buffer)
    }
}

fn damaged(_: impl std::error::Error) -> io::Error {
    io::ErrorKind::InvalidData.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: u8, body: &[u8]) -> Vec<u8> {
        [&[kind, 0, 0, 0, 0, 0][..], &(body.len() as u16 + 8).to_le_bytes(), body].concat()
    }

    #[test]
    fn the_ends_of_rounds_stay_between_the_same_records() {
        // This starts a frame with a window of 1 KiB.
        let mut packed = record(Added::Compressed as u8, b"\x28\xb5\x2f\xfd\0\0");
        let mut expected = Vec::new();
        for round in 0..6 {
            let samples = record(9, &[round; 192]).repeat(4);
            // A block that is not compressed has only its size before it.
            let block = [&((samples.len() as u32) << 3).to_le_bytes()[..3], &samples].concat();
            packed.extend(record(Added::Compressed as u8, &block));
            packed.extend(RecordHeader::END_OF_ROUND);
            expected.extend(samples);
            // The first round ends before the decoder has given anything.
            if round > 0 {
                expected.extend(RecordHeader::END_OF_ROUND);
            }
        }
        let mut unpacked = Vec::new();
        Unpacked::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
        assert_eq!(unpacked, expected);
    }
}
