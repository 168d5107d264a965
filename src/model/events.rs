//! The events of a recording, and what was learnt about each.

use foldhash::HashMap;

use super::capture::CaptureId;
use super::columns::{Column, Columns};
use super::gaps::Gaps;
use super::header::{Header, SHORTEST_CLOCK_PERIOD, Sampling};
use super::stacks::Roots;
use crate::diagnostics::{Occurrences, Position};
use crate::intern::{Texts, index_type};
use crate::record::{
    CallKind, EventKind, EventName, Fields, PayloadGrammar, Sample, Value, syscall_name,
};
use crate::text::{printable, some_of};

index_type!(EventId);

index_type! {
    /// The same for all spellings of one event, in all captures: `cycles:u`, `cpu_core/cycles/` and
    /// `cpu-cycles` share one.
    BaseEventId
}

/// One event, as perf names it.
pub struct Event {
    /// The name as printed.
    pub name: String,
    /// See [`Self::counted`].
    counted: Vec<u8>,
    pub kind: EventKind,
    /// Whether it is `context-switches`: a counter, whose samples have the stack of a thread that
    /// leaves the CPU.
    pub counts_switches: bool,
    pub capture: CaptureId,
    pub base_event: BaseEventId,
    /// `None` if the text has no header.
    pub sampling: Option<Sampling>,
    /// An enter's exit, or an exit's enter, once both were seen.
    pub paired_event: Option<EventId>,
    /// Whether each sample is kept as a marker too, for the sake of its fields.
    pub has_markers: bool,
    pub columns: Columns,
    pub stats: EventStats,
    /// The number of its samples, whatever the filter.
    pub seen: u64,
}

/// What is known of an event's samples that passed the filter.
#[derive(Default)]
pub struct EventStats {
    pub samples: Occurrences,
    /// The sum of the periods, each 1 where none is printed.
    pub period_sum: u128,
    /// The sum of their weights under `--weight`.
    pub weight: u128,
    /// The number and the periods of the samples that `--focus` and `--ignore` leave.
    pub focused: (u64, u128),
    /// The samples that weigh 0 because their weight is unknown: the field of `--weight` is missing,
    /// negative or no number, or their call has no exit.
    pub bad_weights: Occurrences,
    /// How many of them entered a call whose duration is known.
    pub timed_calls: u64,
    /// The times between two samples of one thread, unless the periods tell them.
    pub gaps: Gaps,
    /// The least and the greatest period that was printed.
    pub periods: Option<(u64, u64)>,
    /// The weight of the stacks that do not reach their thread's start.
    pub open_roots: Roots,
    /// Whether `--hide` or `--hide-system` took the leaf off any of the stacks.
    pub has_hidden_leaves: bool,
    pub has_frames: bool,
    pub has_chains: bool,
    /// How many call chains were printed that have no frames.
    pub empty_chains: u64,
    pub has_cpus: bool,
    pub has_times: bool,
    /// Whether its stacks were rebuilt from branches.
    pub is_trace: bool,
}

/// All events, in order of appearance.
#[derive(Default)]
pub struct Events {
    events: Vec<Event>,
    base_names: Texts,
    /// The capture that is being read. Its events are the last ones, and `names` has theirs.
    capture: CaptureId,
    names: Texts,
    /// This capture's events that start or end a call, by the name of their tracepoint, such as
    /// `raw_syscalls:sys_enter`. An event's own name would not do, because the user can set it with
    /// `/name=…/`. If several events record one tracepoint, this has the first.
    enters_and_exits: HashMap<Vec<u8>, EventId>,
}

