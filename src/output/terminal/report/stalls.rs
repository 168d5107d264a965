//! The lines under the timeline that tell of each stall.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::timeline::span;
use super::view::View;
use crate::analysis::summary::{ReportedStall, ThreadName};
use crate::analysis::wakers::RECORD_WAITS;
use crate::model::{Recording, StackId, WaitEnd, without_trailing_number};
use crate::output::terminal::page::Page;
use crate::output::terminal::stack_lines::{write_stack, write_waker};
use crate::record::EventKind;
use crate::text::{duration, plural};

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let (recording, all) = (view.measurement.recording, &view.summary.stalls);
    let mut shown: Vec<_> = all.iter().collect();
    shown.sort_by_key(|stall| Reverse(stall.end_ns - stall.start_ns));
    shown.truncate(view.rows(3));
    shown.sort_by_key(|stall| stall.start_ns);
    for stall in &shown {
        write_stall(recording, stall, page)?;
    }
    if shown.len() < all.len() {
        let more = plural((all.len() - shown.len()) as u64, "shorter stall");
        page.line(&format!("  And {more}, which --top {} shows", all.len()))?;
    }
    if let Some(question) = unanswered(recording, &shown) {
        page.line(&format!("  To see {question}, record with"))?;
        // A command must stay whole to be pasted, so it is broken only between its options.
        let options: Vec<_> = RECORD_WAITS.split(" -e ").map(String::from).collect();
        let mut line = format!("    {}", options[0]);
        for event in &options[1..] {
            if line.len() + event.len() + " -e  \\".len() > page.terminal.width {
                page.line(&format!("{line} \\"))?;
                line = "     ".into();
            }
            line += &format!(" -e {event}");
        }
        page.line(&line)?;
    }
    Ok(())
}

/// A thread that never ran has no stall, but it may be the one that hangs.
pub fn write_never_ran(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    match &view.summary.never_ran[..] {
        [] => Ok(()),
        threads => {
            let count = plural(threads.len() as u64, "thread");
            page.line(&format!("  {count} never ran: {}", name_threads(threads)))
        }
    }
}

fn write_stall(
    recording: &Recording,
    reported: &ReportedStall<'_>,
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let (stacks, stall) = (&recording.stacks, reported.stall);
    let phrases = [
        format!("Stall from {}:", span(reported.start_ns, reported.end_ns)),
        name_threads(&reported.threads),
        format!("did nothing for {}", duration(stall.end - stall.start)),
        format!(" --time {}", reported.time),
    ];
    for line in page.wrap(" ", &phrases, "") {
        page.line(&line)?;
    }
    let Some(wait) = stall.wait else { return Ok(()) };
    let state = if wait.state.is_stuck() { wait.state.meaning() } else { "waiting" };
    write_stack(page, &format!("    {state} in"), stacks, wait.stack)?;
    match &reported.waker {
        Some(waker) => write_waker(page, "    ", stacks, waker)?,
        None if wait.ending == WaitEnd::Unfinished => {
            page.line("    and still waiting when the recording ends")?;
        }
        None if wait.stack != StackId::EMPTY && has_wakeups(recording) => {
            page.line("    woken by a timer, or by something that was not recorded")?;
        }
        None => {}
    }
    match stall.wait_of_waker {
        Some(wait) => write_stack(page, "    which had itself been waiting in", stacks, wait.stack),
        None => Ok(()),
    }
}

/// `4 × worker, logger 812`
fn name_threads(threads: &[ThreadName]) -> String {
    let mut pools = Vec::<Vec<&ThreadName>>::new();
    for thread in threads {
        let name = without_trailing_number(&thread.name);
        match pools.iter_mut().find(|pool| without_trailing_number(&pool[0].name) == name) {
            Some(pool) => pool.push(thread),
            None => pools.push(vec![thread]),
        }
    }
    let describe = |pool: &Vec<&ThreadName>| match pool[..] {
        [ThreadName { name, tid: Some(tid), .. }] => format!("{name} {tid}"),
        [first] => first.name.clone(),
        _ if pool.iter().all(|it| it.name == pool[0].name) => {
            format!("{} × {}", pool.len(), pool[0].name)
        }
        _ => format!("{} × {}*", pool.len(), without_trailing_number(&pool[0].name)),
    };
    let mut names: Vec<_> = pools.iter().take(3).map(describe).collect();
    if pools.len() > 3 {
        names.push(format!("{} more", pools[3..].iter().map(Vec::len).sum::<usize>()));
    }
    names.join(", ")
}

/// What a recording with more events would tell about the stalls.
fn unanswered(recording: &Recording, stalls: &[&ReportedStall<'_>]) -> Option<&'static str> {
    if stalls.iter().any(|stall| stall.stack.is_none()) && recording.waits().count == 0 {
        Some("what they waited for, and who held them up")
    } else if stalls.iter().any(|stall| stall.waker.is_none()) && !has_wakeups(recording) {
        Some("who held them up")
    } else {
        None
    }
}

fn has_wakeups(recording: &Recording) -> bool {
    recording.events.all().any(|event| matches!(event.kind, EventKind::Waking | EventKind::Wakeup))
}
