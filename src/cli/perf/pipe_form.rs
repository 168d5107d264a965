//! The form of perf.data that `perf record -o -` writes: a header, then records that each say how
//! long they are. Only that framing is read here; what the records hold is left to perf.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::file_form::{ANOTHER_APPENDED, ByteOrder};
use crate::input::is_perf_data;

/// The header holds only the magic number and its own size.
pub const HEADER_SIZE: usize = 16;

/// A type of 4 bytes, flags of 2, and the record's size in 2.
const RECORD_HEADER_SIZE: usize = 8;

const PERF_RECORD_HEADER_ATTR: u64 = 64;
const PERF_RECORD_HEADER_TRACING_DATA: u64 = 66;
const PERF_RECORD_ID_INDEX: u64 = 69;
const PERF_RECORD_AUXTRACE_INFO: u64 = 70;
const PERF_RECORD_AUXTRACE: u64 = 71;
const PERF_RECORD_EVENT_UPDATE: u64 = 78;
const PERF_RECORD_TIME_CONV: u64 = 79;
const PERF_RECORD_HEADER_FEATURE: u64 = 80;

/// The description of even thousands of events is shorter than this.
const DESCRIPTION_LIMIT: usize = 16 << 20;

/// Whether the perf.data that starts with `header` is in the pipe form.
pub fn is_pipe_form(header: &[u8]) -> bool {
    let size = header.get(8..HEADER_SIZE).map(|size| ByteOrder::of(header).number(size));
    size == Some(HEADER_SIZE as u64)
}

/// Passes a stream on to perf, record by record.
pub struct PipeRecords<R> {
    input: BufReader<R>,
    order: ByteOrder,
    /// What has been read and not passed on.
    pending: Vec<u8>,
    /// Where in `pending` the latest record starts.
    latest: usize,
    /// Where in `pending` the description of the events ends, until it is passed on.
    description_end: usize,
}

impl<R: Read> PipeRecords<R> {
    /// Reads as much as is needed to choose perf's options: the records that describe the events,
    /// and those up to the place where a hardware trace is announced.
    pub fn new(input: R) -> io::Result<Self> {
        let (mut input, mut pending) =
            (BufReader::with_capacity(256 << 10, input), vec![0; HEADER_SIZE]);
        input.read_exact(&mut pending)?;
        let order = ByteOrder::of(&pending);
        let mut records = Self { input, order, pending, latest: 0, description_end: 0 };
        while let Some(PERF_RECORD_HEADER_ATTR | PERF_RECORD_HEADER_FEATURE) =
            records.read_record()?
            && records.latest < DESCRIPTION_LIMIT
        {}
        records.description_end = records.latest;
        while let Some(
            kind @ (PERF_RECORD_HEADER_TRACING_DATA
            | PERF_RECORD_ID_INDEX
            | PERF_RECORD_EVENT_UPDATE
            | PERF_RECORD_TIME_CONV),
        ) = records.latest_kind()
            && let payload = records.payload_size(kind) as usize
            && records.latest + payload < DESCRIPTION_LIMIT
        {
            if records.append(payload)? < payload {
                // The record is no longer as long as it says, and so counts as cut.
                break;
            }
            records.read_record()?;
        }
        Ok(records)
    }

    /// A perf.data of its own, with the events and no samples.
    pub fn description(&self) -> &[u8] {
        &self.pending[..self.description_end]
    }

    pub fn has_hardware_trace(&self) -> bool {
        self.latest_kind() == Some(PERF_RECORD_AUXTRACE_INFO)
    }

    /// Passes on all whole records, and returns whether the input ended after one.
    ///
    /// A stream is cut in the middle of a record when Ctrl-C ends the `ssh` that carries it. perf
    /// would take that for damage, and drop the samples that it has not sorted yet.
    pub fn copy_to(mut self, output: &mut impl Write) -> io::Result<bool> {
        while let Some(kind) = self.latest_kind()
            && !self.is_at_another_header()
        {
            let payload = self.payload_size(kind);
            // Write before a read that could block, so that perf is not kept waiting for these records.
            if payload > 0 || self.pending.len() > 64 << 10 || self.input.buffer().is_empty() {
                output.write_all(&self.pending)?;
                self.pending.clear();
            }
            if payload > 0 && io::copy(&mut self.input.by_ref().take(payload), output)? < payload {
                return Ok(false);
            }
            self.read_record()?;
        }
        if self.is_at_another_header() {
            output.write_all(&self.pending[..self.latest])?;
            return Err(io::Error::other(ANOTHER_APPENDED));
        }
        let is_whole = self.latest == self.pending.len();
        if self.input.fill_buf()?.is_empty() {
            output.write_all(&self.pending[..self.latest])?;
            return Ok(is_whole);
        }
        // The record is not cut but damaged, which is for perf to report.
        output.write_all(&self.pending)?;
        io::copy(&mut self.input, output).map(|_| true)
    }

