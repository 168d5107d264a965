//! The names of code that a runtime compiled while it ran.
//!
//! A runtime lists its functions in a *perf map*, `/tmp/perf-PID.map`, or in a *jitdump*, which also
//! has times, lines and unwinding rules. It uses the addresses of dead code again, so several
//! functions can cover one address. The right one is the last that had been written by the time of
//! the sample.
//!
//! A map has no times, but it is written in order. If a sample lands at an address, the first
//! function that covers it has been written, and so have all before that one. On Node.js this names
//! 95% of the samples as the jitdump of the same run does, where `perf script` manages 60%.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gimli::{Reader, RunTimeEndian, UnwindContext};

use super::framing::{Cursor, append};
use crate::debug_info::{CallFrames, FrameRule, RangeMap};
use crate::scan::hex;

/// The types of record in a jitdump, by their `JIT_CODE_*` names.
#[derive(Clone, Copy)]
enum Entry {
    Load = 0,
    Move = 1,
    DebugInfo = 2,
    UnwindingInfo = 4,
}

#[derive(Clone, Default)]
pub struct JitFunction {
    pub addresses: Range<u64>,
    name: Range<usize>,
    /// When it was written, on `CLOCK_MONOTONIC`.
    time: u64,
    /// The address at which it was compiled, which its lines refer to even after a move.
    compiled_at: u64,
    /// Where in the jitdump these are. Few functions are sampled, so they are read when needed.
    lines: Range<u64>,
    unwinding: Range<u64>,
}

/// One perf map or jitdump.
#[derive(Default)]
pub struct JitCode {
    path: PathBuf,
    is_jitdump: bool,
    /// Whether the functions have times on the clock of the samples.
    has_times: bool,
    has_sound_lines: bool,
    /// How much of the file has been read.
    read_to: u64,
    /// In the order in which they were written.
    functions: Vec<JitFunction>,
    names: Vec<u8>,
    /// What has been read of the next function. Its lines and unwinding rules come before it.
    next: JitFunction,
    /// Each of `functions` by the runtime's number for it.
    by_code_index: HashMap<u64, usize>,
    by_range: RangeMap<u32>,
    /// For each sampled address, the functions that cover it, in order.
    by_address: HashMap<u64, Box<[u32]>>,
    /// Without times, the last function that is known to have been written.
    last_written: u32,
}

