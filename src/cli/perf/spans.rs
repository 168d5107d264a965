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

use std::io::{self, BufRead};
use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::scan::{parse_seconds, split_once};
use crate::settings::{Filter, Ranges, TimeBound};

/// The samples in a span. Their text, a few megabytes with deep stacks, has to fit the relay's
/// buffer, or the perfs wait for each other.
pub const SPAN_SAMPLES: u64 = 1000;

/// Each perf loads all symbols for itself, which does not pay for fewer spans than this.
const FEWEST_SPANS_PER_PERF: usize = 4;

/// perf compares each sample with every span that it was given, and Linux limits an argument to
/// 128 KiB. So a longer recording gets longer spans, and `--time` is not passed on if that would
/// take more than two extra spans for each of this many threads.
const MOST_SPANS_PER_PERF: usize = 1000;
const MOST_THREADS: usize = 500;

/// Which perf prints which samples.
#[derive(Debug)]
pub struct Plan {
    pub perfs: usize,
    /// The times at which a span ends and the next starts. Span `i` goes to perf `i % perfs`.
    pub edges: Vec<u64>,
    /// The times of the samples that are to be printed at all: sorted, and without overlaps.
    wanted: Vec<RangeInclusive<u64>>,
    /// About how many samples that is, if a survey was made.
    pub sample_count: Option<u64>,
}

const ALL_TIMES: RangeInclusive<u64> = 0..=u64::MAX;

impl Plan {
    /// One perf prints everything.
    pub fn one_perf() -> Self {
        Self { perfs: 1, edges: Vec::new(), wanted: vec![ALL_TIMES], sample_count: None }
    }

    /// The `--time` option for one of the perfs, unless that prints everything.
    pub fn time_option(&self, perf: usize) -> Option<String> {
        let starts = [0].into_iter().chain(self.edges.iter().copied());
        let ends = self.edges.iter().copied().chain([u64::MAX]);
        let mut words = Vec::new();
        for (span_start, span_end) in starts.zip(ends).skip(perf).step_by(self.perfs) {
            for wanted in &self.wanted {
                match (span_start.max(*wanted.start()), span_end.min(*wanted.end())) {
                    (0, u64::MAX) => return None,
                    (start, u64::MAX) => words.push(format!("{},", timestamp(start))),
                    (start, end) if start <= end => {
                        words.push(format!("{},{}", timestamp(start), timestamp(end)));
                    }
                    _ => {}
                }
            }
        }
        Some(format!("--time={}", words.join(" ")))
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
    edges: Vec<Edge>,
    /// The highest time of any record so far.
    latest_time: u64,
    /// The samples so far that `--time` selects.
    selected_count: u64,
    /// The user's `--time`, if perf may leave out other samples.
    time_filter: Option<&'a Filter>,
    /// Its spans on perf's clock, which are known from the first record on. None selects all.
    selected_times: Ranges,
    /// For each thread and event, the times of the first and the last sample.
    lifetimes: HashMap<Vec<u8>, RangeInclusive<u64>>,
}

struct Edge {
    time: u64,
    samples_before: u64,
}

impl<'a> Survey<'a> {
    pub fn new(most_perfs: usize, span_samples: u64, time_filter: Option<&'a Filter>) -> Self {
        Self {
            most_perfs,
            span_samples,
            edges: Vec::new(),
            latest_time: 0,
            selected_count: 0,
            time_filter,
            selected_times: Ranges::default(),
            lifetimes: HashMap::default(),
        }
    }

    /// The options for the `perf script` whose text [`Self::read`] takes.
    pub fn script_options(has_cpus: bool) -> [&'static str; 3] {
        [
            if has_cpus { "--fields=tid,cpu,time,event" } else { "--fields=tid,time,event" },
            // perf would load the symbols although it prints none. Here it finds no files.
            "--symfs=/dev/null",
            // This selects everything. A perf before 5.3 takes only one span, and fails here.
            "--time=0,1 1.000000001,",
        ]
    }

    /// Gives `None` if the recording cannot or need not be divided.
    pub fn read(mut self, mut text: impl BufRead) -> io::Result<Option<Plan>> {
        let mut bytes = Vec::new();
        while text.read_until(b'\n', &mut bytes)? > 0 {
            match SurveyLine::parse(&bytes) {
                // `--time` lets a sample without a time pass, so every perf would print it.
                Some(line) if line.time == 0 && line.is_sample() => return Ok(None),
                Some(line) if line.time > 0 => self.add(&line),
                _ => {}
            }
            bytes.clear();
        }
        Ok(self.plan())
    }

    fn add(&mut self, line: &SurveyLine<'_>) {
        if let Some(filter) = self.time_filter
            && self.latest_time == 0
        {
            self.selected_times = filter.time_ranges(|bound| match bound {
                TimeBound::Printed(time) => time,
                TimeBound::Relative(time) => line.time.saturating_add(time),
            });
        }
        if line.is_sample() {
            // A late sample belongs to an earlier span, whose perf's text would be over by now.
            // So the spans from its own up to the present one become one.
            while self.edges.last().is_some_and(|edge| edge.time > line.time) {
                self.edges.pop();
            }
            if self.selected_times.admit(Some(line.time)) {
                self.add_selected_sample(line.time);
            }
            if self.time_filter.is_some() && self.lifetimes.len() <= MOST_THREADS {
                let lifetime =
                    self.lifetimes.entry(line.thread_and_event()).or_insert(line.time..=line.time);
                *lifetime = line.time.min(*lifetime.start())..=line.time.max(*lifetime.end());
            }
        }
        self.latest_time = self.latest_time.max(line.time);
    }