impl Event {
    pub fn parsed_name(&self) -> EventName<'_> {
        EventName::parse(self.name.as_bytes())
    }

    /// What it counts and at which privilege levels, as far as the input states that. For example,
    /// `perf record --all-user` leaves the kernel out, but puts no `:u` into the name.
    pub fn counted(&self) -> EventName<'_> {
        EventName::parse(&self.counted)
    }

    /// The name for messages and markers.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { "[unnamed event]" } else { &self.name }
    }

    /// The name without a tracepoint's group, for a narrow label: `sched_switch`, or `read`.
    pub fn short_name(&self) -> &str {
        match self.call_name().split_once(':') {
            Some((_, name)) if self.kind.is_tracepoint() => name,
            _ if self.kind.is_syscall() => self.call_name(),
            _ => self.title(),
        }
    }

    /// Whether it ends calls whose starts were recorded too.
    pub fn is_paired_exit(&self) -> bool {
        matches!(self.kind, EventKind::Exit(_)) && self.paired_event.is_some()
    }

    /// The name of the calls that it starts, unless they are raw system calls.
    pub fn call_name(&self) -> &str {
        let syscall = syscall_name(self.counted().base);
        syscall.and_then(|name| str::from_utf8(name).ok()).unwrap_or(&self.name)
    }

    /// The number of a raw system call, from the `fields` of one of this event's samples.
    pub fn syscall_number(&self, fields: Fields<'_>) -> Option<i32> {
        let is_raw = self.kind.call() == Some(CallKind::RawSyscall);
        if is_raw { self.columns.integer(fields, "NR") } else { None }
    }

    /// Whether `column`, a field of the exit that belongs to this enter, only names the call again.
    /// A marker then shows it once.
    pub fn is_repeated_by_exit(&self, column: &Column) -> bool {
        ["NR", "address", "__syscall_nr"].contains(&column.key.as_str())
            && self.columns.has(&column.key)
    }

    /// The true period of one of its samples, for which perf `printed` a period or none.
    pub fn period(&self, printed: Option<u64>) -> Option<u64> {
        self.sampling.map_or(printed, |sampling| sampling.period(self.kind, printed))
    }

    /// The period of a sample of `sched_stat_*`: the nanoseconds among its `fields`. The kernel gives
    /// such a sample that period, but by default perf prints none for a tracepoint.
    pub fn stated_nanoseconds(&self, fields: Fields<'_>) -> Option<u64> {
        match ["runtime", "delay"].into_iter().find_map(|key| self.columns.get(fields, key))? {
            Value::Integer(nanoseconds) => nanoseconds.try_into().ok(),
            _ => None,
        }
    }

    /// Whether the header says that only some of this tracepoint's events were recorded.
    pub fn skips_events(&self) -> bool {
        self.kind.is_tracepoint() && self.sampling.is_some_and(Sampling::skips_tracepoint_events)
    }

    /// Whether it is a clock, and all its periods are shorter than the kernel's timer can be.
    pub fn has_impossible_periods(&self) -> bool {
        self.kind == EventKind::Clock
            && self.stats.periods.is_some_and(|(_, greatest)| greatest < SHORTEST_CLOCK_PERIOD)
    }

    pub fn has_periods_of_cpu_time(&self) -> bool {
        self.kind == EventKind::Clock && self.stats.periods.is_some()
    }

    /// Whether its periods are cycles of a CPU at work. No kernel samples every few thousand cycles,
    /// so smaller periods are made up, as the frequency is that perf prints after `--no-period`.
    pub fn has_periods_of_cycles(&self) -> bool {
        let is_real = |(_, greatest)| greatest >= SHORTEST_CLOCK_PERIOD;
        self.kind == EventKind::Cycles
            && !self.stats.is_trace
            && self.stats.periods.is_some_and(is_real)
    }

    /// Whether its samples have no place in time. Those of `offcpu-time` get one from the waits.
    pub fn is_untimed(&self) -> bool {
        !self.stats.has_times && self.kind != EventKind::OffCpuTime
    }
}

impl EventStats {
    pub fn has_periods_above_one(&self) -> bool {
        self.periods.is_some_and(|(_, greatest)| greatest > 1)
    }

