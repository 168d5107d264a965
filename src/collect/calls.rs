//! Pairs each enter on a thread with its exit, which makes a call: a system call, or a probe with
//! its return probe.
//!
//! All samples are paired, even those that a filter leaves out. Otherwise the enter of one call
//! could meet the exit of a later one. The filters judge a call by its enter.
//!
//! A system call can be reported twice, by `raw_syscalls:sys_enter` and by
//! `syscalls:sys_enter_read`, say. Both become markers, but its time is counted only once.

use std::collections::VecDeque;

use super::context::{SampleContext, Selection};
use super::sink::{CallTime, Sink};
use crate::model::{EventId, PerThread, StackId, Syscall, ThreadId};
use crate::record::{CallKind, EventKind, Fields};
use crate::store::{Marker, ResolvedSample, Store};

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
    /// The other event that reports the same system call, if there is one. If that event counts the
    /// time, this one does not.
    also_reported_by: Option<EventId>,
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

    /// Passes it on as an instant, because its exit will not come.
    fn give_up<S: Store>(&self, sink: &mut Sink<S>, thread: ThreadId) {
        if self.passed_filters {
            sink.call(thread, self.instant(), CallTime::Unknown);
        }
    }
}

impl OpenCalls {
    /// Adds an enter, and gives the open call that has to make room for it.
    fn push(&mut self, kind: CallKind, mut call: OpenCall) -> Option<OpenCall> {
        call.counted_before = self.counted_time;
        match kind {
            CallKind::RawSyscall => {
                self.syscall
                    .iter_mut()
                    .for_each(|named| named.also_reported_by = Some(call.sample.event));
                self.raw_syscall.replace(call)
            }
            CallKind::Syscall => {
                call.also_reported_by = self.raw_syscall.as_ref().map(|raw| raw.sample.event);
                self.syscall.replace(call)
            }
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

    /// What `--weight duration` makes of a call that ends at `end`, which is `None` in text without
    /// times.
    fn time<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        call: &OpenCall,
        end: Option<u64>,
    ) -> CallTime {
        let events = &sink.recording().events;
        let is_timed = |id| {
            let (event, settings) = (events.get(id), sink.settings());
            event.paired_event.is_some()
                && settings.weight.times_calls(settings.event.as_deref(), event)
        };
        let (Some(end), true) = (end, is_timed(call.sample.event)) else {
            return CallTime::Unknown;
        };
        if call.also_reported_by.is_some_and(is_timed) {
            return CallTime::CountedElsewhere;
        }
        // The raw event would count this call, but none of its exits has been seen yet. So the time
        // is counted here, and the raw call is told not to count it again when its exit does come.
        if call.also_reported_by.is_some()
            && let Some(raw) = &mut self.raw_syscall
        {
            raw.also_reported_by = Some(call.sample.event);
        }
        let own = (end - call.sample.time).saturating_sub(self.counted_time - call.counted_before);
        self.counted_time = self.counted_time.saturating_add(own);
        if call.selection == Selection::Selected {
            sink.count_call_time(call.sample, own);
        }
        CallTime::Own(own)
    }

    fn all(&self) -> impl Iterator<Item = &OpenCall> {
        self.probes.iter().chain(&self.raw_syscall).chain(&self.syscall)
    }
}

impl CallTracker {
    /// Takes any sample.
    pub fn sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        sample: &SampleContext<'_>,
        passed_filters: bool,
    ) {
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
        let marker = Marker { sample, fields, exit: None, syscall };
        // A pool stands for many threads, whose enters and exits would get mixed up.
        let can_pair = (paired_event.is_some() || event.seen <= MAX_UNPAIRED_ENTRIES)
            && !sink.recording().threads.get(thread).is_pool();
        match event.kind {
            EventKind::Enter(kind) => {
                let mut buffer = std::mem::take(&mut self.spare_fields);
                fields.0.clone_into(&mut buffer);
                let (fields, counted_before, also_reported_by) = (buffer, 0, None);
                let call = OpenCall {
                    sample,
                    syscall,
                    fields,
                    selection,
                    passed_filters,
                    counted_before,
                    also_reported_by,
                };
                let unpaired =
                    if can_pair { self.open_calls(thread).push(kind, call) } else { Some(call) };
                if let Some(call) = unpaired {
                    call.give_up(sink, thread);
                    self.spare_fields = call.fields;
                }
                return;
            }
            EventKind::Exit(kind) if can_pair => {
                let open = self.open_calls(thread);
                match open.pop(kind, paired_event) {
                    Some(call) if call.is_ended_by(marker, paired_event) => {
                        let end = if has_time { Some(sample.time) } else { None };
                        let time = open.time(sink, &call, end);
                        if call.passed_filters {
                            let whole =
                                Marker { exit: Some((sample.time, fields)), ..call.instant() };
                            sink.call(thread, whole, time);
                        }
                        self.spare_fields = call.fields;
                        return;
                    }
                    Some(call) => call.give_up(sink, thread),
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
    pub fn close<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId) {
        if let Some(open) = self.threads.take(thread) {
            open.all().for_each(|call| call.give_up(sink, thread));
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let calls = self.threads.values_mut().flatten().flat_map(|open| {
            open.probes.iter_mut().chain(&mut open.raw_syscall).chain(&mut open.syscall)
        });
        calls.map(|call| &mut call.sample.stack)
    }
}
