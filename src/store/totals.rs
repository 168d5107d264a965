//! The store behind every command that prints no profile. It adds up the weights of each stack and
//! keeps no single samples, so its memory follows the distinct stacks and not the input's length.

use foldhash::HashMap;

use super::interface::{Marker, ResolvedSample, Store, WaitPhase};
use super::latencies::Latencies;
use super::slices::TimeSlices;
use crate::intern::Texts;
use crate::measure::{Factor, Measure, WeightSource};
use crate::model::{Event, Recording, StackId, ThreadId, Wait, WaitEnd, WaitSource};
use crate::model::{Place, ThreadTurns};
use crate::record::{Fields, Value};

/// What the totals keep apart, besides stacks.
///
/// Samples with the same stack and the same *label* are added up. For `folded`, the label is the
/// thread's name, so that each name gets lines of its own.
#[derive(Clone, Default)]
pub enum Split {
    #[default]
    Nothing,
    /// Threads, slices of time, waits and system calls each get totals of their own.
    Everything,
    /// The label is the thread's name.
    Comm,
    /// The label is these fields' values, packed.
    Fields(Vec<String>),
    /// The lengths of single waits and calls, and this many of each thread's longest.
    Latencies { longest_kept: usize },
}

/// The weights of some samples, added up.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    pub weight: u64,
    pub greatest: u64,
    /// The sum of the squares of the weights, from which their noise is estimated.
    pub squares: f64,
}

/// The waits of one thread.
#[derive(Default)]
pub struct ThreadWaits {
    pub by_stack: HashMap<StackId, WaitSum>,
    /// The time from the end of each wait to the start of the next, in which the thread ran.
    pub time_between: u64,
    latest_end: Option<u64>,
}

/// Some waits, added up.
#[derive(Clone, Copy, Default)]
pub struct WaitSum {
    /// How many of them began with the thread blocked.
    pub count: u64,
    pub blocked: u64,
    /// The longest that one of them was blocked.
    pub longest: u64,
    /// The part of `blocked` that was uninterruptible, or stopped by a signal.
    pub stuck: u64,
    pub runnable: u64,
    /// The part of `runnable` that began with losing the CPU, and not with a wake-up.
    pub preempted: u64,
    /// Whether any has an end that the text does not give.
    pub is_estimate: bool,
}

#[derive(Default)]
pub struct Totals {
    split: Split,
    labels: Texts,
    /// A buffer for the label of the sample at hand.
    label: Vec<u8>,
    /// By source of weight, number of the label, and stack.
    stacks: HashMap<(WeightSource, u32, StackId), Sum>,
    /// The number says how many former names the thread had at the time.
    pub threads: HashMap<(WeightSource, ThreadId, usize), Sum>,
    pub waits: HashMap<(WaitSource, ThreadId), ThreadWaits>,
    pub slices: TimeSlices,
    pub latencies: Latencies,
}

/// The fields that every sample has. A payload's field of the same name is `payload.NAME`.
pub const SAMPLE_FIELDS: [&str; 4] = ["comm", "pid", "tid", "cpu"];

/// The facts about a sample or a wait from which its label can be made.
struct Labelled<'a> {
    thread: ThreadId,
    comm: &'a [u8],
    cpu: Option<u32>,
    payload: Option<(&'a Event, Fields<'a>)>,
}

impl Sum {
    fn of(weight: u64) -> Self {
        Self { count: 1, weight, greatest: weight, squares: (weight as f64).powi(2) }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.weight = self.weight.saturating_add(other.weight);
        self.greatest = self.greatest.max(other.greatest);
        self.squares += other.squares;
    }

    fn times(self, factor: Factor) -> Self {
        Self {
            weight: factor.of(self.weight),
            greatest: factor.of(self.greatest),
            squares: self.squares * factor.0.powi(2),
            ..self
        }
    }
}

