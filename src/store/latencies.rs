//! How long waits, turns and calls took, in bounded memory.
//!
//! Each kind of wait or call has a distribution of its lengths. `report` needs only their sums.
//! For `latency` they have percentiles too, and each thread has a list of its longest ones.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sketches_ddsketch::{Config, DDSketch};

use super::interface::Marker;
use crate::intern::Strings;
use crate::model::{CaptureId, EventId, Recording, StackId, State, Syscall, ThreadId};
use crate::model::{LONGEST_KEPT, Longest, Place, Span, ThreadTurns};
use crate::model::{Wait, WaitEnd, WaitSource, Wakeup};
use crate::record::{EventKind, Value};

#[derive(Default)]
pub struct Latencies {
    /// How many of its longest waits or calls a thread keeps of each class. With 0, only the sums
    /// are kept.
    longest_kept: usize,
    pub waker_names: Strings,
    pub distributions: HashMap<LatencyKey, Distribution>,
    pub threads: HashMap<(ThreadId, LatencyClass), Longest<TimedInterval>>,
    pub turns: Vec<ThreadTurns>,
}

/// What the waits or calls of one distribution have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LatencyKey {
    Wait {
        capture: CaptureId,
        source: WaitSource,
        stack: StackId,
        state: State,
    },
    /// The phase of any wait in which the thread was ready, but had no CPU.
    Runnable {
        capture: CaptureId,
        source: WaitSource,
    },
    /// The times between two waits in one place. They are turns if the thread rests there.
    Turn {
        thread: ThreadId,
        place: Place,
    },
    Call {
        event: EventId,
        syscall: Option<Syscall>,
    },
}

/// A wait is only compared with its thread's other waits, a system call with its other system
/// calls, and so on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LatencyClass {
    Wait(WaitSource),
    Runnable(WaitSource),
    Syscall,
    Probe,
}

/// One wait, turn or call.
#[derive(Clone, Copy)]
pub struct TimedInterval {
    pub key: LatencyKey,
    pub span: Span,
    pub stack: StackId,
    pub woken: Option<Wakeup>,
    /// Whether the text does not give its end.
    pub is_estimate: bool,
}

#[derive(Clone, Default)]
pub struct Distribution {
    pub count: u64,
    pub total: u64,
    pub longest: u64,
    /// How many system calls failed.
    pub errors: u64,
    /// How many have an end that the text does not give.
    pub estimated: u64,
    /// How many waits each waker ended, by its number among the `waker_names`.
    pub wakers: HashMap<usize, u64>,
    /// How many lengths lie between each power of two and the next, by its exponent.
    pub histogram: BTreeMap<u32, u64>,
    sketch: Option<Box<DDSketch>>,
}

impl Latencies {
    pub fn new(longest_kept: usize) -> Self {
        Self { longest_kept: longest_kept.max(LONGEST_KEPT), ..Self::default() }
    }

    fn keeps_only_sums(&self) -> bool {
        self.longest_kept == 0
    }

    pub fn add_wait(&mut self, recording: &Recording, thread: ThreadId, wait: Wait) {
        // A total of `perf record --off-cpu` is the sum of many waits, and no single one.
        if !wait.is_timed() && !self.keeps_only_sums() {
            return;
        }
        let Wait { source, stack, state, woken, .. } = wait;
        let capture = recording.current_capture();
        let whole = TimedInterval {
            key: LatencyKey::Wait { capture, source, stack, state },
            span: Span { start: wait.start, end: wait.end },
            stack,
            woken,
            is_estimate: matches!(wait.ending, WaitEnd::Estimate | WaitEnd::Unfinished),
        };
        let waker = woken.map(|wakeup| self.waker_names.intern(&recording.waker_name(wakeup)));
        let class = if state.is_runnable() { None } else { Some(LatencyClass::Wait(source)) };
        let distribution = self.add(thread, class, whole);
        if let Some(waker) = waker {
            *distribution.wakers.entry(waker).or_default() += 1;
        }
        let start = wait.runnable_from();
        if start < wait.end {
            let key = LatencyKey::Runnable { capture, source };
            let runnable = TimedInterval { key, span: Span { start, end: wait.end }, ..whole };
            self.add(thread, Some(LatencyClass::Runnable(source)), runnable);
        }
    }

