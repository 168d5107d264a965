//! How long single waits and calls took, in bounded memory. `latency` is made from this.
//!
//! Each kind of wait or call has a distribution of its lengths, and each thread has a list of its
//! longest ones.

use foldhash::HashMap;
use sketches_ddsketch::{Config, DDSketch};

use super::interface::Marker;
use crate::model::{CaptureId, EventId, Recording, StackId, Syscall, ThreadId};
use crate::model::{Wait, WaitEnd, WaitSource, Wakeup};
use crate::record::{CallKind, EventKind, Value};

#[derive(Default)]
pub struct Latencies {
    /// How many of its longest waits or calls a thread keeps of each class.
    longest_kept: usize,
    pub distributions: HashMap<LatencyKey, Distribution>,
    pub threads: HashMap<(ThreadId, LatencyClass), ThreadLatencies>,
}

/// What the waits or calls of one distribution have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LatencyKey {
    Wait {
        capture: CaptureId,
        source: WaitSource,
        stack: StackId,
        is_preempted: bool,
    },
    /// The phase of any wait in which the thread was ready, but had no CPU.
    Runnable {
        capture: CaptureId,
        source: WaitSource,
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
    Call(CallKind),
}

/// One wait or call.
#[derive(Clone, Copy)]
pub struct TimedInterval {
    pub key: LatencyKey,
    pub start: u64,
    pub length: u64,
    pub stack: StackId,
    pub woken: Option<Wakeup>,
    /// Whether the text does not give its end.
    pub is_estimate: bool,
}

#[derive(Default)]
pub struct ThreadLatencies {
    /// The longest first.
    pub longest: Vec<TimedInterval>,
    pub histogram: LengthHistogram,
}

/// Lengths by powers of two. Bucket `n` has those from 2^n ns up to twice that; 0 is in bucket 0.
#[derive(Clone, Default)]
pub struct LengthHistogram(pub Vec<Bucket>);

#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub count: u64,
    pub total: u64,
}

#[derive(Clone)]
pub struct Distribution {
    sketch: DDSketch,
    pub histogram: LengthHistogram,
    pub longest: u64,
    /// How many system calls failed.
    pub errors: u64,
    /// How many have an end that the text does not give.
    pub estimated: u64,
}

impl Latencies {
    pub fn new(longest_kept: usize) -> Self {
        Self { longest_kept, ..Self::default() }
    }

    pub fn add_wait(&mut self, recording: &Recording, thread: ThreadId, wait: Wait) {
        // A total of `perf record --off-cpu` is the sum of many waits.
        if wait.ending == WaitEnd::DurationOnly {
            return;
        }
        let Wait { source, stack, woken, .. } = wait;
        let (capture, is_preempted) = (recording.current_capture(), wait.state.is_runnable());
        let whole = TimedInterval {
            key: LatencyKey::Wait { capture, source, stack, is_preempted },
            start: wait.start,
            length: wait.length(),
            stack,
            woken,
            is_estimate: wait.ending != WaitEnd::Exact,
        };
        self.add_to_distribution(whole);
        if !is_preempted {
            self.add_to_thread(thread, LatencyClass::Wait(source), whole);
        }
        let start = wait.runnable_from();
        if start < wait.end {
            let key = LatencyKey::Runnable { capture, source };
            let runnable = TimedInterval { key, start, length: wait.end - start, ..whole };
            self.add_to_distribution(runnable);
            self.add_to_thread(thread, LatencyClass::Runnable(source), runnable);
        }
    }