impl ThreadWaits {
    fn add(&mut self, wait: Wait) {
        self.by_stack.entry(wait.stack).or_default().add(WaitSum::of(wait));
        if wait.is_timed() {
            let since_latest = self.latest_end.map_or(0, |end| wait.start.saturating_sub(end));
            self.time_between = self.time_between.saturating_add(since_latest);
            self.latest_end = self.latest_end.max(Some(wait.end));
        }
    }
}

impl WaitSum {
    fn of(wait: Wait) -> Self {
        let (blocked, runnable) =
            (wait.runnable_from() - wait.start, wait.end - wait.runnable_from());
        Self {
            count: (!wait.state.is_runnable()).into(),
            blocked,
            longest: blocked,
            stuck: if wait.state.is_stuck() { blocked } else { 0 },
            runnable,
            preempted: if wait.state.is_runnable() { runnable } else { 0 },
            is_estimate: matches!(wait.ending, WaitEnd::Estimate | WaitEnd::Unfinished),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.blocked = self.blocked.saturating_add(other.blocked);
        self.longest = self.longest.max(other.longest);
        self.stuck = self.stuck.saturating_add(other.stuck);
        self.runnable = self.runnable.saturating_add(other.runnable);
        self.preempted = self.preempted.saturating_add(other.preempted);
        self.is_estimate |= other.is_estimate;
    }

    pub fn total(self) -> u64 {
        self.blocked.saturating_add(self.runnable)
    }
}

impl Totals {
    pub fn new(split: Split) -> Self {
        let mut labels = Texts::default();
        // This becomes label 0, which every sample has if the split needs no labels.
        labels.intern(b"");
        let latencies = match split {
            Split::Latencies { longest_kept } => Latencies::new(longest_kept),
            _ => Latencies::default(),
        };
        Self { split, labels, latencies, ..Self::default() }
    }

    /// The sums that count under `measure`, each with its source, label and stack, in any order.
    pub fn by_source(
        &self,
        measure: &Measure,
    ) -> impl Iterator<Item = (WeightSource, u32, StackId, Sum)> {
        self.stacks.iter().filter_map(|(&(source, label, stack), sum)| {
            Some((source, label, stack, sum.times(measure.factor(source)?)))
        })
    }

    /// The sums of every source and stack as they were stored, without a measure's factors.
    pub fn unscaled(&self) -> impl Iterator<Item = (WeightSource, StackId, Sum)> {
        self.stacks.iter().map(|(&(source, _, stack), &sum)| (source, stack, sum))
    }

    /// The sums that count under `measure`, without the sources and labels. A stack may come several times.
    pub fn stacks(&self, measure: &Measure) -> impl Iterator<Item = (StackId, Sum)> {
        self.by_source(measure).map(|(_, _, stack, sum)| (stack, sum))
    }

    /// The sums that count under `measure`, by thread and number of its name. Each may come several
    /// times.
    pub fn threads(&self, measure: &Measure) -> impl Iterator<Item = ((ThreadId, usize), Sum)> {
        let threads = self.threads.iter();
        threads.filter_map(|(&(source, thread, name), sum)| {
            Some(((thread, name), sum.times(measure.factor(source)?)))
        })
    }

    pub fn label(&self, label: u32) -> &[u8] {
        self.labels.get(label as usize)
    }

    pub fn field_names(&self) -> &[String] {
        match &self.split {
            Split::Fields(names) => names,
            _ => &[],
        }
    }

    fn add(
        &mut self,
        recording: &Recording,
        source: WeightSource,
        stack: StackId,
        sum: Sum,
        of: Labelled<'_>,
    ) {
        let label = match &self.split {
            Split::Nothing => 0,
            Split::Everything | Split::Latencies { .. } => {
                let name = recording.threads.get(of.thread).former_names.len();
                self.threads.entry((source, of.thread, name)).or_default().add(sum);
                0
            }
            Split::Comm => self.labels.intern(of.comm),
            Split::Fields(names) => {
                self.label.clear();
                for (index, name) in names.iter().enumerate() {
                    if let Some(value) = of.field(recording, name) {
                        Fields::append(index, value, &mut self.label);
                    }
                }
                self.labels.intern(&self.label)
            }
        };
        self.stacks.entry((source, label as u32, stack)).or_default().add(sum);
    }