    fn add_selected_sample(&mut self, time: u64) {
        let span_start = self.edges.last().map_or(0, |edge| edge.samples_before);
        // The relay looks for the first record with an edge's time, and that must be this one.
        if self.selected_count - span_start >= self.span_samples && time > self.latest_time {
            self.edges.push(Edge { time, samples_before: self.selected_count });
        }
        self.selected_count += 1;
        if self.edges.len() >= MOST_SPANS_PER_PERF * self.most_perfs {
            self.edges = self.edges.drain(..).skip(1).step_by(2).collect();
            self.span_samples *= 2;
        }
    }

    fn plan(self) -> Option<Plan> {
        // The error for an empty selection says what the whole recording has.
        if self.selected_count == 0 {
            return None;
        }
        let perfs = ((self.edges.len() + 1) / FEWEST_SPANS_PER_PERF).clamp(1, self.most_perfs);
        let mut edges = Vec::new();
        if perfs > 1 {
            edges.extend(self.edges.iter().map(|edge| edge.time));
        }
        Some(Plan { perfs, edges, wanted: self.wanted(), sample_count: Some(self.selected_count) })
    }

    /// The selected times, and the first and the last sample of each thread. Those tell in which
    /// order the threads appear and how long they live, which `--time` must not change.
    fn wanted(&self) -> Vec<RangeInclusive<u64>> {
        if self.time_filter.is_none() || self.lifetimes.len() > MOST_THREADS {
            return vec![ALL_TIMES];
        }
        let ends = self.lifetimes.values().flat_map(|times| [*times.start(), *times.end()]);
        let mut ranges = self.selected_times.0.clone();
        ranges.retain(|range| !range.is_empty());
        ranges.extend(ends.map(|time| time..=time));
        ranges.sort_unstable_by_key(|range| *range.start());

        // perf refuses spans that overlap.
        let mut merged: Vec<RangeInclusive<u64>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start() <= last.end() => {
                    *last = *last.start()..=*last.end().max(range.end());
                }
                _ => merged.push(range),
            }
        }
        merged
    }
}

/// One record, as the survey's perf prints it:
///
/// ```text
///  3424 [001]  1408.742958330: cpu-clock:
///  3424 [001]  1509.554832154: PERF_RECORD_EXIT(3424:3424):(3423:3423)
/// ```
struct SurveyLine<'a> {
    tid_and_cpu: &'a str,
    time: u64,
    event: &'a [u8],
}

impl<'a> SurveyLine<'a> {
    /// A thread's name can have a newline, and then the rest of it is a line too. With at most 14
    /// bytes, it is too short to pass for a tid and a time with nanoseconds.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (head, event) = split_once(line, b": ")?;
        let (tid_and_cpu, time) = str::from_utf8(head).ok()?.trim_ascii().rsplit_once(' ')?;
        if time.split_once('.')?.1.len() != 9 {
            return None;
        }
        Some(Self { tid_and_cpu, time: parse_seconds(time)?, event })
    }

    fn is_sample(&self) -> bool {
        !self.event.starts_with(b"PERF_RECORD_")
    }

    fn thread_and_event(&self) -> Vec<u8> {
        let thread = match self.tid_and_cpu.split(' ').next() {
            // Each CPU has an idle task of its own, and all have the tid 0.
            Some("0") | None => self.tid_and_cpu.trim_ascii(),
            Some(tid) => tid,
        };
        [thread.as_bytes(), b" ", self.event].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::TimeSpan;

    const SECOND: u64 = 1_000_000_000;

    fn samples(seconds: impl IntoIterator<Item = u64>) -> String {
        seconds.into_iter().map(|time| format!("  7 {time:5}.000000000: cycles: \n")).collect()
    }

    fn plan(survey: Survey<'_>, text: &str) -> Option<Plan> {
        survey.read(text.as_bytes()).unwrap()
    }

    fn edges(text: &str) -> Vec<u64> {
        let plan = plan(Survey::new(2, 2, None), text).unwrap();
        plan.edges.iter().map(|time| time / SECOND).collect()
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
        assert_eq!((few.perfs, few.time_option(0)), (1, None));
        assert!(plan(Survey::new(4, 2, None), &samples((1..99).chain([0]))).is_none());
    }

    #[test]
    fn a_long_recording_gets_longer_spans() {
        let plan = plan(Survey::new(2, 1, None), &samples(1..50_000)).unwrap();
        assert!(plan.edges.len() < 2 * MOST_SPANS_PER_PERF);
        assert!(plan.edges.windows(2).all(|pair| pair[1] - pair[0] == 32 * SECOND));
    }

    #[test]
    fn a_time_filter_keeps_the_ends_of_each_thread() {
        let bound = |seconds| Some(TimeBound::Relative(seconds * SECOND));
        let times = vec![TimeSpan { start: bound(4), end: bound(6) }];
        let filter = Filter { times, ..Filter::default() };
        let text = samples(10..=30) + &samples([31, 32, 33]).replace(" 7 ", " 8 ");
        let plan = plan(Survey::new(2, 10, Some(&filter)), &text).unwrap();
        assert_eq!(option(&plan, 0), "--time=10,10 14,16 30,30 31,31 33,33");
    }
}
