//! The pull reader: fetches lexed blocks and feeds their lines to the assembler.

use std::io::Read;
use std::time::Duration;

use super::assembler::{Assembler, STACK_LIMIT};
use super::entry::{Role, Text};
use super::grammar::aside::{Aside, tear};
use super::grammar::head::{HeadKind, head};
use super::grammar::location::is_exact_frame;
use super::heads::{Heads, Located};
use super::lexer::{Batch, LineKind, Locations, Span, Token, content, token};
use super::line_cache::Seen;
use super::problems::Problems;
use super::workers::Workers;
use crate::Error;
use crate::input::{Blocks, Ending, NOISE_LIMIT};
use crate::record::{FrameLineKind, Location, RawFrame, Record, SymbolTable};

/// How long a block may wait to fill up. perf writes a few KiB at a time, and passing each write
/// on by itself would cost more than parsing it.
const PATIENCE: Duration = Duration::from_millis(100);

/// Bytes of frame lines that all lexers together remember: enough for a large program's.
pub const LARGE_CACHE: usize = 24 << 20;

/// For when memory is to stay flat from early on: enough for the hot ones.
pub const SMALL_CACHE: usize = 2 << 20;

/// Reads `perf script` text and lends one record at a time, without allocating for each.
///
/// The text may be gzipped or UTF-16. Lines that cannot be read are skipped, and described by
/// [`Reader::warnings`].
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
    lines_before_batch: u64,
    /// For each lexer, the sites behind its numbers.
    sites: Vec<Vec<RawFrame>>,
    /// Past this size, names that no lexer remembers are dropped.
    names_limit: usize,
    assembler: Assembler,
    /// The start of a line that one of perf's messages broke off.
    torn: Vec<u8>,
    has_last_line: bool,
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
        let blocks = Blocks::new(input, PATIENCE)?;
        Ok(Self::from_workers(Workers::start(blocks, jobs, cache_size), cache_size))
    }

    fn from_workers(workers: Workers<R>, cache_size: usize) -> Self {
        Self {
            sites: vec![Vec::new(); workers.count()],
            workers,
            batch: Batch::default(),
            cursor: 0,
            lines_before_batch: 0,
            names_limit: cache_size / 2,
            assembler: Assembler::default(),
            torn: Vec::new(),
            has_last_line: false,
            is_finished: false,
        }
    }

    /// The next record, or `None` at the end of the input.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        let has_record = self.assemble()?;
        let Assembler { done, names, .. } = &self.assembler;
        Ok(has_record.then(|| done.record(self.batch.block.text(), names)).flatten())
    }

    /// Interrupt until a record is done, or the input has ended.
    fn assemble(&mut self) -> Result<bool, Error> {
        loop {
            self.assembler.done.role = Role::Vacant;
            if self.is_finished {
                return Ok(false);
            }
            self.step()?;
            if self.assembler.done.is_record(self.batch.block.text()) {
                return Ok(true);
            }
        }
    }

    /// What was wrong with the text so far: one message for each kind of fault.
    pub fn warnings(&self) -> Vec<String> {
        let problems = self.problems();
        problems.warnings().into_iter().chain(problems.gave_up()).collect()
    }

    pub(crate) fn problems(&self) -> &Problems {
        &self.assembler.problems
    }

    /// The number of the line under the cursor.
    fn line_number(&self) -> u64 {
        self.lines_before_batch + self.cursor as u64 + 1
    }

    /// Does a piece of work that ends at most one record.
    fn step(&mut self) -> Result<(), Error> {
        if self.assembler.noise >= NOISE_LIMIT {
            self.assembler.problems.stopped_at = Some(self.line_number() - 1);
            self.finish();
        } else if self.cursor < self.batch.lines.len() {
            self.take_line();
        } else if self.batch.block.ending.is_none() {
            self.next_batch()?;
        } else if !self.torn.is_empty() {
            self.take_torn_line(b"");
        } else if !std::mem::replace(&mut self.has_last_line, true) {
            self.take_unterminated_line();
        } else {
            self.finish();
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.assembler.finish();
        self.is_finished = true;
    }

    fn next_batch(&mut self) -> Result<(), Error> {
        self.assembler.open.hold(self.batch.block.text());
        self.lines_before_batch += self.batch.lines.len() as u64;
        self.cursor = 0;
        self.batch.lines.clear();
        let read = self.workers.next(&mut self.batch);
        self.is_finished = read.is_err();
        read.map_err(Error::Read)?;

        let Assembler { names, open, problems, noise, .. } = &mut self.assembler;
        let (block, sites) = (&self.batch.block, &mut self.sites[self.batch.lexer]);
        if self.batch.starts_afresh {
            sites.clear();
        }
        let new_locations = self.batch.new_locations.iter();
        sites.extend(new_locations.map(|new| names.raw_frame(new.get(block.text()), new.shape)));
        if names.size() > self.names_limit {
            names.retain(self.sites.iter_mut().flatten().chain(open.sites_mut()));
            self.names_limit = self.names_limit.max(names.size() * 2);
        }
        if block.clipped > 0 {
            problems.long_lines.add(1, self.lines_before_batch + 1);
            // Past the limit, the line's end was not waited for.
            *noise += block.clipped.min(NOISE_LIMIT);
        }
        Ok(())
    }

    fn take_line(&mut self) {
        let Batch { block, lines, heads, lexer, .. } = &self.batch;
        let (block, sites) = (block.text(), &self.sites[*lexer]);
        let site = |seen: Seen| sites[seen.index()];

        let bytes = self.batch.line(self.cursor);
        let token = match lines[self.cursor].kind {
            LineKind::Aside(Aside::Blank) if !self.torn.is_empty() => return self.cursor += 1,
            LineKind::Aside(aside @ Aside::Message) => Token::Aside(aside),
            _ if !self.torn.is_empty() => return self.mend_torn_line(Span::of(bytes, block)),
            LineKind::Aside(Aside::Torn) => {
                self.torn.extend_from_slice(&bytes[..tear(bytes).unwrap_or(0)]);
                return self.cursor += 1;
            }
            LineKind::Aside(aside) => Token::Aside(aside),
            LineKind::Frame(seen) => Token::Frame(site(seen)),
            LineKind::Head(index) => Token::Head(heads[index as usize].map(site)),
        };
        let text = Text { bytes, in_block: Some(Span::of(bytes, block)) };
        self.assembler.line(self.line_number(), token, text, block);
        self.cursor += 1;

        if self.assembler.expects_frames() && self.torn.is_empty() {
            let frames = &mut self.assembler.open.frames;
            let before = frames.len();
            for line in lines[self.cursor..].iter().take(STACK_LIMIT - before) {
                match line.kind {
                    LineKind::Frame(seen) if site(seen).shape != FrameLineKind::MaybeText => {
                        frames.push(site(seen))
                    }
                    _ => break,
                }
            }
            self.cursor += frames.len() - before;
            if frames.len() > before {
                self.assembler.noise = 0;
            }
        }
    }

    /// Joins a torn line with `rest`, the first line after perf's message.
    fn mend_torn_line(&mut self, rest: Span) {
        let rest = rest.get(self.batch.block.text()).to_vec();
        let kind = self.batch.lines[self.cursor].kind;
        let is_timed = |line| head(line).is_some_and(|head| head.sample_id.time.is_some());
        // If the message came just before the newline, nothing was left over.
        let is_new_line = match kind {
            LineKind::Head(_) => {
                is_exact_frame(&self.torn) || (is_timed(&self.torn) && is_timed(&rest))
            }
            _ => is_exact_frame(&rest) || matches!(kind, LineKind::Aside(Aside::Torn)),
        };
        self.take_torn_line(if is_new_line { b"" } else { &rest });
        self.cursor += usize::from(!is_new_line);
    }

    fn take_torn_line(&mut self, rest: &[u8]) {
        let line = [&std::mem::take(&mut self.torn), rest].concat();
        let token = token(&line, &mut Heads::default(), &mut self.assembler.names);
        let text = Text { bytes: &line, in_block: None };
        self.assembler.line(self.line_number(), token, text, self.batch.block.text());
    }

    /// A last line without a newline counts if it has the parts that the lines before it had.
    fn take_unterminated_line(&mut self) {
        let number = self.line_number();
        let block = self.batch.block.text();
        let line = content(&block[self.batch.lines.last().map_or(0, |line| line.end as usize)..]);
        let token = token(line, &mut Heads::default(), &mut self.assembler.names);
        let Assembler { open, has_event_names, has_dsos, .. } = &self.assembler;
        let had_dso = *has_dsos || open.has_dso();
        let lacks_dso = |site: &RawFrame| had_dso && !site.has_dso && !site.inlined;
        let is_cut = match &token {
            Token::Frame(site) => lacks_dso(site),
            Token::Head(Located { head, location, .. }) => {
                let lacks_event = *has_event_names && head.event.is_empty();
                head.kind == HeadKind::Sample
                    && (lacks_event || location.as_ref().is_some_and(lacks_dso))
            }
            Token::Aside(_) => {
                is_exact_frame(line) || (line.starts_with(b"\t") && line.trim_ascii().is_empty())
            }
        };
        if is_cut || self.batch.block.ending == Some(Ending::CutShort) {
            self.assembler.problems.cut_at = Some(number);
        }
        if !is_cut && !line.is_empty() {
            self.assembler.line(number, token, Text { bytes: line, in_block: None }, block);
        }
    }
}

/// For the few lines that no lexer has seen whole.
impl Locations for SymbolTable {
    type Handle = RawFrame;

    fn handle<'a>(
        &mut self,
        _: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
    ) -> Option<RawFrame> {
        parse().map(|(location, shape)| self.raw_frame(location, shape))
    }
}
