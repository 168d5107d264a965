//! A capture is the output of one run of `perf record`.
//!
//! Several can be read into one result. Each has threads, events and a clock of its own, but all
//! share the stacks, so that equal stacks need no merging.

use super::header::Header;
use super::stacks::Roots;
use super::wait::WaitSource;
use crate::intern::index_type;

index_type!(CaptureId);

/// One file, or one `--header` block of a stream with the records that follow it.
#[derive(Default)]
pub struct Capture {
    /// The path of its file. There is none for standard input, or under `--redact`.
    pub file: Option<String>,
    pub header: Header,
    /// What is added to its times to put them on the clock that all captures share. It is known from
    /// the first record that has a time.
    pub clock_offset: Option<i128>,
    /// Its earliest time on the shared clock, whatever the filter. Known once it is read.
    pub earliest_time: Option<u64>,
    /// The start and the end of each span of it that `--time` selects. Known once it is read.
    pub selected_spans: Vec<(u64, u64)>,
    /// Whether it has samples that state the length of a wait, as those of `offcpu-time` do.
    pub has_wait_lengths: bool,
    /// The least and the greatest period of `sched_switch`, unless the header says it was sampled.
    pub switch_periods: Option<(u64, u64)>,
    /// What its waits add up to, by [`WaitSource`].
    pub waits: [WaitStats; 2],
    /// The time of the waits whose stacks do not reach their thread's start, by [`WaitSource`].
    pub open_wait_roots: [Roots; 2],
}

/// The waits that passed the filter.
#[derive(Clone, Copy, Default)]
pub struct WaitStats {
    pub count: u64,
    pub time: u128,
    /// The part of `time` that `--focus` and `--ignore` leave.
    pub focused_time: u128,
}

impl Capture {
    /// The source of the waits that are shown. Where the lengths are stated, the scheduler's events
    /// would count the same time again.
    pub fn wait_source(&self) -> WaitSource {
        if self.has_wait_lengths || self.has_injected_sleeps() {
            WaitSource::StatedLength
        } else {
            WaitSource::Scheduler
        }
    }

    pub fn shown_waits(&self) -> WaitStats {
        self.waits[self.wait_source() as usize]
    }

    /// Whether the periods of `sched_switch` are the nanoseconds slept, as after `perf inject -s`.
    ///
    /// The text does not say so, but a period of 100,000 is far more likely to be 0.1 ms than a
    /// number of skipped switches. The exception is `perf record -c 100000` or `-c 1000000`, which
    /// shows in that all periods are equal.
    pub fn has_injected_sleeps(&self) -> bool {
        self.switch_periods.is_some_and(|(least, greatest)| {
            greatest >= 100_000 && (least < greatest || greatest > 1_000_000)
        })
    }
}

/// A label for each capture that tells it from the others: its host, or else its file, or else its
/// number. Under `--redact`, captures know neither host nor file.
pub fn labels(captures: &[Capture]) -> Vec<String> {
    let is_unique = |name: &dyn Fn(&Capture) -> Option<&str>| {
        let names: foldhash::HashSet<_> = captures.iter().filter_map(name).collect();
        names.len() == captures.len()
    };
    fn file_name(capture: &Capture) -> Option<&str> {
        capture.file.as_deref()?.rsplit('/').next()
    }
    let hosts_are_unique = is_unique(&|capture| capture.header.host.as_deref());
    let hosts_differ =
        captures.iter().any(|capture| capture.header.host != captures[0].header.host);
    let (names_are_unique, paths_are_unique) =
        (is_unique(&file_name), is_unique(&|capture| capture.file.as_deref()));
    let label = |(capture, number): (&Capture, usize)| {
        let file = if names_are_unique {
            file_name(capture)
        } else if paths_are_unique {
            capture.file.as_deref()
        } else {
            None
        };
        let own = file.map_or(format!("#{number}"), String::from);
        match &capture.header.host {
            Some(host) if hosts_are_unique => host.clone(),
            Some(host) if hosts_differ => format!("{host} {own}"),
            _ => own,
        }
    };
    captures.iter().zip(1..).map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels_of(captures: &[(Option<&str>, Option<&str>)]) -> Vec<String> {
        let capture = |&(host, file): &(Option<&str>, Option<&str>)| {
            let mut capture = Capture { file: file.map(String::from), ..Capture::default() };
            capture.header.host = host.map(String::from);
            capture
        };
        labels(&captures.iter().map(capture).collect::<Vec<_>>())
    }

    #[test]
    fn every_capture_gets_a_label_of_its_own() {
        let (a, b) = (Some("a"), Some("b"));
        assert_eq!(labels_of(&[(a, Some("x")), (b, Some("y"))]), ["a", "b"]);
        assert_eq!(labels_of(&[(a, Some("d/x")), (a, Some("d/y"))]), ["x", "y"]);
        assert_eq!(labels_of(&[(None, Some("d/x")), (None, Some("e/x"))]), ["d/x", "e/x"]);
        assert_eq!(labels_of(&[(a, Some("x")), (a, Some("x"))]), ["#1", "#2"]);
        assert_eq!(labels_of(&[(a, None), (a, None), (b, None)]), ["a #1", "a #2", "b #3"]);
    }
}
