//! Joins the texts of several perfs into the text that one perf would have printed.
//!
//! Each perf prints the header and all side-band records, but only the samples of its own
//! [spans](super::spans). Within one of its spans, its text is therefore complete. The perfs on both
//! sides of an edge print the sample at the edge, so we change from one to the other at that
//! sample's timestamp, in the middle of the line. Everything else that a perf prints is dropped.
//!
//! A thread for each perf does the cutting, and lets that perf work ahead until its turn comes. One
//! perf alone is read in the same way, since it would otherwise stand still whenever we load debug
//! information.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use memchr::memmem::Finder;

use super::spans::{PlannedSpan, timestamp};

const CHUNK_SIZE: usize = 64 << 10;

/// The text that may wait, shared equally among the perfs. With four of them, each can work about
/// one span of deep stacks ahead.
const BUFFER_SIZE: usize = 16 << 20;

enum Message {
    Text(Vec<u8>),
    EndOfSpan,
    Failed(io::Error),
}

/// Where the joined text ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextEnd {
    /// The perf whose turn it was.
    pub perf: usize,
    /// Whether that perf had reached the last span. If not, the rest of the recording is missing.
    pub is_last_span: bool,
}

/// The joined text.
pub struct Relay {
    perfs: Vec<Receiver<Message>>,
    /// The span that is being read, and those after it.
    spans: VecDeque<PlannedSpan>,
    /// Whether any text of that span has come.
    has_span_begun: bool,
    chunk: Cursor<Vec<u8>>,
    /// Set once the text has been read to its end.
    pub end: Arc<OnceLock<TextEnd>>,
}

impl Relay {
    /// `texts` has the output of each perf.
    pub fn start(
        texts: Vec<impl Read + Send + 'static>,
        spans: &[PlannedSpan],
    ) -> io::Result<Self> {
        let capacity = BUFFER_SIZE / texts.len() / CHUNK_SIZE;
        let mut perfs = Vec::new();
        for (perf, text) in texts.into_iter().enumerate() {
            let (sender, receiver) = sync_channel(capacity);
            let own_spans: Vec<_> =
                spans.iter().copied().filter(|span| span.perf == perf).collect();
            let mut cutter = Cutter { text, unsent: Vec::new(), sender };
            thread::Builder::new().name("perf stdout".into()).spawn(move || {
                if let Err(error) = cutter.send_spans(&own_spans) {
                    _ = cutter.sender.send(Message::Failed(error));
                }
            })?;
            perfs.push(receiver);
        }
        Ok(Self {
            perfs,
            spans: spans.iter().copied().collect(),
            has_span_begun: false,
            chunk: Cursor::default(),
            end: Arc::default(),
        })
    }
}

impl Read for Relay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let PlannedSpan { perf, start, end } = self.spans[0];
            match self.perfs[perf].recv() {
                Ok(Message::Text(text)) => {
                    self.chunk = Cursor::new(text);
                    self.has_span_begun = true;
                }
                Ok(Message::EndOfSpan) => {
                    self.spans.pop_front();
                    self.has_span_begun = false;
                }
                Ok(Message::Failed(error)) => return Err(error),
                Err(_) => {
                    let is_last_span = end.is_none() && (start.is_none() || self.has_span_begun);
                    _ = self.end.set(TextEnd { perf, is_last_span });
                    return Ok(0);
                }
            }
        }
        self.chunk.read(buffer)
    }
}

/// Cuts one perf's spans out of its text.
struct Cutter<R> {
    text: R,
    /// What has been read, and neither sent nor dropped.
    unsent: Vec<u8>,
    sender: SyncSender<Message>,
}

/// What becomes of the text before an edge.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    Sent,
    Dropped,
}

impl<R: Read> Cutter<R> {
    fn send_spans(&mut self, spans: &[PlannedSpan]) -> io::Result<()> {
        for span in spans {
            if span.start.is_some() && !self.advance_to(span.start, Passed::Dropped)? {
                return Ok(());
            }
            if !self.advance_to(span.end, Passed::Sent)? {
                return Ok(());
            }
            self.send(Message::EndOfSpan)?;
        }
        // perf still prints side-band records, and could not end if nobody took them.
        self.advance_to(None, Passed::Dropped).map(drop)
    }

