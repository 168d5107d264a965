//! Divides a recording's time into spans, for several perfs to print in turn.
//!
//! `perf script` uses one core, and spends nearly all of its time on call chains. With `--time` it
//! drops a sample before it looks at the chain. So two perfs that each print every second span take
//! about half the time:
//!
//! ```text
//! edges         1.0      2.0      3.0
//! perf 0   0,1.0             2.0,3.0
//! perf 1            1.0,2.0           3.0,
//! ```
//!
//! The edges come from a survey: one more `perf script`, which prints little but each record's time
//! and takes about a fiftieth as long. It shows the order in which perf really prints, which is not
//! always that of time. It also lets every span have about as many samples, however bursty the
//! program was.
//!
//! Each edge is the time of a sample. Both perfs next to it print that sample, which is how
//! [`relay`](super::relay) finds the place to change from one's text to the other's.
//!
//! This relies on perf printing a sample alike whichever others it has printed. One exception is
//! known: if perf 6.1 or 6.12 can load only part of a library's symbols, as with rustc's own, the
//! first frame that it looks up there is `[unknown]`. Each perf has such a first frame.
//!
//! The spans in which the user's `--time` selects nothing go to a further perf, which prints their
//! samples without stacks. That is as quick as the survey. Leaving them out would change results:
//! a stall is a pause that is long beside the thread's other pauses, selected or not.

use std::io::{self, BufRead};

use crate::cli::parse_seconds;
use crate::scan::split_once;
use crate::settings::{Filter, Ranges, TimeBound};

/// perf loads the symbols for a sample even if it prints none. With this it finds no files.
pub const NO_SYMBOLS: &str = "--symfs=/dev/null";

/// The samples in a span. Their text, up to 4 MB with deep stacks, has to fit a perf's share of the
/// relay's buffer, or the perfs wait for each other.
pub const SPAN_SAMPLES: u64 = 500;

/// Each perf loads all symbols for itself, which does not pay for fewer spans than this.
const FEWEST_SPANS_PER_PERF: usize = 4;

/// perf compares each sample with every span that it was given, and Linux limits an argument to
/// 128 KiB. So a very long recording gets longer spans.
const MOST_SPANS: usize = 4000;

/// Which perf prints which samples.
#[derive(Debug)]
pub struct Plan {
    /// For each perf, whether it prints stacks.
    pub prints_stacks: Vec<bool>,
    /// In the order of time. Neighbours belong to different perfs.
    pub spans: Vec<PlannedSpan>,
    /// The samples in the recording, if a survey was made.
    pub sample_count: Option<u64>,
}

/// The first span has no start, and the last no end.
#[derive(Clone, Copy, Debug)]
pub struct PlannedSpan {
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub perf: usize,
}

impl Plan {
    /// One perf prints everything.
    pub fn one_perf() -> Self {
        let spans = vec![PlannedSpan { start: None, end: None, perf: 0 }];
        Self { prints_stacks: vec![true], spans, sample_count: None }
    }

    /// The `--time` option for one of the perfs, unless that prints everything.
    pub fn time_option(&self, perf: usize) -> Option<String> {
        if self.spans.len() == 1 {
            return None;
        }
        let words = self.spans.iter().filter(|span| span.perf == perf).map(|span| {
            let end = span.end.map(timestamp).unwrap_or_default();
            format!("{},{end}", timestamp(span.start.unwrap_or(0)))
        });
        Some(format!("--time={}", words.collect::<Vec<_>>().join(" ")))
    }
}

/// A time as `perf script --ns` prints it.
pub fn timestamp(time: u64) -> String {
    format!("{}.{:09}", time / 1_000_000_000, time % 1_000_000_000)
}

/// Reads the times of all records, and makes a [`Plan`].
pub struct Survey<'a> {
    most_perfs: usize,
    span_samples: u64,
    /// Never empty. The last one is still growing.
    spans: Vec<SurveyedSpan>,
    /// The time of the first record, and the highest time of any so far.
    first_time: u64,
    latest_time: u64,
    /// The user's `--time`, if the samples outside it need no stacks.
    time_filter: Option<&'a Filter>,
    /// What it selects on perf's clock, which is known from the first record on.
    selected_times: Ranges,
}

#[derive(Clone, Copy, Default)]
struct SurveyedSpan {
    start: Option<u64>,
    samples: u64,
    needs_stacks: bool,
}

