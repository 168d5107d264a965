//! Pairs each enter on a thread with its exit, which makes a call: a system call, or a probe with
//! its return probe.
//!
//! All samples are paired, even those that a filter leaves out. Otherwise the enter of one call
//! could meet the exit of a later one. The filters judge a call by its enter.
//!
//! A system call can be reported twice, by `raw_syscalls:sys_enter` and by
//! `syscalls:sys_enter_read`, say. Both become markers, but one is marked as the other's *twin*,
//! and is not counted.

use std::collections::VecDeque;

use super::context::{SampleContext, Selection};
use super::sink::Sink;
use crate::measure::enters_wanted_calls;
use crate::model::{EventId, PerThread, StackId, Syscall, ThreadId};
use crate::record::{CallKind, EventKind, Fields};
use crate::store::{Marker, ResolvedSample};

/// The deepest nesting of probes. Past it, the oldest entry is given up.
const NESTING_LIMIT: usize = 1024;

/// A probe that was entered this often without any return has no return probe.
const MAX_UNPAIRED_ENTRIES: u64 = 10_000;

/// An enter that waits for its exit.
struct OpenCall {
    sample: ResolvedSample,
    syscall: Option<Syscall>,
    fields: Vec<u8>,
    selection: Selection,
    /// Whether it passed all filters, `--focus` and `--ignore` included.
    passed_filters: bool,
    /// The thread's [`OpenCalls::counted_time`] when it was entered.
    counted_before: u64,
    /// Whether it is the twin of another call. `None` until it has been matched with one.
    is_twin: Option<bool>,
}

/// One thread's open calls. System calls do not nest; probed functions do.
#[derive(Default)]
struct OpenCalls {
    raw_syscall: Option<OpenCall>,
    syscall: Option<OpenCall>,
    probes: VecDeque<OpenCall>,
    /// The sum of the time that finished calls were given. Whatever is added to it while a call is
    /// open belongs to the calls within that one, and is taken off its own time.
    counted_time: u64,
}

/// Turns samples into markers: intervals where an enter has its exit, and else instants.
#[derive(Default)]
pub struct CallTracker {
    threads: PerThread<Option<Box<OpenCalls>>>,
    /// The buffer of the last finished call, so that the next needs no new one.
    spare_fields: Vec<u8>,
}

impl OpenCall {
    fn instant(&self) -> Marker<'_> {
        Marker {
            sample: self.sample,
            fields: Fields(&self.fields),
            exit: None,
            syscall: self.syscall,
            is_twin: self.is_twin == Some(true),
        }
    }

    /// Whether `exit` ends this call. `enter_event` is the event whose calls such an exit can end.
    fn is_ended_by(&self, exit: Marker<'_>, enter_event: Option<EventId>) -> bool {
        let number = |syscall: Option<Syscall>| syscall.map(|syscall| syscall.number);
        // `rt_sigreturn` leaves with the number -1.
        let is_same_call = [number(self.syscall), Some(-1)].contains(&number(exit.syscall));
        Some(self.sample.event) == enter_event
            && is_same_call
            && self.sample.time <= exit.sample.time
    }
}

impl OpenCalls {
    /// Adds an enter, and gives the open call that has to make room for it.
    fn push(&mut self, kind: CallKind, mut call: OpenCall) -> Option<OpenCall> {
        call.counted_before = self.counted_time;
        match kind {
            CallKind::RawSyscall => self.raw_syscall.replace(call),
            CallKind::Syscall => self.syscall.replace(call),
            CallKind::Probe => {
                self.probes.push_back(call);
                if self.probes.len() > NESTING_LIMIT { self.probes.pop_front() } else { None }
            }
        }
    }

    /// Takes the open call that an exit may belong to.
    fn pop(&mut self, kind: CallKind, enter_event: Option<EventId>) -> Option<OpenCall> {
        match kind {
            CallKind::RawSyscall => self.raw_syscall.take(),
            CallKind::Syscall => self.syscall.take(),
            CallKind::Probe => {
                let is_entry = |call: &OpenCall| Some(call.sample.event) == enter_event;
                self.probes.remove(self.probes.iter().rposition(is_entry)?)
            }
        }
    }

