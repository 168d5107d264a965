//! Puts the records of a perf.data into the order of their times.
//!
//! Each CPU has a buffer of its own, which `perf record` copies to the file in turn. A pass over
//! all buffers is a *round*. A record can be older than some of the round before, but not than
//! those of the round before that. So two rounds have to be held and sorted, however long the file.
//! One that has no rounds, as after `perf inject -j`, has to be held whole.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::rc::Rc;

use gimli::RunTimeEndian;

use super::event::Events;
use super::framing::{Added, RecordHeader};

/// A block has room for several of the longest records, and stays in the CPU's cache.
const BLOCK_SIZE: usize = 256 << 10;

pub type Input = Box<dyn Read + Send>;

/// A record, in the block that it was read into.
pub struct RawRecord {
    block: Rc<Vec<u8>>,
    start: usize,
    pub header: RecordHeader,
    /// 0 for a record that has none.
    time: u64,
}

impl RawRecord {
    /// All that follows the header.
    pub fn body(&self) -> &[u8] {
        &self.block[self.start..][RecordHeader::SIZE..self.header.size]
    }
}

/// One file of records. `perf record --threads` writes one for each buffer.
struct Stream {
    input: Input,
    /// The start of a record whose end has not been read.
    unfinished: Vec<u8>,
    /// The latest time in this round, and in the last one that had any record. Earlier rounds do
    /// not count, so that one damaged time cannot hold up all the records after it.
    latest: u64,
    latest_of_last_round: u64,
    /// No record that is still to come is older than this.
    settled: u64,
}

pub struct Sorter {
    /// Those that have not ended.
    streams: Vec<Stream>,
    /// The files of `--threads` have no rounds. Each is nearly in order, so a block serves as one.
    has_rounds: bool,
    /// The records that later ones may still precede.
    held: Vec<RawRecord>,
    sorted: VecDeque<RawRecord>,
    /// In the order of their use. One whose records are all gone is used again.
    blocks: VecDeque<Rc<Vec<u8>>>,
    /// What ended a stream before its time.
    pub error: Option<io::Error>,
}

impl Sorter {
    pub fn new(inputs: Vec<Input>) -> Self {
        let stream = |input| Stream {
            input,
            unfinished: Vec::new(),
            latest: 0,
            latest_of_last_round: 0,
            settled: 0,
        };
        Self {
            has_rounds: inputs.len() == 1,
            streams: inputs.into_iter().map(stream).collect(),
            held: Vec::new(),
            sorted: VecDeque::new(),
            blocks: VecDeque::new(),
            error: None,
        }
    }

    /// The next record, if it is known without reading more.
    pub fn pop(&mut self) -> Option<RawRecord> {
        self.sorted.pop_front()
    }

    /// Reads one more block. Gives `false` if all has been read.
    pub fn read_more(&mut self, events: &Events) -> bool {
        let least_settled = |streams: &[Stream]| {
            streams.iter().map(|stream| stream.settled).zip(0..).min().unwrap_or((u64::MAX, 0))
        };
        if self.streams.is_empty() {
            return false;
        }
        let (settled_before, index) = least_settled(&self.streams);
        match self.read_block(index, events) {
            Ok(true) => {}
            ended => {
                self.streams.remove(index);
                self.error = self.error.take().or(ended.err());
            }
        }
        let (settled, _) = least_settled(&self.streams);
        if settled != settled_before || self.streams.is_empty() {
            self.held.sort_by_key(|record| record.time);
            let count = self.held.partition_point(|record| record.time <= settled);
            self.sorted.extend(self.held.drain(..count));
        }
        true
    }

    /// Gives `false` at the end of the stream.
    fn read_block(&mut self, index: usize, events: &Events) -> io::Result<bool> {
        let unused = self.blocks.iter().position(|block| Rc::strong_count(block) == 1);
        let unused = unused.and_then(|at| self.blocks.remove(at));
        let mut block = unused.unwrap_or_else(|| Rc::new(vec![0; BLOCK_SIZE]));
        let (stream, bytes) = (&mut self.streams[index], Rc::make_mut(&mut block));
        let carried = stream.unfinished.len();
        bytes[..carried].copy_from_slice(&stream.unfinished);
        // A pipe can give a few bytes at a time, and each block that is held takes its whole size.
        // So this goes on until a round can have ended, which is all that a live input waits for.
        let (mut filled, mut count) = (carried, 1);
        while count > 0 && filled < BLOCK_SIZE && !ends_with_round(&bytes[carried..filled]) {
            count = stream.input.read(&mut bytes[filled..]).unwrap_or_else(|error| {
                self.error.get_or_insert(error);
                0
            });
            filled += count;
        }
        self.blocks.push_back(Rc::clone(&block));

        let mut start = 0;
        while let Some(header) = block[start..filled].first_chunk() {
            let header = RecordHeader::parse(header, RunTimeEndian::Little)?;
            if start + header.size > filled {
                break;
            }
            let mut record = RawRecord { block: Rc::clone(&block), start, header, time: 0 };
            start += header.size;
            match events.time_of(header, record.body()) {
                _ if header.is(Added::FinishedRound) => stream.end_round(),
                // What perf writes of the state before the recording has no time, and comes first.
                None | Some(0 | u64::MAX) => self.sorted.push_back(record),
                Some(time) => {
                    (record.time, stream.latest) = (time, stream.latest.max(time));
                    self.held.push(record);
                }
            }
        }
        if !self.has_rounds {
            stream.end_round();
        }
        block[start..filled].clone_into(&mut stream.unfinished);
        match count {
            0 if start < filled => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(count > 0),
        }
    }
}

impl Stream {
    fn end_round(&mut self) {
        if let latest @ 1.. = std::mem::take(&mut self.latest) {
            self.settled = std::mem::replace(&mut self.latest_of_last_round, latest);
        }
    }
}

fn ends_with_round(bytes: &[u8]) -> bool {
    bytes.ends_with(&RecordHeader::END_OF_ROUND)
}