    /// Takes any marker. A call without an exit has no length, so it only adds to a sum's count.
    pub fn add_marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        let event = recording.events.get(marker.sample.event);
        let (EventKind::Enter(_), false) = (event.kind, marker.is_twin) else { return };
        let exit = marker.exit.filter(|_| event.stats.has_times);
        if exit.is_none() && !self.keeps_only_sums() {
            return;
        }
        let start = marker.sample.time;
        let call = TimedInterval {
            key: LatencyKey::Call { event: marker.sample.event, syscall: marker.syscall },
            span: Span { start, end: exit.map_or(start, |(end, _)| end) },
            stack: marker.sample.stack,
            woken: None,
            is_estimate: false,
        };
        let result = || recording.events.get(event.paired_event?).columns.get(exit?.1, "ret");
        let has_failed = !self.keeps_only_sums()
            && event.kind.is_syscall()
            && result().is_some_and(Value::is_errno);
        let class =
            if event.kind.is_syscall() { LatencyClass::Syscall } else { LatencyClass::Probe };
        self.add(marker.sample.thread, Some(class), call).errors += u64::from(has_failed);
    }

    pub fn add_turn(&mut self, thread: ThreadId, place: Place, length: u64) {
        if !self.keeps_only_sums() {
            let key = LatencyKey::Turn { thread, place };
            self.distributions.entry(key).or_default().add(length, true);
        }
    }

    /// Adds `interval` to its distribution, and to its thread's longest if it has a `class`.
    fn add(
        &mut self,
        thread: ThreadId,
        class: Option<LatencyClass>,
        interval: TimedInterval,
    ) -> &mut Distribution {
        let has_details = !self.keeps_only_sums();
        let distribution = self.distributions.entry(interval.key).or_default();
        distribution.add(interval.span.length(), has_details);
        distribution.estimated += u64::from(interval.is_estimate);
        if let (Some(class), true) = (class, has_details) {
            let longest = self.threads.entry((thread, class)).or_default();
            longest.count += 1;
            longest.keep(interval.span.length(), self.longest_kept, || interval);
        }
        distribution
    }
}

/// DDSketch gives each percentile to within 0.5%. It makes only the bins that it needs, and 4,500
/// of them reach from a nanosecond to centuries.
fn new_sketch() -> Box<DDSketch> {
    Box::new(DDSketch::new(Config::new(0.005, 4500, 0.5)))
}

impl Distribution {
    /// `has_details` says whether the length also goes into the percentiles and the histogram.
    fn add(&mut self, length: u64, has_details: bool) {
        self.longest = self.longest.max(length);
        self.count += 1;
        self.total = self.total.saturating_add(length);
        if has_details {
            self.sketch.get_or_insert_with(new_sketch).add(length as f64);
            *self.histogram.entry(length.max(1).ilog2()).or_default() += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.longest = self.longest.max(other.longest);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.errors += other.errors;
        self.estimated += other.estimated;
        for (&waker, count) in &other.wakers {
            *self.wakers.entry(waker).or_default() += count;
        }
        for (&exponent, count) in &other.histogram {
            *self.histogram.entry(exponent).or_default() += count;
        }
        if let Some(sketch) = &other.sketch {
            let own = self.sketch.get_or_insert_with(new_sketch);
            own.merge(sketch).expect("all sketches have the same configuration");
        }
    }

    /// The least length that `percent` of all do not exceed. This is the nearest-rank method.
    pub fn percentile(&self, percent: u64) -> u64 {
        let count = self.count;
        let rank = (count * percent).div_ceil(100);
        if rank >= count {
            return self.longest;
        }
        // The sketch takes the value at the index `quantile * (count - 1)`, rounded down.
        let quantile = (rank as f64 - 0.5) / (count - 1) as f64;
        let length = self.sketch.as_ref().and_then(|sketch| sketch.quantile(quantile).ok()?);
        (length.unwrap_or(0.0).round() as u64).min(self.longest)
    }
}