    /// Matches a system call that is over with the other event's report of it, if that is still
    /// open, and makes one of them the twin. The one that counts is one that `--event` admits and
    /// that has an exit. If both are, it is the one whose event tells the call's name.
    fn match_twins(&mut self, sink: &Sink, call: &mut OpenCall, has_exit: bool) {
        let (recording, wanted) = (sink.recording(), sink.settings().event.as_deref());
        let event_of = |call: &OpenCall| recording.events.get(call.sample.event);
        let (other, is_named) = match event_of(call).kind.call() {
            Some(CallKind::RawSyscall) => (&mut self.syscall, false),
            Some(CallKind::Syscall) => (&mut self.raw_syscall, true),
            _ => return,
        };
        let (Some(other @ OpenCall { is_twin: None, .. }), None) = (other, call.is_twin) else {
            return;
        };
        let (raw, named) = if is_named { (&*other, &*call) } else { (&*call, &*other) };
        let header = &recording.capture(recording.current_capture()).header;
        let raw_name = raw.syscall.and_then(|syscall| header.syscall_name(syscall));
        // The kernel calls some by another name, such as `newfstat` for `fstat`.
        if !has_exit && raw_name.is_some_and(|name| !event_of(named).call_name().contains(name)) {
            return;
        }
        let is_wanted = |call: &OpenCall| enters_wanted_calls(wanted, event_of(call));
        let counts = (is_wanted(call), has_exit, is_named)
            > (is_wanted(other), event_of(other).paired_event.is_some(), !is_named);
        (call.is_twin, other.is_twin) = (Some(!counts), Some(counts));
    }

    /// The time inside a call that ends at `end`, without that of the calls within it. `None` unless
    /// `--weight duration` counts it.
    fn own_time(&mut self, sink: &mut Sink, call: &OpenCall, end: u64) -> Option<u64> {
        let (event, settings) = (sink.recording().events.get(call.sample.event), sink.settings());
        if call.is_twin == Some(true)
            || !settings.weight.times_calls(settings.event.as_deref(), event)
        {
            return None;
        }
        let own = (end - call.sample.time).saturating_sub(self.counted_time - call.counted_before);
        self.counted_time = self.counted_time.saturating_add(own);
        if call.selection == Selection::Selected {
            sink.count_call_time(call.sample, own);
        }
        Some(own)
    }

    /// Passes `call` on as an instant, because its exit will not come.
    fn give_up(&mut self, sink: &mut Sink, thread: ThreadId, call: &mut OpenCall) {
        self.match_twins(sink, call, false);
        if call.passed_filters {
            sink.call(thread, call.instant(), None);
        }
    }
}

impl CallTracker {
    /// Takes any sample.
    pub fn sample(&mut self, sink: &mut Sink, sample: &SampleContext<'_>, passed_filters: bool) {
        let SampleContext { resolved: sample, thread, has_time, fields, selection, .. } = *sample;
        let event = sink.recording().events.get(sample.event);
        if !event.has_markers {
            return;
        }
        let paired_event = event.paired_event;
        let syscall = event.syscall_number(fields).map(|number| Syscall {
            number,
            is_compat: sink.recording().stacks.is_in_compat_syscall(sample.stack),
        });
        let marker = Marker { sample, fields, exit: None, syscall, is_twin: false };
        // A pool stands for many threads, whose enters and exits would get mixed up.
        let can_pair = (paired_event.is_some()
            || event.kind.is_syscall()
            || event.seen <= MAX_UNPAIRED_ENTRIES)
            && !sink.recording().threads.get(thread).is_pool();
        match event.kind {
            EventKind::Enter(kind) => {
                let mut buffer = std::mem::take(&mut self.spare_fields);
                fields.0.clone_into(&mut buffer);
                let call = OpenCall {
                    sample,
                    syscall,
                    fields: buffer,
                    selection,
                    passed_filters,
                    counted_before: 0,
                    is_twin: None,
                };
                let open = self.open_calls(thread);
                if let Some(mut call) = if can_pair { open.push(kind, call) } else { Some(call) } {
                    open.give_up(sink, thread, &mut call);
                    self.spare_fields = call.fields;
                }
                return;
            }
            EventKind::Exit(kind) if can_pair => {
                let open = self.open_calls(thread);
                match open.pop(kind, paired_event) {
                    Some(mut call) if call.is_ended_by(marker, paired_event) => {
                        open.match_twins(sink, &mut call, true);
                        let time =
                            if has_time { open.own_time(sink, &call, sample.time) } else { None };
                        if call.passed_filters {
                            let whole =
                                Marker { exit: Some((sample.time, fields)), ..call.instant() };
                            sink.call(thread, whole, time);
                        }
                        self.spare_fields = call.fields;
                        return;
                    }
                    Some(mut call) => open.give_up(sink, thread, &mut call),
                    None => {}
                }
            }
            _ => {}
        }
        if passed_filters {
            sink.marker(marker);
        }
    }

    fn open_calls(&mut self, thread: ThreadId) -> &mut OpenCalls {
        self.threads.get_mut(thread).get_or_insert_default()
    }

    /// Makes instants of a thread's open calls, whose exits will not come.
    pub fn close(&mut self, sink: &mut Sink, thread: ThreadId) {
        let Some(mut open) = self.threads.take(thread) else { return };
        while let Some(mut call) = (open.probes.pop_front())
            .or_else(|| open.raw_syscall.take())
            .or_else(|| open.syscall.take())
        {
            open.give_up(sink, thread, &mut call);
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let calls = self.threads.values_mut().flatten().flat_map(|open| {
            open.probes.iter_mut().chain(&mut open.raw_syscall).chain(&mut open.syscall)
        });
        calls.map(|call| &mut call.sample.stack)
    }
}
