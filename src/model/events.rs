//! The events of a recording, and what was learnt about each.

use super::columns::{Column, Columns};
use super::event_kind::{CallKind, EventKind, syscall_name};
use super::fields::Fields;
use crate::diagnostics::Occurrences;
use crate::intern::{Texts, index_type};
use crate::record::{EventName, Layout};

index_type!(EventId);

index_type! {
    /// Shared by the events that differ only in PMU, terms and modifiers.
    BaseEventId
}

/// One event, as perf names it.
pub struct Event {
    /// The name as printed.
    pub name: String,
    pub kind: EventKind,
    pub base_event: BaseEventId,
    /// An enter's exit, or an exit's enter, once both were seen.
    pub paired_event: Option<EventId>,
    /// Whether each sample is kept as a marker too, for the sake of its fields.
    pub has_markers: bool,
    pub columns: Columns,
    pub stats: EventStats,
}

/// What is known of an event's samples that passed the filter.
#[derive(Default)]
pub struct EventStats {
    pub samples: Occurrences,
    /// The sum of the periods, each 1 where none is printed.
    pub period_sum: u128,
    /// The least and the greatest period that was printed.
    pub periods: Option<(u64, u64)>,
    pub has_frames: bool,
    pub has_chains: bool,
    /// Whether a call chain was printed that has no frames.
    pub has_empty_chains: bool,
    pub has_cpus: bool,
    pub has_times: bool,
    /// Whether its stacks were rebuilt from branches.
    pub is_trace: bool,
}

/// All events, in order of appearance.
#[derive(Default)]
pub struct Events {
    events: Vec<Event>,
    names: Texts,
    base_names: Texts,
    /// For each base name, the first event that had it.
    first_with_base: Vec<EventId>,
}

impl Event {
    pub fn parsed_name(&self) -> EventName<'_> {
        EventName::parse(self.name.as_bytes())
    }

    /// The name for messages and markers.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { "[unnamed event]" } else { &self.name }
    }

    /// The name of the calls that it starts, unless they are raw system calls.
    pub fn call_name(&self) -> &str {
        let syscall = syscall_name(self.parsed_name().base);
        syscall.and_then(|name| str::from_utf8(name).ok()).unwrap_or(&self.name)
    }

    /// The number of a raw system call, from the `fields` of one of this event's samples.
    pub fn syscall_number(&self, fields: Fields<'_>) -> Option<i32> {
        let is_raw = self.kind.call() == Some(CallKind::RawSyscall);
        is_raw.then(|| self.columns.integer(fields, "NR")).flatten()
    }

    /// Whether a column of this enter's exit only names the call again, by number or by address.
    pub fn is_repeated_by_exit(&self, column: &Column) -> bool {
        ["NR", "address", "__syscall_nr"].contains(&column.key.as_str())
            && self.columns.has(&column.key)
    }

    /// Whether its samples have no place in time. Those of `offcpu-time` get one from the waits.
    pub fn is_untimed(&self) -> bool {
        !self.stats.has_times && self.kind != EventKind::OffCpuTime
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

    /// The events that have samples which passed the filter.
    pub fn counted(&self) -> impl Iterator<Item = (EventId, &Event)> + Clone {
        let all = self.events.iter().enumerate().map(|(index, event)| (index.into(), event));
        all.filter(|(_, event)| event.stats.samples.count > 0)
    }

    /// The event of this name. A new one is judged by its name and its first payload.
    pub fn intern(&mut self, name: &[u8], payload: &[u8]) -> EventId {
        let id = EventId::from(self.names.intern(name));
        if id.index() == self.events.len() {
            self.add(id, name, payload);
        }
        id
    }

    fn add(&mut self, id: EventId, name: &[u8], payload: &[u8]) {
        let parsed = EventName::parse(name);
        let kind = EventKind::of(parsed, payload);
        let base_event = BaseEventId::from(self.base_names.intern(parsed.base));
        if base_event.index() == self.first_with_base.len() {
            self.first_with_base.push(id);
        }
        let paired_event = kind
            .paired_name(parsed.base)
            .and_then(|name| Some(self.first_with_base[self.base_names.find(&name)?]))
            .filter(|&other| self.get(other).paired_event.is_none());
        if let Some(other) = paired_event {
            self.get_mut(other).paired_event = Some(id);
        }
        let is_counter = matches!(kind, EventKind::Counter | EventKind::Branches);
        self.events.push(Event {
            name: String::from_utf8_lossy(name).into(),
            kind,
            base_event,
            paired_event,
            has_markers: kind.is_tracepoint() || (is_counter && !payload.is_empty()),
            columns: Columns::new(Layout::of(parsed)),
            stats: EventStats::default(),
        });
    }
}
