//! The events of a recording, and what was learnt about each.

use super::columns::Columns;
use crate::intern::{Texts, index_type};
use crate::record::{EventName, Layout};

index_type!(EventId);

/// An event's part in an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    None,
    RawSyscallEnter,
    RawSyscallExit,
    SyscallEnter,
    SyscallExit,
    /// Any probe, since its `__return` may be yet to come.
    ProbeEntry,
    ProbeReturn,
}

impl Pairing {
    pub fn is_enter(self) -> bool {
        matches!(self, Self::RawSyscallEnter | Self::SyscallEnter | Self::ProbeEntry)
    }

    pub fn is_exit(self) -> bool {
        self != Self::None && !self.is_enter()
    }
}

pub struct Event {
    /// As printed.
    pub name: String,
    /// Events that differ only in PMU, terms and modifiers have the same.
    pub family: usize,
    pub layout: Layout,
    pub pairing: Pairing,
    /// The other half of its intervals.
    pub partner: Option<EventId>,
    pub measures_cpu_time: bool,
    pub is_clock: bool,
    pub is_tracepoint: bool,
    pub is_branches: bool,
    /// `offcpu-time`: each sample is a wait as long as its period.
    pub is_wait_time: bool,
    /// Whether each sample is kept as a marker too, for the sake of its fields.
    pub has_markers: bool,
    pub columns: Columns,
    pub tally: Tally,
    /// The event that came after it last time.
    successor: EventId,
}

/// Counts only what passed the filter.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    /// The sum of periods, each 1 where none is printed.
    pub weight: u128,
    pub first_line: u64,
    /// The least and the greatest.
    pub periods: Option<(u64, u64)>,
    pub has_frames: bool,
    pub has_chains: bool,
    pub has_cpus: bool,
    pub has_times: bool,
    /// Whether its stacks were rebuilt from branches.
    pub is_trace: bool,
}

#[derive(Default)]
pub struct Events {
    events: Vec<Event>,
    names: Texts,
    families: Texts,
    /// For each family, the event that was met first.
    founders: Vec<EventId>,
    latest: EventId,
}

impl Event {
    pub fn parsed_name(&self) -> EventName<'_> {
        EventName::parse(self.name.as_bytes())
    }

    /// The name for messages and markers.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { "[unnamed event]" } else { &self.name }
    }

    /// What its intervals are called, unless they are raw system calls.
    pub fn interval_name(&self) -> &str {
        let base = str::from_utf8(self.parsed_name().base).unwrap_or_default();
        base.strip_prefix("syscalls:sys_enter_").unwrap_or(&self.name)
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

    /// Those with samples that passed the filter, in order of appearance.
    pub fn counted(&self) -> impl Iterator<Item = (EventId, &Event)> + Clone {
        let all = self.events.iter().enumerate().map(|(index, event)| (index.into(), event));
        all.filter(|(_, event)| event.tally.count > 0)
    }

    /// The event of this name. A new one is judged by its name and its first payload.
    pub fn intern(&mut self, name: &[u8], payload: &[u8]) -> EventId {
        // Events come in a rhythm, such as enter and exit.
        let guess = self.events.get(self.latest.index()).map(|latest| latest.successor);
        if let Some(guess) = guess.filter(|guess| self.names.get(guess.index()) == name) {
            self.latest = guess;
            return guess;
        }
        let id = EventId::from(self.names.intern(name));
        if id.index() == self.events.len() {
            self.add(id, name, payload);
        }
        self.events[self.latest.index()].successor = id;
        self.latest = id;
        id
    }

    fn add(&mut self, id: EventId, name: &[u8], payload: &[u8]) {
        let parsed = EventName::parse(name);
        let is_tracepoint = parsed.is_tracepoint();
        let (pairing, partner_name) =
            pairing(parsed.base, is_tracepoint && payload.starts_with(b"("));
        let family = self.families.intern(parsed.base);
        if family == self.founders.len() {
            self.founders.push(id);
        }
        let partner = self.families.find(&partner_name).map(|family| self.founders[family]);
        let partner = partner.filter(|&other| other != id && pairing != Pairing::None);
        let partner = partner.filter(|&other| self.get(other).partner.is_none());
        if let Some(other) = partner {
            self.get_mut(other).partner = Some(id);
        }
        let is_wait_time = parsed.base == b"offcpu-time";
        self.events.push(Event {
            name: String::from_utf8_lossy(name).into(),
            family,
            layout: Layout::of(parsed),
            pairing,
            partner,
            // Without a name, CPU time is by far the most likely.
            measures_cpu_time: parsed.measures_cpu_time()
                || (name.is_empty() && payload.is_empty()),
            is_clock: parsed.is_clock(),
            is_tracepoint,
            is_branches: parsed.base == b"branches",
            is_wait_time,
            has_markers: is_tracepoint
                || !(payload.is_empty() || parsed.measures_cpu_time() || is_wait_time),
            columns: Columns::default(),
            tally: Tally::default(),
            successor: id,
        });
    }
}

/// The event's part, and the name of the other half.
fn pairing(name: &[u8], is_probe: bool) -> (Pairing, Vec<u8>) {
    if name == b"raw_syscalls:sys_enter" {
        (Pairing::RawSyscallEnter, b"raw_syscalls:sys_exit".into())
    } else if name == b"raw_syscalls:sys_exit" {
        (Pairing::RawSyscallExit, b"raw_syscalls:sys_enter".into())
    } else if let Some(call) = name.strip_prefix(b"syscalls:sys_enter_") {
        (Pairing::SyscallEnter, [b"syscalls:sys_exit_", call].concat())
    } else if let Some(call) = name.strip_prefix(b"syscalls:sys_exit_") {
        (Pairing::SyscallExit, [b"syscalls:sys_enter_", call].concat())
    } else if let Some(probe) = name.strip_suffix(b"__return") {
        (Pairing::ProbeReturn, probe.into())
    } else if is_probe || name.starts_with(b"probe") {
        (Pairing::ProbeEntry, [name, b"__return"].concat())
    } else {
        (Pairing::None, Vec::new())
    }
}