    fn keeps_everything(&self) -> bool {
        matches!(self.split, Split::Everything)
    }
}

impl<'a> Labelled<'a> {
    fn field(&self, recording: &Recording, name: &str) -> Option<Value<'a>> {
        let thread = recording.threads.get(self.thread);
        match name {
            "comm" => Some(Value::Text(self.comm)),
            "pid" | "tid" if !thread.has_real_ids() => None,
            "pid" => Some(Value::Integer(recording.threads.process(self.thread).pid.into())),
            "tid" => Some(Value::Integer(thread.tid().into())),
            "cpu" => self.cpu.map(|cpu| Value::Integer(cpu.into())),
            key => {
                let (event, fields) = self.payload?;
                event.columns.get(fields, key.strip_prefix("payload.").unwrap_or(key))
            }
        }
    }
}

impl Store for Totals {
    fn thread_limit(&self) -> usize {
        100_000
    }

    fn sample(
        &mut self,
        recording: &Recording,
        sample: ResolvedSample,
        weight: u64,
        comm: &[u8],
        fields: Fields<'_>,
    ) {
        let ResolvedSample { thread, cpu, stack, .. } = sample;
        let (source, event) =
            (WeightSource::Event(sample.event), recording.events.get(sample.event));
        let labelled = Labelled { thread, comm, cpu, payload: Some((event, fields)) };
        self.add(recording, source, stack, Sum::of(weight), labelled);
        // The idle task's rest is no work, so it makes no bar of the timeline and no spike.
        if self.keeps_everything() && event.stats.has_times && !recording.stacks.is_idle(stack) {
            self.slices.add_sample(source, recording.since_start(sample.time), stack, weight);
        }
    }

    fn timed_call(&mut self, recording: &Recording, call: Marker<'_>, time: u64, comm: &[u8]) {
        let ResolvedSample { thread, cpu, stack, event, time: start, .. } = call.sample;
        let (source, payload) =
            (WeightSource::Event(event), Some((recording.events.get(event), call.fields)));
        self.add(recording, source, stack, Sum::of(time), Labelled { thread, comm, cpu, payload });
        if self.keeps_everything() && time > 0 {
            self.slices.add_span(source, recording.since_start(start), stack, time);
        }
    }

    fn wait_phase(&mut self, recording: &Recording, phase: WaitPhase) {
        let WaitPhase { source, thread, stack, length, .. } = phase;
        let sum = Sum { count: phase.is_first.into(), ..Sum::of(length) };
        let comm = recording.threads.get(thread).comm();
        let labelled = Labelled { thread, comm, cpu: None, payload: None };
        self.add(recording, source, stack, sum, labelled);
        if self.keeps_everything()
            && let Some(start) = phase.start
        {
            self.slices.add_span(source, recording.since_start(start), stack, length);
        }
    }

    fn keeps_turns(&self) -> bool {
        true
    }

    fn turn(&mut self, thread: ThreadId, place: Place, length: u64) {
        self.latencies.add_turn(thread, place, length);
    }

    fn turns_of_thread(&mut self, turns: ThreadTurns) {
        self.latencies.turns.push(turns);
    }

    fn marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        if matches!(self.split, Split::Everything | Split::Latencies { .. }) {
            self.latencies.add_marker(recording, marker);
        }
    }

    fn wait(&mut self, recording: &Recording, thread: ThreadId, wait: Wait) {
        if matches!(self.split, Split::Everything | Split::Latencies { .. }) {
            self.waits.entry((wait.source, thread)).or_default().add(wait);
            self.latencies.add_wait(recording, thread, wait);
        }
    }
}
