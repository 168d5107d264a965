//! The pull reader: fetches lexed blocks and feeds their lines to the assembler.

use std::fmt;
use std::io::Read;
use std::time::Duration;

use super::assembler::Assembler;
use super::grammar::other_line::OtherLine;
use super::lex::batch::Batch;
use super::lex::line_cache::LineId;
use super::lex::token::{Token, token, trim_line};
use super::lex::workers::Workers;
use super::pending::{InputLine, PendingKind};
use super::problems::Problems;
use super::repair::{SplitLine, push_unterminated_line};
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::input::{Blocks, Ending, NOISE_LIMIT};
use crate::record::{RawFrame, Record};

/// How long a block may wait to fill up. perf writes a few KiB at a time, and passing each write
/// to another thread would cost more than parsing it.
const BLOCK_FILL_TIMEOUT: Duration = Duration::from_millis(100);

/// The most frames that are offered to the assembler at once. It may refuse them, and without a
/// limit a long run of refused frames would take quadratic time.
const LONGEST_RUN: usize = 128;

/// The size at which the symbol table is first cleared of what no lexer remembers.
const SYMBOLS_LIMIT: usize = 12 << 20;

/// Bytes of frame lines that all lexers together remember, which takes an eighth as much memory.
/// The distinct lines of a long recording of Java or Node are about 10 MiB.
pub const LARGE_CACHE: usize = 32 << 20;

/// The same under `--max-samples`, where memory should stop growing early. It holds the hot frames.
pub const SMALL_CACHE: usize = 2 << 20;

/// Reads `perf script` text and lends one record at a time, without allocating for each.
///
/// The text may be gzipped or UTF-16. Lines that cannot be read are skipped, and described by
/// [`Reader::diagnostics`].
///
/// ```
/// let text = "spin 310/312 737.894333: 1001001 cpu-clock:\n\
///             \t    55af407d532d descend+0x63 (/opt/demo/spin)\n";
/// let mut reader = perf_gecko::Reader::new(text.as_bytes())?;
/// let record = reader.next_record()?.expect("one record");
/// let sample = record.sample().expect("a sample");
/// assert_eq!(sample.tid(), Some(312));
/// assert_eq!(sample.frames().next().unwrap().symbol, Some(&b"descend"[..]));
/// # Ok::<(), perf_gecko::Error>(())
/// ```
pub struct Reader<R> {
    workers: Workers<R>,
    batch: Batch,
    /// The next line of the batch.
    cursor: usize,
    /// How many of the lines before the cursor are not frames.
    non_frames_read: usize,
    /// How many bytes of [`Batch::unread`] the reader has taken itself.
    unread_taken: usize,
    lines_before_batch: u64,
    /// For each lexer, the frames that its ids stand for.
    frames: Vec<Vec<RawFrame>>,
    /// When the symbol table grows past this size, what no lexer remembers is dropped from it.
    symbols_limit: usize,
    split_line: SplitLine,
    assembler: Assembler,
    has_read_last_line: bool,
    is_finished: bool,
}

impl<R: Read> Reader<R> {
    /// Looks at the start of `input`, and fails if that is plainly not text from perf.
    pub fn new(input: R) -> Result<Self, Error> {
        let blocks = Blocks::new(input, Duration::ZERO)?;
        Ok(Self::from_workers(Workers::alone(blocks, LARGE_CACHE), LARGE_CACHE))
    }

    /// A reader that lexes on `jobs` threads.
    pub(crate) fn with_jobs(input: R, jobs: usize, cache_size: usize) -> Result<Self, Error>
    where
        R: Send + 'static,
    {
        let blocks = Blocks::new(input, BLOCK_FILL_TIMEOUT)?;
        Ok(Self::from_workers(Workers::start(blocks, jobs, cache_size), cache_size))
    }

    fn from_workers(workers: Workers<R>, cache_size: usize) -> Self {
        Self {
            frames: vec![Vec::new(); workers.count()],
            workers,
            batch: Batch::default(),
            cursor: 0,
            non_frames_read: 0,
            unread_taken: 0,
            lines_before_batch: 0,
            symbols_limit: (cache_size * 3 / 2).min(SYMBOLS_LIMIT),
            split_line: SplitLine::default(),
            assembler: Assembler::default(),
            has_read_last_line: false,
            is_finished: false,
        }
    }

