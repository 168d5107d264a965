//! How far the reading of one input has come, and the line that says so.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::measure::Unit;
use crate::text::grouped;

/// How long an input is, in the best measure that is known before it is read.
#[derive(Clone, Debug)]
pub enum Length {
    Bytes(u64),
    /// The times of its first and its last sample.
    Times(Range<u64>),
}

/// The threads that read count here, and the one that draws the line looks.
pub struct Progress {
    began: Instant,
    length: OnceLock<Length>,
    bytes: AtomicU64,
    samples: AtomicU64,
    sample_time: AtomicU64,
    /// The first time that a share above 0 was shown. perf takes a while to start, so the time left
    /// is estimated from the pace since then.
    first_shown: OnceLock<Checkpoint>,
}

#[derive(Clone, Copy)]
struct Checkpoint {
    elapsed: Duration,
    share: f64,
}

impl Progress {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            length: OnceLock::new(),
            bytes: AtomicU64::new(0),
            samples: AtomicU64::new(0),
            sample_time: AtomicU64::new(0),
            first_shown: OnceLock::new(),
        })
    }

    pub fn set_length(&self, length: Length) {
        _ = self.length.set(length);
    }

    /// Counts the bytes that are read from `input`.
    pub fn count_bytes(
        self: &Arc<Self>,
        input: impl Read + Send + 'static,
    ) -> Box<dyn Read + Send> {
        Box::new(CountingReader { input, progress: Arc::clone(self) })
    }

    /// `count` samples have been read, and the last one has this time.
    pub fn set_samples(&self, count: u64, time: u64) {
        self.samples.store(count, Relaxed);
        self.sample_time.store(time, Relaxed);
    }

    /// `96,012 samples, 410.2 MiB, 43%, 12 s left`, or with the speed if the length is unknown.
    pub fn line(&self) -> String {
        self.line_after(self.began.elapsed())
    }

    fn line_after(&self, elapsed: Duration) -> String {
        let bytes = self.bytes.load(Relaxed);
        let done = format!(
            "{} samples, {}",
            grouped(self.samples.load(Relaxed)),
            Unit::Bytes.format(bytes)
        );
        let Some(share) = self.share() else {
            return format!(
                "{done}, {}/s",
                Unit::Bytes.format((bytes as f64 / elapsed.as_secs_f64()) as u64)
            );
        };
        let percent = (share * 100.0) as u32;
        match self.seconds_left(Checkpoint { elapsed, share }) {
            None => format!("{done}, {percent}%"),
            Some(seconds @ ..120) => format!("{done}, {percent}%, {seconds} s left"),
            Some(seconds) => format!("{done}, {percent}%, {} min left", (seconds + 30) / 60),
        }
    }

    /// From 0 to 1.
    fn share(&self) -> Option<f64> {
        let (done, whole) = match self.length.get()? {
            Length::Bytes(bytes) => (self.bytes.load(Relaxed), *bytes),
            Length::Times(Range { start, end }) => {
                (self.sample_time.load(Relaxed).saturating_sub(*start), end.saturating_sub(*start))
            }
        };
        Some((done as f64 / whole.max(1) as f64).min(1.0))
    }

    fn seconds_left(&self, now: Checkpoint) -> Option<u64> {
        if now.share == 0.0 || now.share == 1.0 {
            return None;
        }
        let first = self.first_shown.get_or_init(|| now);
        if now.share <= first.share {
            return None;
        }
        let pace = (now.share - first.share) / (now.elapsed - first.elapsed).as_secs_f64();
        Some(((1.0 - now.share) / pace).ceil() as u64)
    }
}

struct CountingReader<R> {
    input: R,
    progress: Arc<Progress>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.progress.bytes.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_pace_after_a_slow_start() {
        let progress = Progress::new();
        progress.set_length(Length::Times(500..8500));
        let line = |samples, seconds| {
            progress.set_samples(samples, 500 + samples);
            progress.line_after(Duration::from_secs(seconds))
        };
        assert_eq!(line(0, 1), "0 samples, 0 B, 0%");
        assert_eq!(line(1000, 30), "1,000 samples, 0 B, 12%");
        assert_eq!(line(2000, 32), "2,000 samples, 0 B, 25%, 12 s left");
        assert_eq!(line(3000, 150), "3,000 samples, 0 B, 37%, 5 min left");
    }
}