    /// Takes any marker. Only a whole call has a length.
    pub fn add_marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        let event = recording.events.get(marker.sample.event);
        let (EventKind::Enter(kind), Some((end, exit_fields))) = (event.kind, marker.exit) else {
            return;
        };
        if !event.stats.has_times {
            return;
        }
        let call = TimedInterval {
            key: LatencyKey::Call { event: marker.sample.event, syscall: marker.syscall },
            start: marker.sample.time,
            length: end - marker.sample.time,
            stack: marker.sample.stack,
            woken: None,
            is_estimate: false,
        };
        let exit = event.paired_event.map(|exit| recording.events.get(exit));
        let result = exit.and_then(|exit| exit.columns.get(exit_fields, "ret"));
        let has_failed = event.kind.is_syscall() && result.is_some_and(is_error);
        self.add_to_distribution(call).errors += u64::from(has_failed);
        self.add_to_thread(marker.sample.thread, LatencyClass::Call(kind), call);
    }

    fn add_to_distribution(&mut self, interval: TimedInterval) -> &mut Distribution {
        let distribution = self.distributions.entry(interval.key).or_default();
        distribution.sketch.add(interval.length as f64);
        distribution.histogram.add(interval.length);
        distribution.longest = distribution.longest.max(interval.length);
        distribution.estimated += u64::from(interval.is_estimate);
        distribution
    }

    fn add_to_thread(&mut self, thread: ThreadId, class: LatencyClass, interval: TimedInterval) {
        let ThreadLatencies { longest, histogram } =
            self.threads.entry((thread, class)).or_default();
        histogram.add(interval.length);
        let rank = longest.partition_point(|kept| kept.length >= interval.length);
        if rank < self.longest_kept {
            longest.truncate(self.longest_kept - 1);
            longest.insert(rank, interval);
        }
    }
}

/// A system call that fails returns a negative `errno`. `syscalls:sys_exit_*` prints it in hex.
fn is_error(result: Value<'_>) -> bool {
    match result {
        Value::Integer(number) => (-4095..0).contains(&number),
        Value::Hex(number) => (-4095..0).contains(&(number as i64)),
        _ => false,
    }
}

impl LengthHistogram {
    pub fn bucket_of(length: u64) -> usize {
        length.max(1).ilog2() as usize
    }

    fn add(&mut self, length: u64) {
        self.add_to_bucket(Self::bucket_of(length), Bucket { count: 1, total: length });
    }

    fn add_to_bucket(&mut self, index: usize, more: Bucket) {
        if index >= self.0.len() {
            self.0.resize(index + 1, Bucket::default());
        }
        self.0[index].add(more);
    }

    /// The sum of the buckets from `first` on.
    pub fn sum_from(&self, first: usize) -> Bucket {
        let mut sum = Bucket::default();
        self.0.iter().skip(first).for_each(|&bucket| sum.add(bucket));
        sum
    }
}

impl Bucket {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
    }
}

impl Default for Distribution {
    fn default() -> Self {
        // DDSketch gives each percentile to within 0.5%. It makes only the bins that it needs, and
        // 4,500 of them reach from a nanosecond to centuries.
        let sketch = DDSketch::new(Config::new(0.005, 4500, 0.5));
        Self { sketch, histogram: LengthHistogram::default(), longest: 0, errors: 0, estimated: 0 }
    }
}

impl Distribution {
    pub fn sum(&self) -> Bucket {
        self.histogram.sum_from(0)
    }

    pub fn merge(&mut self, other: &Self) {
        self.sketch.merge(&other.sketch).expect("all sketches have the same configuration");
        for (index, &bucket) in other.histogram.0.iter().enumerate() {
            self.histogram.add_to_bucket(index, bucket);
        }
        self.longest = self.longest.max(other.longest);
        self.errors += other.errors;
        self.estimated += other.estimated;
    }

    /// The least length that `percent` of all do not exceed. This is the nearest-rank method.
    pub fn percentile(&self, percent: u64) -> u64 {
        let count = self.sum().count;
        let rank = (count * percent).div_ceil(100);
        if rank >= count {
            return self.longest;
        }
        // The sketch takes the value at the index `quantile * (count - 1)`, rounded down.
        let quantile = (rank as f64 - 0.5) / (count - 1) as f64;
        let length = self.sketch.quantile(quantile).ok().flatten().unwrap_or(0.0);
        (length.round() as u64).min(self.longest)
    }
}