    /// Goes through the text up to the timestamp of `edge`, or without one to its end. Gives whether
    /// the timestamp was found.
    fn advance_to(&mut self, edge: Option<u64>, passed: Passed) -> io::Result<bool> {
        let mark = edge.map(|time| format!("{}: ", timestamp(time)));
        let finder = mark.as_ref().map(Finder::new);
        loop {
            if let Some(at) = finder.as_ref().and_then(|finder| finder.find(&self.unsent)) {
                self.pass(at, passed)?;
                return Ok(true);
            }
            // The timestamp may start in this chunk and end in the next.
            let held_back = mark.as_ref().map_or(0, String::len);
            self.pass(self.unsent.len().saturating_sub(held_back), passed)?;

            if self.fill_chunk()? == 0 {
                self.pass(self.unsent.len(), passed)?;
                return Ok(false);
            }
        }
    }

    /// Reads until `unsent` is a whole chunk, and gives how much that added. `read_to_end` would
    /// take four small reads for it.
    fn fill_chunk(&mut self) -> io::Result<usize> {
        let start = self.unsent.len();
        let mut end = start;
        self.unsent.resize(CHUNK_SIZE, 0);
        while end < CHUNK_SIZE {
            match self.text.read(&mut self.unsent[end..]) {
                Ok(0) => break,
                Ok(count) => end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.unsent.truncate(end);
        Ok(end - start)
    }

    fn pass(&mut self, length: usize, passed: Passed) -> io::Result<()> {
        let rest = self.unsent.split_off(length);
        let text = mem::replace(&mut self.unsent, rest);
        if passed == Passed::Sent && !text.is_empty() {
            self.send(Message::Text(text))?;
        }
        Ok(())
    }

    fn send(&self, message: Message) -> io::Result<()> {
        self.sender.send(message).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a perf prints of 3,000 samples, if it is given the times that `is_given` accepts.
    fn printed(is_given: impl Fn(u64) -> bool) -> Vec<u8> {
        let mut text = String::from("# header\n");
        for time in 1..=3000 {
            if time % 7 == 0 {
                text += &format!("app 1/1 {}: PERF_RECORD_SWITCH IN\n", timestamp(time * 10 - 1));
            }
            if is_given(time * 10) {
                let frames = "\t1010 main+0x10 (/app)\n".repeat(time as usize % 31);
                text += &format!("app 1/1 {}: cycles:\n{frames}\n", timestamp(time * 10));
            }
        }
        text.into()
    }

    fn texts(perfs: usize, edges: &[u64]) -> Vec<Vec<u8>> {
        let text_of = |perf| {
            printed(|time| {
                let first_span = edges.partition_point(|&edge| edge < time);
                let last_span = edges.partition_point(|&edge| edge <= time);
                first_span % perfs == perf || last_span % perfs == perf
            })
        };
        (0..perfs).map(text_of).collect()
    }

    fn joined(texts: Vec<Vec<u8>>, edges: &[u64]) -> (Vec<u8>, TextEnd) {
        let span = |index: usize| PlannedSpan {
            start: edges[..index].last().copied(),
            end: edges.get(index).copied(),
            perf: index % texts.len(),
        };
        let spans: Vec<_> = (0..=edges.len()).map(span).collect();
        let mut relay = Relay::start(texts.into_iter().map(Cursor::new).collect(), &spans).unwrap();
        let mut text = Vec::new();
        relay.read_to_end(&mut text).unwrap();
        (text, *relay.end.get().unwrap())
    }

    #[test]
    fn the_joined_text_is_that_of_one_perf() {
        for (perfs, step) in [(2, 1), (2, 700), (3, 5), (8, 2)] {
            let edges: Vec<_> = (20..=30_000).step_by(step * 10).collect();
            let (text, end) = joined(texts(perfs, &edges), &edges);
            assert!(text == printed(|_| true) && end.is_last_span, "{perfs} perfs");
        }
    }

    #[test]
    fn a_timestamp_is_found_across_two_chunks() {
        for padding in CHUNK_SIZE - 20..=CHUNK_SIZE {
            let text = format!("{}0.000000005: end", " ".repeat(padding));
            let texts = vec![text.replace("end", "dropped").into(), text.clone().into()];
            assert!(joined(texts, &[5]).0 == text.as_bytes());
        }
    }

    #[test]
    fn the_text_ends_where_a_perf_broke_off() {
        let edges = [10_000, 20_000, 25_000];
        let mut texts = texts(2, &edges);
        texts[1].truncate(50_000);
        let (text, end) = joined(texts, &edges);
        assert!(printed(|_| true).starts_with(&text));
        assert_eq!(end, TextEnd { perf: 1, is_last_span: false });
    }

    #[test]
    fn a_perf_that_ends_before_the_last_span_leaves_the_text_unfinished() {
        let mut texts = texts(2, &[20_000]);
        texts[1].truncate(100);
        assert_eq!(joined(texts, &[20_000]).1, TextEnd { perf: 1, is_last_span: false });
    }
}