    /// Counts a sample. `period` is the printed one, unless `--time` has cut it.
    pub fn add(
        &mut self,
        printed: &Sample<'_>,
        period: Option<u64>,
        position: Position,
        is_in_focus: bool,
    ) {
        let amount = u128::from(period.unwrap_or(1));
        self.samples.add(1, position);
        self.period_sum += amount;
        if is_in_focus {
            self.focused = (self.focused.0 + 1, self.focused.1 + amount);
        }
        if let Some(period) = period {
            let (least, greatest) = self.periods.unwrap_or((period, period));
            self.periods = Some((least.min(period), greatest.max(period)));
        }
        self.has_frames |= !printed.callchain.is_empty();
        self.has_chains |= printed.has_chain;
        self.empty_chains += u64::from(printed.has_empty_chain);
        self.has_cpus |= printed.sample_id.cpu.is_some();
    }
}

impl Events {
    pub fn get(&self, event: EventId) -> &Event {
        &self.events[event.index()]
    }

    pub fn get_mut(&mut self, event: EventId) -> &mut Event {
        &mut self.events[event.index()]
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn all(&self) -> impl Iterator<Item = &Event> {
        self.events.iter()
    }

    /// The events that have samples which passed the filter.
    pub fn counted(&self) -> impl Iterator<Item = (EventId, &Event)> + Clone {
        let all = self.events.iter().enumerate().map(|(index, event)| (index.into(), event));
        all.filter(|(_, event)| event.stats.samples.count > 0)
    }

    /// How many samples each name has in all captures together.
    pub fn counts_by_name(&self) -> HashMap<&str, u64> {
        let mut counts = HashMap::default();
        for (_, event) in self.counted() {
            *counts.entry(event.name.as_str()).or_default() += event.stats.samples.count;
        }
        counts
    }

    /// `cycles (120), page-faults (7)`, for the events that pass `include`.
    pub fn describe(&self, include: impl Fn(EventId) -> bool) -> String {
        let (mut titles, mut counts) = (Texts::default(), Vec::new());
        for (_, event) in self.counted().filter(|&(id, _)| include(id)) {
            let index = titles.intern(event.title().as_bytes());
            counts.resize(titles.len(), 0);
            counts[index] += event.stats.focused.0;
        }
        let describe = |(index, count)| format!("{} ({count})", printable(titles.get(index)));
        some_of(counts.iter().enumerate().map(describe))
    }

    /// From here on, every name is that of a new event.
    pub fn start_capture(&mut self, capture: CaptureId) {
        (self.capture, self.names, self.enters_and_exits) =
            (capture, Texts::default(), HashMap::default());
    }

    /// The event of this name. A new one is judged by its name and its first payload.
    pub(super) fn intern(&mut self, sample: &Sample<'_>, header: &Header) -> EventId {
        let earlier = self.events.len() - self.names.len();
        let id = EventId::from(earlier + self.names.intern(sample.event));
        if id.index() == self.events.len() {
            self.add(id, sample, header);
        }
        id
    }

    fn add(&mut self, id: EventId, sample: &Sample<'_>, header: &Header) {
        let Sample { event: name, payload, .. } = *sample;
        let (parsed, counted) = (EventName::parse(name), EventName::parse(sample.counted));
        let kind = EventKind::of(counted, payload);
        let base_event = BaseEventId::from(self.base_names.intern(&parsed.identity()));
        let paired_event = kind
            .paired_name(counted.base)
            .and_then(|name| self.enters_and_exits.get(&name).copied())
            .filter(|&other| self.get(other).paired_event.is_none());
        if kind.call().is_some() {
            self.enters_and_exits.entry(counted.base.into()).or_insert(id);
        }
        if let Some(other) = paired_event {
            self.get_mut(other).paired_event = Some(id);
        }
        let is_counter = matches!(kind, EventKind::Counter | EventKind::Branches);
        let columns = Columns::new(PayloadGrammar::of_event(sample.counted));
        let name = String::from_utf8_lossy(name).into_owned();
        self.events.push(Event {
            sampling: header.sampling(&name),
            name,
            kind,
            counted: sample.counted.into(),
            counts_switches: counted.usual_base() == b"context-switches",
            capture: self.capture,
            seen: 0,
            base_event,
            paired_event,
            has_markers: kind.is_tracepoint() || (is_counter && !payload.is_empty()),
            columns,
            stats: EventStats::default(),
        });
    }
}
