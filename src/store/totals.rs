//! The store that only adds up.

use foldhash::HashMap;

use super::interface::{Marker, ResolvedSample, Store};
use crate::intern::Texts;
use crate::model::{ChosenEvents, EventId, EventKind, Fields, Recording, StackId, ThreadId};
use crate::model::{Wait, WaitEnd, WaitSource};
use crate::record::Value;

/// What keeps samples with one stack apart.
#[derive(Default)]
pub enum Split {
    #[default]
    Nothing,
    Comm,
    /// The label is these fields' values, packed.
    Fields(Vec<String>),
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    /// Periods for samples, nanoseconds for intervals.
    pub weight: u64,
    pub greatest: u64,
}

#[derive(Default)]
pub struct Totals {
    split: Split,
    labels: Texts,
    label: Vec<u8>,
    stacks: HashMap<(EventId, u32, StackId), Sum>,
    pub threads: HashMap<(EventId, ThreadId), Sum>,
    /// Each with how many of their ends are estimates.
    pub waits: HashMap<(WaitSource, StackId), (Sum, u64)>,
    pub syscalls: HashMap<(EventId, Option<i32>), Sum>,
}

/// The fields that every sample has. A payload's field of the same name is `payload.NAME`.
pub const SAMPLE_FIELDS: [&str; 4] = ["comm", "pid", "tid", "cpu"];

impl Sum {
    fn of(weight: u64) -> Self {
        Self { count: 1, weight, greatest: weight }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.weight = self.weight.saturating_add(other.weight);
        self.greatest = self.greatest.max(other.greatest);
    }
}

impl Totals {
    pub fn new(split: Split) -> Self {
        Self { split, ..Self::default() }
    }

    /// The chosen samples by label and stack, in no particular order.
    pub fn samples(&self, choice: &ChosenEvents) -> impl Iterator<Item = (u32, StackId, Sum)> {
        let chosen = self.stacks.iter().filter(|((event, ..), _)| choice.has(*event));
        chosen.map(|(&(_, label, stack), &sum)| (label, stack, sum))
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
        let label = match &self.split {
            Split::Nothing => 0,
            Split::Comm => self.labels.intern(comm),
            Split::Fields(names) => {
                self.label.clear();
                let (threads, event) = (&recording.threads, recording.events.get(sample.event));
                for (index, name) in names.iter().enumerate() {
                    let value = match name.as_str() {
                        "comm" => Some(Value::Text(comm)),
                        "pid" => Some(Value::Integer(threads.process(sample.thread).pid.into())),
                        "tid" => Some(Value::Integer(threads.get(sample.thread).tid().into())),
                        "cpu" => sample.cpu.map(|cpu| Value::Integer(cpu.into())),
                        key => {
                            event.columns.get(fields, key.strip_prefix("payload.").unwrap_or(key))
                        }
                    };
                    value.inspect(|&value| Fields::append(index, value, &mut self.label));
                }
                self.labels.intern(&self.label)
            }
        };
        let sum = Sum::of(weight);
        self.stacks.entry((sample.event, label as u32, sample.stack)).or_default().add(sum);
        if let Split::Nothing = self.split {
            self.threads.entry((sample.event, sample.thread)).or_default().add(sum);
        }
    }

    fn marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        let event = recording.events.get(marker.sample.event);
        if event.kind.is_syscall() && matches!(event.kind, EventKind::Enter(_)) {
            let end = marker.exit.filter(|_| event.stats.has_times).map(|(time, _)| time);
            let length = end.map_or(0, |end| end - marker.sample.time);
            self.syscalls
                .entry((marker.sample.event, marker.syscall))
                .or_default()
                .add(Sum::of(length));
        }
    }

    fn wait(&mut self, _: ThreadId, wait: Wait) {
        let (sum, estimated) = self.waits.entry((wait.source, wait.stack)).or_default();
        sum.add(Sum::of(wait.length()));
        *estimated += u64::from(matches!(wait.ending, WaitEnd::Estimate | WaitEnd::Unfinished));
    }
}
