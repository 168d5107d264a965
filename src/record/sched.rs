//! Splits the payloads of the scheduler's tracepoints.
//!
//! perf prints them in the kernel's format, or in a shorter one if libtraceevent's plugin is
//! installed. Both give the same keys here. The thread names in a payload can hold any text, so it
//! is split at the numbers.

use nom::Parser;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::char;
use nom::sequence::{preceded, terminated};

use super::fields::{Emit, Value};
use crate::scan::{Parsed, integer, rfind, rsplit_once, whole};

/// A thread, as a payload names it.
struct Task<'a> {
    comm: &'a [u8],
    pid: i64,
    priority: i64,
}

impl<'a> Task<'a> {
    fn emit(&self, [comm, pid, priority]: [&[u8]; 3], emit: &mut impl Emit<'a>) {
        emit(comm, Value::Text(self.comm));
        emit(pid, Value::Integer(self.pid));
        emit(priority, Value::Integer(self.priority));
    }
}

/// Whether a `sched_switch` is printed as `a:1 [120] S ==> b:2 [120]`.
pub fn is_short_switch(payload: &[u8]) -> bool {
    payload.ends_with(b"]")
}

/// Emits the fields of a `sched_switch`.
pub fn switch<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let (previous, state, next) = raw_switch(payload).or_else(|| plugin_switch(payload))?;
    previous.emit([b"prev_comm", b"prev_pid", b"prev_prio"], emit);
    emit(b"prev_state", Value::Text(state));
    next.emit([b"next_comm", b"next_pid", b"next_prio"], emit);
    Some(())
}

/// `prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120`
fn raw_switch(payload: &[u8]) -> Option<(Task<'_>, &[u8], Task<'_>)> {
    let (front, ids) = rsplit_once(payload.strip_prefix(b"prev_comm=")?, b" next_pid=")?;
    let (next_pid, next_priority) = whole((integer, preceded(tag(" next_prio="), integer)), ids)?;
    memchr::memchr_iter(b' ', front).find_map(|at| {
        let state = terminated(take_till1(|byte| byte == b' '), tag(" ==> next_comm="));
        let parsed: Parsed<'_, _> = (
            preceded(tag(" prev_pid="), integer),
            preceded(tag(" prev_prio="), integer),
            preceded(tag(" prev_state="), state),
        )
            .parse(&front[at..]);
        let (comm, (pid, priority, state)) = parsed.ok()?;
        let next = Task { comm, pid: next_pid, priority: next_priority };
        Some((Task { comm: &front[..at], pid, priority }, state, next))
    })
}

/// `a:1 [120] S ==> b:2 [120]`
fn plugin_switch(payload: &[u8]) -> Option<(Task<'_>, &[u8], Task<'_>)> {
    // Two comms have room for only a few arrows. Trying any number could take quadratic time.
    let arrows = memchr::memmem::find_iter(payload, b" ==> ").take(8);
    arrows.into_iter().find_map(|at| {
        let (previous, state) = rsplit_once(&payload[..at], b" ")?;
        Some((plugin_task(previous)?, state, plugin_task(&payload[at + 5..])?))
    })
}

/// `comm:pid [priority]`
fn plugin_task(text: &[u8]) -> Option<Task<'_>> {
    let (comm, ids) = rsplit_once(text, b":")?;
    let (pid, _, priority, _) = whole((integer, tag(" ["), integer, char(']')), ids)?;
    Some(Task { comm, pid, priority })
}

/// `comm=a pid=1 prio=120 target_cpu=001`, or `a:1 [120] success=1 CPU:001`.
pub fn wakeup<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let raw = || {
        let (front, cpu) = rsplit_once(payload.strip_prefix(b"comm=")?, b" target_cpu=")?;
        let (comm, ids) = rsplit_once(front, b" pid=")?;
        let parsed: Parsed<'_, _> = (integer, preceded(tag(" prio="), integer)).parse(ids);
        let (_, (pid, priority)) = parsed.ok()?;
        Some((Task { comm, pid, priority }, cpu))
    };
    let plugin = || {
        let (front, cpu) = rsplit_once(payload, b" CPU:")?;
        Some((plugin_task(&front[..=rfind(front, b"]")?])?, cpu))
    };
    let (task, cpu) = raw().or_else(plugin)?;
    let cpu = whole(integer, cpu)?;
    task.emit([b"comm", b"pid", b"prio"], emit);
    emit(b"target_cpu", Value::Integer(cpu));
    Some(())
}