    /// The next record, or `None` at the end of the input.
    ///
    /// In place of the end comes [`Error::NoSamples`], if the text has turned out not to be perf's.
    /// The records so far were then only mistaken for samples.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        self.assemble_record()?;
        Ok(self.assembler.done.record(&self.assembler.symbols))
    }

    /// What was wrong with the text so far: one warning for each kind of fault.
    pub fn diagnostics(&self) -> Vec<Warning> {
        let problems = self.problems();
        problems.input_warnings().into_iter().chain(problems.stopped_early()).collect()
    }

    /// The text of each of the [`Self::diagnostics`].
    pub fn warnings(&self) -> Vec<String> {
        self.diagnostics().iter().map(Warning::to_string).collect()
    }

    pub(crate) fn problems(&self) -> &Problems {
        &self.assembler.problems
    }

    /// Reads on until the assembler has finished a record, or the input ends.
    #[inline(never)]
    fn assemble_record(&mut self) -> Result<(), Error> {
        let done = &mut self.assembler.done.kind;
        *done =
            if *done == PendingKind::Comment { PendingKind::Unwinder } else { PendingKind::None };
        while !self.is_finished && !self.assembler.done.is_record() {
            self.step()?;
        }
        Ok(())
    }

    /// Passes on the next lines, or fetches the next batch. This ends at most one record.
    fn step(&mut self) -> Result<(), Error> {
        let number = self.lines_before_batch + self.cursor as u64 + 1;
        if self.assembler.problems.unparsed_bytes >= NOISE_LIMIT {
            self.assembler.problems.stopped_at = Some(number - 1);
            return self.finish();
        }
        if self.cursor < self.batch.line_count() {
            self.push_lines(number);
            return Ok(());
        }
        let unread = &self.batch.unread()[self.unread_taken..];
        if let Some(newline) = memchr::memchr(b'\n', unread) {
            let token = token(&unread[..=newline], &mut self.assembler.symbols);
            let line = InputLine { number, text: trim_line(&unread[..=newline]) };
            if self.split_line.push(line, token, &mut self.assembler) {
                self.cursor += 1;
                self.unread_taken += newline + 1;
            }
        } else if self.batch.block.ending.is_none() {
            self.next_batch()?;
        } else if self.split_line.is_waiting() {
            self.split_line.finish(InputLine { number, text: b"" }, &mut self.assembler);
        } else if !std::mem::replace(&mut self.has_read_last_line, true) {
            if self.batch.block.ending == Some(Ending::CutShort) {
                self.assembler.problems.cut_at = Some(number);
            }
            let line = InputLine { number, text: trim_line(unread) };
            push_unterminated_line(line, &mut self.assembler);
        } else {
            self.assembler.check_end(number);
            return self.finish();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.assembler.finish_record();
        self.is_finished = true;
        self.assembler.problems.check_samples()
    }

    /// Passes on the line under the cursor, or the run of frames that starts there.
    fn push_lines(&mut self, number: u64) {
        let Self { batch, assembler, split_line, cursor, .. } = self;
        let frames = &self.frames[batch.lexer][..];
        let frame_of = |id: LineId| frames[id.index()];
        let next_non_frame = batch.non_frames.get(self.non_frames_read);
        let frame_token;
        let (text, token, split_payload) = match next_non_frame {
            Some(line) if line.index == *cursor => {
                let split_payload = line.split_payload.get(&batch.split_payloads);
                (line.text.get(batch.block.text()), &line.token, split_payload)
            }
            _ => {
                let end = next_non_frame.map_or(batch.line_count(), |line| line.index);
                let ids = batch.frame_ids(*cursor..end.min(*cursor + LONGEST_RUN));
                if !split_line.is_waiting()
                    && let count @ 1.. = assembler.push_frames(ids.iter().copied().map(frame_of))
                {
                    return *cursor += count;
                }
                frame_token = Token::Frame(ids[0]);
                (batch.text(*cursor), &frame_token, &[][..])
            }
        };
        let line = InputLine { number, text };
        if !split_line.is_waiting() && !matches!(token, Token::Other(OtherLine::SplitByStderr)) {
            assembler.push(line, token, frame_of);
            if !split_payload.is_empty() && assembler.open.first_line == number {
                assembler.open.split_payload.extend_from_slice(split_payload);
            }
        } else if !split_line.push(line, token.map(frame_of), assembler) {
            return;
        }
        *cursor += 1;
        self.non_frames_read += usize::from(!matches!(token, Token::Frame(_)));
    }

    fn next_batch(&mut self) -> Result<(), Error> {
        self.lines_before_batch += std::mem::take(&mut self.cursor) as u64;
        (self.non_frames_read, self.unread_taken) = (0, 0);
        let read = self.workers.next(&mut self.batch);
        self.is_finished = read.is_err();
        read.map_err(Error::Read)?;

        let Assembler { symbols, open, problems, .. } = &mut self.assembler;
        self.batch.update_frames(&mut self.frames[self.batch.lexer], symbols);
        if symbols.size() > self.symbols_limit {
            symbols.retain(self.frames.iter_mut().flatten().chain(open.frames_mut()));
            self.symbols_limit = self.symbols_limit.max(symbols.size() * 2);
        }
        if self.batch.block.skipped_bytes > 0 {
            problems.long_lines.add(1, self.lines_before_batch + 1);
            problems.unparsed_bytes += self.batch.block.skipped_bytes.min(NOISE_LIMIT);
        }
        Ok(())
    }
}

