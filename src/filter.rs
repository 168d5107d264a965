//! The options that select records and stacks, and hide frames.

use std::ops::RangeInclusive;

use crate::record::SampleId;
use crate::symbols::{Marks, Pattern, PatternSet};

/// The name of the one frame of a sample that has none.
pub const NO_STACK: &str = "[no stack]";

/// The values that pass a filter. Without any range, every value does.
#[derive(Clone, Debug, Default)]
pub struct Ranges(pub Vec<RangeInclusive<u64>>);

/// One end of a span of `--time`, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeBound {
    /// On perf's clock.
    Printed(u64),
    /// `+1.5`: from the start of the recording.
    Relative(u64),
}

/// `START,END`. An end that was left out is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeSpan {
    pub start: Option<TimeBound>,
    pub end: Option<TimeBound>,
}

/// Each field holds the option of its name.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub pids: Ranges,
    pub tids: Ranges,
    pub cpus: Ranges,
    pub comms: Vec<Vec<u8>>,
    pub times: Vec<TimeSpan>,
    /// Where `+0` lies on the shared clock, if a first reading has shown that the input's earliest
    /// time is not its first.
    pub zero_time: Option<u64>,
    pub focus: Vec<Pattern>,
    pub ignore: Vec<Pattern>,
    pub hide: Vec<Pattern>,
    pub hide_system: bool,
    pub collapse_recursion: bool,
}

/// The options that take a pattern.
#[derive(Clone, Copy, PartialEq)]
pub enum PatternOption {
    Focus,
    Ignore,
    Hide,
}

impl PatternOption {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Focus => "--focus",
            Self::Ignore => "--ignore",
            Self::Hide => "--hide",
        }
    }
}

/// The patterns of a filter, and which of them have fitted a frame so far.
#[derive(Default)]
pub struct Patterns {
    set: PatternSet,
    options: Vec<PatternOption>,
    /// In the order of [`Filter::patterns`].
    pub has_fitted: Vec<bool>,
}

impl Patterns {
    pub fn new(filter: &Filter) -> Self {
        let mut patterns = Self::default();
        for (option, pattern) in filter.patterns() {
            patterns.set.push(pattern.clone());
            patterns.options.push(option);
            patterns.has_fitted.push(false);
        }
        patterns
    }

    pub fn is_empty(&self) -> bool {
        self.options.is_empty()
    }

    /// The options that have a pattern for a frame of the function `name`. `files` are the paths of
    /// the frame's library and source file.
    pub fn marks(&mut self, name: &str, files: &[&str]) -> Marks {
        let mut marks = Marks::default();
        for (index, pattern) in self.set.fitting(name, files) {
            // `--focus '*'` asks for the samples that have any function.
            if name == NO_STACK && pattern.as_str() != name {
                continue;
            }
            self.has_fitted[index] = true;
            match self.options[index] {
                PatternOption::Focus => marks.focus = true,
                PatternOption::Ignore => marks.ignore = true,
                PatternOption::Hide => marks.hide = true,
            }
        }
        marks
    }
}

impl Ranges {
    pub fn admit(&self, value: Option<u64>) -> bool {
        self.0.is_empty()
            || value.is_some_and(|value| self.0.iter().any(|range| range.contains(&value)))
    }

    /// The pieces of `start..=end` that lie in the ranges, each as its start and end. The ranges
    /// must be sorted by their starts.
    pub fn clip(&self, start: u64, end: u64) -> impl Iterator<Item = (u64, u64)> {
        let whole = if self.0.is_empty() { Some((start, end)) } else { None };
        // Where two ranges overlap, the second gets only what the first has left.
        let parts = self.0.iter().scan(start, move |rest, range| {
            let part = ((*rest).max(*range.start()), end.min(*range.end()));
            *rest = (*rest).max(part.1);
            Some(part)
        });
        parts.filter(|(start, end)| start < end).chain(whole)
    }
}

impl Filter {
    /// Whether any option selects records by their ids, name or time.
    pub fn selects_records(&self) -> bool {
        [&self.pids, &self.tids, &self.cpus].iter().any(|ranges| !ranges.0.is_empty())
            || !self.comms.is_empty()
            || !self.times.is_empty()
    }

    /// Whether `--focus` or `--ignore` was given.
    pub fn selects_stacks(&self) -> bool {
        !self.focus.is_empty() || !self.ignore.is_empty()
    }

    /// Whether any option takes frames out of stacks.
    pub fn hides_frames(&self) -> bool {
        !self.hide.is_empty() || self.hide_system || self.collapse_recursion
    }

    /// Every pattern, with the option that gave it.
    pub fn patterns(&self) -> impl Iterator<Item = (PatternOption, &Pattern)> {
        let focus = self.focus.iter().map(|pattern| (PatternOption::Focus, pattern));
        let ignore = self.ignore.iter().map(|pattern| (PatternOption::Ignore, pattern));
        let hide = self.hide.iter().map(|pattern| (PatternOption::Hide, pattern));
        focus.chain(ignore).chain(hide)
    }

    pub fn has_relative_times(&self) -> bool {
        let mut bounds = self.times.iter().flat_map(|span| [span.start, span.end]);
        bounds.any(|bound| matches!(bound, Some(TimeBound::Relative(_))))
    }

    /// Whether a record passes the tests of its ids and its name.
    pub fn admits_task(&self, sample_id: SampleId, comm: &[u8]) -> bool {
        let id = |id: Option<i32>| u64::try_from(id?).ok();
        self.pids.admit(id(sample_id.pid))
            && self.tids.admit(id(sample_id.tid))
            && self.cpus.admit(sample_id.cpu.map(u64::from))
            && (self.comms.is_empty() || self.comms.iter().any(|wanted| wanted == comm))
    }

    /// The spans of `--time`, in order, with each bound put on the clock by `place`.
    pub fn time_ranges(&self, place: impl Fn(TimeBound) -> u64) -> Ranges {
        let place = |bound| match (bound, self.zero_time) {
            (TimeBound::Relative(time), Some(zero)) => zero.saturating_add(time),
            _ => place(bound),
        };
        let range =
            |span: &TimeSpan| span.start.map_or(0, place)..=span.end.map_or(u64::MAX, place);
        let mut ranges: Vec<_> = self.times.iter().map(range).collect();
        ranges.sort_unstable_by_key(|range| *range.start());
        Ranges(ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_to_overlapping_ranges_counts_no_time_twice() {
        let ranges = Ranges(vec![10..=30, 20..=40, 25..=26, 50..=90]);
        assert_eq!(ranges.clip(15, 60).collect::<Vec<_>>(), [(15, 30), (30, 40), (50, 60)]);
    }
}
