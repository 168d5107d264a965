//! The store that only adds up.

use foldhash::HashMap;

use super::interface::{Marker, ResolvedSample, Store, WaitPhase};
use super::latencies::Latencies;
use super::slices::TimeSlices;
use crate::intern::Texts;
use crate::measure::{Measure, WeightSource};
use crate::model::{CaptureId, Event, EventId, Fields, Recording};
use crate::model::{StackId, State, Syscall, ThreadId, Wait, WaitEnd, WaitSource};
use crate::record::{EventKind, Value};

/// What is kept apart, besides stacks.
#[derive(Clone, Default)]
pub enum Split {
    #[default]
    Nothing,
    /// Threads, stretches of time, waits and system calls each get totals of their own.
    Everything,
    /// The label is the thread's name.
    Comm,
    /// The label is these fields' values, packed.
    Fields(Vec<String>),
    /// The lengths of single waits and calls, and this many of each thread's longest.
    Latencies { longest_kept: usize },
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    pub weight: u64,
    pub greatest: u64,
    /// The sum of the squares of the weights, from which their noise is estimated.
    pub squares: f64,
}

/// What the waits in one row of a report have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WaitKey {
    pub stack: StackId,
    pub state: State,
    pub capture: CaptureId,
    pub source: WaitSource,
}

#[derive(Default)]
pub struct WaitSum {
    pub sum: Sum,
    /// How many of them have an end that the text does not give.
    pub estimated: u64,
    /// How many each waker ended, by the label of its name.
    pub wakers: HashMap<u32, u64>,
}

#[derive(Default)]
pub struct Totals {
    split: Split,
    labels: Texts,
    label: Vec<u8>,
    stacks: HashMap<(WeightSource, u32, StackId), Sum>,
    threads: HashMap<(WeightSource, ThreadId), Sum>,
    pub slices: TimeSlices,
    pub latencies: Latencies,
    pub waits: HashMap<WaitKey, WaitSum>,
    pub syscalls: HashMap<(EventId, Option<Syscall>), Sum>,
}

/// The fields that every sample has. A payload's field of the same name is `payload.NAME`.
pub const SAMPLE_FIELDS: [&str; 4] = ["comm", "pid", "tid", "cpu"];

/// What a label can be made from.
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

    fn times(self, factor: u64) -> Self {
        Self {
            weight: self.weight.saturating_mul(factor),
            greatest: self.greatest.saturating_mul(factor),
            squares: self.squares * (factor as f64).powi(2),
            ..self
        }
    }
}

impl Totals {
    pub fn new(split: Split) -> Self {
        let mut labels = Texts::default();
        // Label 0, which all have where nothing is split.
        labels.intern(b"");
        let latencies = match split {
            Split::Latencies { longest_kept } => Latencies::new(longest_kept),
            _ => Latencies::default(),
        };
        Self { split, labels, latencies, ..Self::default() }
    }

    /// What has weight, by source, label and stack, in no particular order.
    pub fn by_source(
        &self,
        measure: &Measure,
    ) -> impl Iterator<Item = (WeightSource, u32, StackId, Sum)> {
        self.stacks.iter().filter_map(|(&(source, label, stack), sum)| {
            Some((source, label, stack, sum.times(measure.factor(source)?)))
        })
    }

    /// The same without the sources and labels. A stack may come several times.
    pub fn stacks(&self, measure: &Measure) -> impl Iterator<Item = (StackId, Sum)> {
        self.by_source(measure).map(|(_, _, stack, sum)| (stack, sum))
    }

    /// The same by thread.
    pub fn threads(&self, measure: &Measure) -> impl Iterator<Item = (ThreadId, Sum)> {
        let threads = self.threads.iter();
        threads.filter_map(|(&(source, thread), sum)| {
            Some((thread, sum.times(measure.factor(source)?)))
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
            Split::Nothing | Split::Latencies { .. } => 0,
            Split::Everything => {
                self.threads.entry((source, of.thread)).or_default().add(sum);
                0
            }
            Split::Comm => self.labels.intern(of.comm),
            Split::Fields(names) => {
                self.label.clear();
                for (index, name) in names.iter().enumerate() {
                    of.field(recording, name)
                        .inspect(|&value| Fields::append(index, value, &mut self.label));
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
        let id = |id: i32| thread.has_real_ids().then_some(Value::Integer(id.into()));
        match name {
            "comm" => Some(Value::Text(self.comm)),
            "pid" => id(recording.threads.process(self.thread).pid),
            "tid" => id(thread.tid()),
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
        if self.keeps_everything() && event.stats.has_times {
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
        self.add(
            recording,
            source,
            stack,
            sum,
            Labelled { thread, comm, cpu: None, payload: None },
        );
        if let Some(start) = phase.start.filter(|_| self.keeps_everything()) {
            self.slices.add_span(source, recording.since_start(start), stack, length);
        }
    }

    fn marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        if matches!(self.split, Split::Latencies { .. }) {
            return self.latencies.add_marker(recording, marker);
        }
        let event = recording.events.get(marker.sample.event);
        if self.keeps_everything()
            && event.kind.is_syscall()
            && matches!(event.kind, EventKind::Enter(_))
        {
            let end = marker.exit.filter(|_| event.stats.has_times).map(|(time, _)| time);
            let length = end.map_or(0, |end| end - marker.sample.time);
            self.syscalls
                .entry((marker.sample.event, marker.syscall))
                .or_default()
                .add(Sum::of(length));
        }
    }

    fn wait(&mut self, recording: &Recording, thread: ThreadId, wait: Wait) {
        if matches!(self.split, Split::Latencies { .. }) {
            return self.latencies.add_wait(recording, thread, wait);
        }
        if !self.keeps_everything() {
            return;
        }
        let Wait { stack, state, source, .. } = wait;
        let key = WaitKey { stack, state, capture: recording.current_capture(), source };
        let row = self.waits.entry(key).or_default();
        row.sum.add(Sum::of(wait.length()));
        row.estimated += u64::from(matches!(wait.ending, WaitEnd::Estimate | WaitEnd::Unfinished));
        if let Some(wakeup) = wait.woken {
            let name = self.labels.intern(recording.waker_name(wakeup).as_bytes());
            *row.wakers.entry(name as u32).or_default() += 1;
        }
    }
}