impl<R> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("lines_read", &(self.lines_before_batch + self.cursor as u64))
            .field("problems", &self.assembler.problems)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufRead};

    use super::*;
    use crate::record::{PayloadGrammar, PayloadSplitter, Sample};
    use crate::script::testdata;

    /// Gives one line for each read.
    struct LineByLine<'a>(&'a [u8]);

    impl Read for LineByLine<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let length = { self.0 }.skip_until(b'\n')?.min(buffer.len());
            self.0.read(&mut buffer[..length])
        }
    }

    #[test]
    fn a_source_line_belongs_to_the_location_above_it() {
        let text = "app 1/1 1.000000: cycles:\n\
                    \t            1010 mix+0x10\n  bits.h:14 (inlined)\n\
                    \t            1010 work+0x10 (/app)\n  app.c:3 (discriminator 1)\n\
                    \t            2020 _start+0x20 (/app)\n  ??:0\n\n\
                    app 1/1 1.000001: cycles:              1011 work+0x11 (/app)\n  app.c:4\n\
                    app 1/1 1.000002: cycles:              1012 work+0x12 (/app)\n  app[1012]\n";
        let (mut reader, mut found) = (Reader::new(text.as_bytes()).unwrap(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            let sample = record.sample().unwrap();
            found.extend(sample.callchain.iter().map(|&raw| {
                let source = sample.symbols.source_line(raw);
                let place = source.map(|at| format!("{}:{:?}", at.file.escape_ascii(), at.line));
                format!("{} {}", place.unwrap_or("-".into()), raw.is_inlined())
            }));
        }
        let expected = [
            "bits.h:Some(14) true",
            "app.c:Some(3) false",
            "- false",
            "app.c:Some(4) false",
            "- false",
        ];
        assert_eq!((found, reader.warnings()), (expected.map(String::from).into(), vec![]));
    }

    /// Fails unless the two records are alike in all that was parsed.
    fn assert_same(fast: &Record<'_>, plain: &Record<'_>) {
        let line = plain.line();
        assert_eq!(fast.line(), line);
        let (Some(fast), Some(plain)) = (fast.sample(), plain.sample()) else {
            // `Debug` is derived for the other kinds, so it leaves nothing out.
            return assert_eq!(format!("{fast:?}"), format!("{plain:?}"));
        };
        let [fast, plain] = [fast, plain].map(|sample| {
            // Without `..`, a new field does not compile until it is compared too.
            let &Sample {
                comm,
                sample_id,
                period,
                event,
                counted: _,
                payload,
                // This has a test of its own, below.
                split_payload: _,
                callchain,
                has_chain,
                has_empty_chain,
                branch,
                symbols,
            } = sample;
            let frame = |raw: RawFrame| (symbols.frame(raw), raw.offset(), raw.has_dso());
            let frames: Vec<_> = callchain.iter().copied().map(frame).collect();
            let branch = branch.map(|(flags, target)| (flags, frame(target)));
            (comm, sample_id, period, event, payload, frames, has_chain, has_empty_chain, branch)
        });
        assert_eq!(fast, plain, "at line {line}");
    }

    #[test]
    fn a_sample_brings_its_own_payload_split_or_none() {
        let text =
            [&testdata::all_texts()[..], b"app 1/1 1.000000: a:b: n=1 s=\"two\nlines\"\n"].concat();
        let mut reader = Reader::new(&text[..]).unwrap();
        reader.workers.split_payloads();
        let mut split_count = 0;
        while let Some(record) = reader.next_record().unwrap() {
            if let Some(sample) = record.sample().filter(|it| !it.split_payload.is_empty()) {
                let (grammar, mut expected) = (PayloadGrammar::of_event(sample.event), Vec::new());
                PayloadSplitter::default().split(grammar, sample.payload, &mut expected);
                assert_eq!(sample.split_payload, expected, "at line {}", record.line());
                split_count += 1;
            }
        }
        assert!(split_count > 100);
    }

    /// In blocks of one line and without room for a cache, no shortcut can apply.
    #[test]
    fn the_shortcuts_change_no_record_of_the_test_data() {
        let text = testdata::all_texts();
        let blocks = Blocks::new(LineByLine(&text), Duration::ZERO).unwrap();
        let mut plain = Reader::from_workers(Workers::alone(blocks, 0), 0);
        let mut fast = Reader::new(&text[..]).unwrap();
        while let Some(expected) = plain.next_record().unwrap() {
            assert_same(&fast.next_record().unwrap().unwrap(), &expected);
        }
        assert!(fast.next_record().unwrap().is_none());
        assert_eq!(fast.diagnostics(), plain.diagnostics());
    }
}