impl JitCode {
    pub fn perf_map(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn jitdump(path: PathBuf, samples_are_monotonic: bool) -> Self {
        Self { path, is_jitdump: true, has_times: samples_are_monotonic, ..Self::default() }
    }

    /// Reads what has been added to the file since the last call. Damage ends the reading.
    /// `is_growing` says that the runtime may be in the middle of a line.
    pub fn catch_up(&mut self, is_growing: bool) {
        let known = self.functions.len();
        _ = open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.read_to))?;
            let mut file = BufReader::with_capacity(64 << 10, file);
            if self.is_jitdump {
                self.read_jitdump(&mut file)
            } else {
                self.read_perf_map(&mut file, is_growing)
            }
        });
        if self.functions.len() > known {
            let ranges = self.functions.iter().map(|function| function.addresses.clone());
            self.by_range = RangeMap::new(ranges.zip(0..).collect());
            self.by_address.clear();
        }
    }

    /// The number of the function that was at `address` at this time, and whether it is the last
    /// there. Calls come in the order of their times.
    #[inline]
    pub fn function_at(&mut self, address: u64, time: Option<u64>) -> Option<(u32, bool)> {
        if self.functions.is_empty() {
            return None;
        }
        let covering = self.by_address.entry(address).or_insert_with(|| {
            let mut covering: Box<[u32]> = self.by_range.at(address).map(|(_, it)| *it).collect();
            covering.sort_unstable();
            covering
        });
        self.last_written = self.last_written.max(*covering.first()?);
        let written = covering.partition_point(|&index| match time {
            Some(time) if self.has_times => self.functions[index as usize].time <= time,
            _ => index <= self.last_written,
        });
        // A JVM writes of a function a moment after it has started to run it.
        let chosen = written.saturating_sub(1);
        Some((covering[chosen], chosen + 1 == covering.len()))
    }

    pub fn name(&self, function: u32) -> &[u8] {
        &self.names[self.functions[function as usize].name.clone()]
    }

    /// The source file and the line of the instruction at `address`.
    pub fn line_at(&self, function: u32, address: u64) -> Option<(Vec<u8>, u32)> {
        let function = &self.functions[function as usize];
        let wanted = function.compiled_at.wrapping_add(address - function.addresses.start);
        let bytes = self.read(&function.lines)?;
        // After the function's address and a count, each entry holds from its address to the next.
        let (mut entries, mut found) = (Cursor::new(bytes.get(16..)?, RunTimeEndian::Little), None);
        while let (Ok(start), Ok(line), Ok(_column), Ok(file)) = (
            entries.read_u64(),
            entries.read_u32(),
            entries.read_u32(),
            entries.read_null_terminated_slice(),
        ) && (found.is_none() || start <= wanted)
        {
            // The byte 255 stands for the file of the entry before.
            let file = found.filter(|_| file.slice() == b"\xff").map_or(file.slice(), |(it, _)| it);
            found = Some((file, line));
        }
        found.map(|(file, line)| (file.into(), line))
    }

    pub fn frame_rule(
        &self,
        function: u32,
        address: u64,
        scratch: &mut UnwindContext<usize>,
    ) -> Option<FrameRule> {
        let function = &self.functions[function as usize];
        // Three sizes come before an `.eh_frame` that describes this one function.
        let frames = CallFrames::of_jit_code(self.read(&function.unwinding)?.get(24..)?);
        let start = frames.first_function()?;
        frames.rule_at(start.checked_add(address - function.addresses.start)?, scratch)
    }

    fn read(&self, place: &Range<u64>) -> Option<Vec<u8>> {
        if place.is_empty() {
            return None;
        }
        let mut bytes = vec![0; (place.end - place.start) as usize];
        open(&self.path).and_then(|file| file.read_exact_at(&mut bytes, place.start)).ok()?;
        Some(bytes)
    }

    fn add(&mut self, start: u64, size: u64, name: &[u8]) {
        let mut function = std::mem::take(&mut self.next);
        (function.addresses, function.compiled_at) = (start..start.saturating_add(size), start);
        function.name = self.names.len()..self.names.len() + name.len();
        self.names.extend_from_slice(name);
        self.functions.push(function);
    }

    /// Each line is `START SIZE NAME`, with the numbers in hex.
    fn read_perf_map(&mut self, file: &mut impl BufRead, is_growing: bool) -> io::Result<()> {
        fn number(text: &[u8]) -> Option<(&[u8], u64)> {
            let text = text.trim_ascii_start();
            hex(text.strip_prefix(b"0x").unwrap_or(text)).ok()
        }
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 && (line.ends_with(b"\n") || !is_growing) {
            if let Some((rest, start)) = number(&line)
                && let Some(([b' ' | b'\t', name @ ..], size)) = number(rest)
            {
                self.add(start, size, name.trim_ascii());
            }
            self.read_to += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn read_jitdump(&mut self, file: &mut impl BufRead) -> io::Result<()> {
        let mut bytes = Vec::new();
        if self.read_to == 0 {
            append(file, 40, &mut bytes)?;
            let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
            let (magic, size, padding, flags) = (word(0), word(2), word(4), word(8));
            if magic.to_be_bytes() != *b"JiTD" {
                return Ok(());
            }
            // The only flag says that the times are those of the CPU's own counter.
            self.has_times &= flags & 1 == 0;
            // V8 signs the padding. In Node.js 20 and 24 its lines have freed memory in place of
            // the file's name, with zeros in it that put all later entries out of step.
            self.has_sound_lines = padding != 0xdead_beef;
            append(file, u64::from(size).saturating_sub(40), &mut bytes)?;
            self.read_to = bytes.len() as u64;
        }
        loop {
            // A record starts with its type, its size and its time.
            bytes.clear();
            append(file, 16, &mut bytes)?;
            let size = u32::from_le_bytes(bytes.as_chunks().0[1]).checked_sub(16);
            append(file, size.ok_or(io::ErrorKind::InvalidData)?.into(), &mut bytes)?;
            let body = self.read_to + 16..self.read_to + bytes.len() as u64;
            self.read_to = body.end;
            _ = self.take_record(Cursor::new(&bytes, RunTimeEndian::Little), body);
        }
    }

    /// `body` is where in the file the part of `record` after its header is.
    fn take_record(&mut self, mut record: Cursor<'_>, body: Range<u64>) -> gimli::Result<()> {
        let (kind, _size, time) = (record.read_u32()?, record.read_u32()?, record.read_u64()?);
        if kind == Entry::DebugInfo as u32 && self.has_sound_lines {
            self.next.lines = body;
        } else if kind == Entry::UnwindingInfo as u32 {
            self.next.unwinding = body;
        } else if kind == Entry::Load as u32 {
            // These are the pid, the tid and a second address.
            record.skip(16)?;
            let (start, size, index) = (record.read_u64()?, record.read_u64()?, record.read_u64()?);
            self.next.time = time;
            self.add(start, size, &record.read_null_terminated_slice()?);
            self.by_code_index.insert(index, self.functions.len() - 1);
        } else if kind == Entry::Move as u32 {
            // These are the same three, and the old address.
            record.skip(24)?;
            let (start, size, index) = (record.read_u64()?, record.read_u64()?, record.read_u64()?);
            if let Some(&moved) = self.by_code_index.get(&index) {
                let addresses = start..start.saturating_add(size);
                self.functions.push(JitFunction {
                    addresses,
                    time,
                    ..self.functions[moved].clone()
                });
            }
        }
        Ok(())
    }
}

/// Anybody can put a FIFO into `/tmp`, and opening that would wait for a writer.
fn open(path: &Path) -> io::Result<File> {
    if path.is_file() { File::open(path) } else { Err(io::ErrorKind::NotFound.into()) }
}