impl SurveyedSpan {
    fn joined(self, next: Self) -> Self {
        Self {
            start: self.start,
            samples: self.samples + next.samples,
            needs_stacks: self.needs_stacks || next.needs_stacks,
        }
    }
}

impl<'a> Survey<'a> {
    /// The options for the `perf script` whose text [`Self::read`] takes. This `--time` selects
    /// everything. It is there because a perf before 5.3, which takes only one span, fails on it.
    pub const SCRIPT_OPTIONS: [&'static str; 3] =
        ["--fields=tid,time", NO_SYMBOLS, "--time=0,1 1.000000001,"];

    pub fn new(most_perfs: usize, span_samples: u64, time_filter: Option<&'a Filter>) -> Self {
        Self {
            most_perfs,
            span_samples,
            spans: vec![SurveyedSpan::default()],
            first_time: 0,
            latest_time: 0,
            time_filter,
            selected_times: Ranges::default(),
        }
    }

    /// Gives `None` if the recording cannot be divided.
    pub fn read(mut self, mut text: impl BufRead) -> io::Result<Option<Plan>> {
        let mut bytes = Vec::new();
        while text.read_until(b'\n', &mut bytes)? > 0 {
            match SurveyLine::parse(&bytes) {
                // `--time` lets a sample without a time pass, so every perf would print it.
                Some(SurveyLine { time: 0, is_sample: true }) => return Ok(None),
                Some(line) if line.time > 0 => self.add(line),
                _ => {}
            }
            bytes.clear();
        }
        Ok(self.plan())
    }

    fn add(&mut self, SurveyLine { time, is_sample }: SurveyLine) {
        if let Some(filter) = self.time_filter {
            if self.latest_time == 0 {
                self.first_time = time;
                self.selected_times = filter.time_ranges(|bound| match bound {
                    TimeBound::Printed(printed) => printed,
                    TimeBound::Relative(offset) => time.saturating_add(offset),
                });
            } else if time < self.first_time && filter.has_relative_times() {
                // `+1` counts from the earliest record, which was not the first after all.
                self.spans.iter_mut().for_each(|span| span.needs_stacks = true);
                (self.time_filter, self.selected_times) = (None, Ranges::default());
            }
        }
        if is_sample {
            self.add_sample(time);
        }
        self.latest_time = self.latest_time.max(time);
    }

    fn add_sample(&mut self, time: u64) {
        let needs_stacks = self.selected_times.admit(Some(time));
        let mut span = SurveyedSpan { start: Some(time), samples: 1, needs_stacks };
        // The relay looks for the first record with an edge's time, and that must be this one.
        let starts_span = time > self.latest_time
            && self.spans.last().is_some_and(|last| last.samples >= self.span_samples);
        if !starts_span {
            // A late sample's time can lie in an earlier span, whose perf has had its turn by now.
            // So all spans from that one on become one.
            while let Some(last) = self.spans.pop() {
                span = last.joined(span);
                if span.start <= Some(time) {
                    break;
                }
            }
        }
        self.spans.push(span);

        if self.spans.len() >= MOST_SPANS {
            let join = |pair: &[SurveyedSpan]| pair.iter().copied().reduce(SurveyedSpan::joined);
            self.spans = self.spans.chunks(2).filter_map(join).collect();
            self.span_samples *= 2;
        }
    }

    fn plan(self) -> Option<Plan> {
        let sample_count = self.spans.iter().map(|span| span.samples).sum();
        if sample_count == 0 {
            return None;
        }
        let with_stacks = self.spans.iter().filter(|span| span.needs_stacks).count();
        let perfs_with_stacks =
            (with_stacks / FEWEST_SPANS_PER_PERF).clamp(with_stacks.min(1), self.most_perfs);
        let mut prints_stacks = vec![true; perfs_with_stacks];
        if with_stacks < self.spans.len() {
            prints_stacks.push(false);
        }

        let (mut spans, mut turn) = (Vec::<PlannedSpan>::new(), 0);
        for &SurveyedSpan { start, needs_stacks, .. } in &self.spans {
            let perf = if needs_stacks { turn % perfs_with_stacks } else { perfs_with_stacks };
            turn += usize::from(needs_stacks);
            match spans.last_mut() {
                Some(last) if last.perf == perf => continue,
                Some(last) => last.end = start,
                None => {}
            }
            spans.push(PlannedSpan { start, end: None, perf });
        }
        Some(Plan { prints_stacks, spans, sample_count: Some(sample_count) })
    }
}

/// One record, as the survey's perf prints it:
///
/// ```text
///  3424  1408.742958330:
///  3424  1509.554832154: PERF_RECORD_EXIT(3424:3424):(3423:3423)
/// ```
#[derive(Clone, Copy)]
struct SurveyLine {
    time: u64,
    is_sample: bool,
}

impl SurveyLine {
    /// A thread's name can have a newline, and then the rest of it is a line too. With at most 14
    /// bytes, it is too short to pass for a tid and a time with nanoseconds.
    fn parse(line: &[u8]) -> Option<Self> {
        let (head, rest) = split_once(line, b": ")?;
        let (_tid, time) = str::from_utf8(head).ok()?.trim_ascii().rsplit_once(' ')?;
        if time.split_once('.')?.1.len() != 9 {
            return None;
        }
        Some(Self { time: parse_seconds(time)?, is_sample: !rest.starts_with(b"PERF_RECORD_") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::TimeSpan;

    const SECOND: u64 = 1_000_000_000;

    fn samples(seconds: impl IntoIterator<Item = u64>) -> String {
        seconds.into_iter().map(|time| format!("  7 {time:5}.000000000: \n")).collect()
    }

    fn plan(survey: Survey<'_>, text: &str) -> Option<Plan> {
        survey.read(text.as_bytes()).unwrap()
    }

    fn edges(text: &str) -> Vec<u64> {
        let plan = plan(Survey::new(2, 2, None), text).unwrap();
        plan.spans.iter().filter_map(|span| Some(span.start? / SECOND)).collect()
    }

    fn option(plan: &Plan, perf: usize) -> String {
        plan.time_option(perf).unwrap().replace(".000000000", "")
    }

    #[test]
    fn the_perfs_take_turns_and_share_each_edge() {
        let plan = plan(Survey::new(2, 2, None), &samples(1..=16)).unwrap();
        assert_eq!(option(&plan, 0), "--time=0,3 5,7 9,11 13,15");
        assert_eq!(option(&plan, 1), "--time=3,5 7,9 11,13 15,");
    }

    #[test]
    fn no_edge_lies_between_a_late_sample_and_its_time() {
        let text = samples((1..=8).chain([4]).chain(9..=22));
        assert_eq!(edges(&text), [3, 9, 11, 13, 15, 17, 19, 21]);
    }

    #[test]
    fn an_edge_is_the_first_record_with_its_time() {
        let exit = "  7     6.000000000: PERF_RECORD_EXIT(7:7):(1:1)\n";
        let text = samples([1, 2, 2, 3, 4]) + exit + &samples(6..=20);
        assert_eq!(edges(&text), [3, 7, 9, 11, 13, 15, 17, 19]);
    }

    #[test]
    fn few_samples_or_one_without_a_time_get_one_perf() {
        let few = plan(Survey::new(4, 2, None), &samples(1..=14)).unwrap();
        assert_eq!((few.prints_stacks.len(), few.time_option(0)), (1, None));
        assert!(plan(Survey::new(4, 2, None), &samples((1..99).chain([0]))).is_none());
    }

    #[test]
    fn a_long_recording_gets_longer_spans() {
        let plan = plan(Survey::new(2, 1, None), &samples(1..50_000)).unwrap();
        assert!(plan.spans.len() < MOST_SPANS);
        let lengths = plan.spans.iter().filter_map(|span| Some(span.end? - span.start?));
        assert_eq!(lengths.max(), Some(16 * SECOND));
    }

    #[test]
    fn spans_outside_the_time_filter_are_printed_without_stacks() {
        let bound = |seconds| Some(TimeBound::Relative(seconds * SECOND));
        let times = vec![TimeSpan { start: bound(4), end: bound(6) }];
        let filter = Filter { times, ..Filter::default() };
        let plan = plan(Survey::new(2, 3, Some(&filter)), &samples(10..=30)).unwrap();
        assert_eq!(plan.prints_stacks, [true, false]);
        assert_eq!([option(&plan, 0), option(&plan, 1)], ["--time=13,19", "--time=0,13 19,"]);

        let unsorted = samples((10..=30).chain([9]));
        let plan = Survey::new(2, 3, Some(&filter)).read(unsorted.as_bytes()).unwrap().unwrap();
        assert_eq!(plan.prints_stacks, [true]);
    }
}