    fn is_at_another_header(&self) -> bool {
        is_perf_data(&self.pending[self.latest..])
    }

    /// Appends the next record to `pending`, and gives its type if it is whole.
    fn read_record(&mut self) -> io::Result<Option<u64>> {
        self.latest = self.pending.len();
        self.append(RECORD_HEADER_SIZE)?;
        self.append(
            self.number_at(6, 2).unwrap_or(0).saturating_sub(RECORD_HEADER_SIZE as u64) as usize
        )?;
        Ok(self.latest_kind())
    }

    fn append(&mut self, count: usize) -> io::Result<usize> {
        self.input.by_ref().take(count as u64).read_to_end(&mut self.pending)
    }

    /// The type of the latest record, if that is as long as it says.
    fn latest_kind(&self) -> Option<u64> {
        let is_whole = self.number_at(6, 2)? == (self.pending.len() - self.latest) as u64;
        if is_whole { self.number_at(0, 4) } else { None }
    }

    /// The bytes that follow the latest record without being counted in its size.
    fn payload_size(&self, kind: u64) -> u64 {
        let size = match kind {
            PERF_RECORD_HEADER_TRACING_DATA => self.number_at(RECORD_HEADER_SIZE, 4),
            PERF_RECORD_AUXTRACE => self.number_at(RECORD_HEADER_SIZE, 8),
            _ => None,
        };
        size.unwrap_or(0)
    }

    /// A field of the latest record.
    fn number_at(&self, offset: usize, size: usize) -> Option<u64> {
        Some(self.order.number(self.pending.get(self.latest + offset..)?.get(..size)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &[u8] = b"PERFILE2\x10\0\0\0\0\0\0\0";

    fn record(kind: u32, body: &[u8]) -> Vec<u8> {
        [&kind.to_le_bytes()[..], &[0, 0], &(body.len() as u16 + 8).to_le_bytes(), body].concat()
    }

    fn copied(stream: &[u8]) -> (Vec<u8>, bool) {
        let mut output = Vec::new();
        let is_whole = PipeRecords::new(stream).unwrap().copy_to(&mut output).unwrap();
        (output, is_whole)
    }

    #[test]
    fn the_forms_are_told_apart_in_both_byte_orders() {
        assert!(is_pipe_form(HEADER) && is_pipe_form(b"2ELIFREP\0\0\0\0\0\0\0\x10"));
        assert!(!is_pipe_form(b"PERFILE2\x68\0\0\0\0\0\0\0") && !is_pipe_form(b"PERFILE2"));
    }

    #[test]
    fn a_stream_that_is_cut_anywhere_ends_with_a_whole_record() {
        let parts = [
            HEADER.to_vec(),
            record(64, b"attr"),
            record(80, b"name"),
            record(9, b"sample"),
            record(68, b""),
        ];
        let stream = parts.concat();
        assert_eq!(PipeRecords::new(&stream[..]).unwrap().description(), parts[..3].concat());
        for cut in HEADER_SIZE..=stream.len() {
            let mut prefixes = (1..parts.len() + 1).map(|count| parts[..count].concat());
            let whole = prefixes.rfind(|prefix| prefix.len() <= cut).unwrap();
            assert_eq!(copied(&stream[..cut]), (whole.clone(), whole.len() == cut));
        }
    }

    #[test]
    fn a_hardware_trace_is_announced_after_the_tracepoints() {
        let start = [HEADER, &record(64, b"attr"), &record(66, &[1, 0, 0, 0]), b"f"].concat();
        for (kind, has_trace) in [(70, true), (1, false)] {
            let stream = [start.clone(), record(79, b"time"), record(kind, b"")].concat();
            assert_eq!(PipeRecords::new(&stream[..]).unwrap().has_hardware_trace(), has_trace);
            assert_eq!(copied(&stream), (stream.clone(), true));
        }
    }

    #[test]
    fn payloads_and_damage_are_passed_on() {
        let formats = [record(66, &[3, 0, 0, 0]), b"abc".to_vec()].concat();
        let sound = [HEADER, &formats, &record(9, b"sample")].concat();
        let damaged = [&sound[..], &[0; 20]].concat();
        assert_eq!(copied(&sound), (sound.clone(), true));
        assert_eq!(copied(&damaged), (damaged.clone(), true));
    }
}
