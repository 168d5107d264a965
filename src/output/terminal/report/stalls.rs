//! The lines under the timeline that tell of its stalls, long turns and spikes.
//!
//! One event can be all three. A backup that holds a lock stalls the workers, lengthens their turns,
//! and makes a spike if it computes. It is told once, as the first of these that it is.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::{LongTurn, ReportedStall, Spike, Summary, ThreadName};
use crate::model::{Recording, Span, StackId, WaitEnd, without_trailing_number};
use crate::output::terminal::page::{Page, fit_name};
use crate::output::terminal::stack_lines::{write_stack, write_waker};
use crate::text::duration;

/// Without `--top`, the findings get this many lines. The first is told however many it takes.
const MOST_LINES: usize = 6;

#[derive(Clone, Copy)]
enum Verdict<'a> {
    Stall(&'a ReportedStall<'a>),
    Turn(&'a LongTurn<'a>),
    Spike(&'a Spike<'a>),
}

/// One event: the verdict that tells it, and the others that are about it.
pub struct Finding<'a> {
    verdict: Verdict<'a>,
    others: Vec<Verdict<'a>>,
}

impl Verdict<'_> {
    fn span(self) -> Span {
        match self {
            Self::Stall(it) => Span { start: it.start_ns, end: it.end_ns },
            Self::Turn(it) => Span { start: it.start_ns, end: it.end_ns },
            Self::Spike(it) => Span { start: it.start_ns, end: it.end_ns },
        }
    }
}

/// The stalls, then the long turns and then the spikes, each with the longest first.
pub fn findings<'a>(summary: &'a Summary<'a>) -> Vec<Finding<'a>> {
    let slice = summary.timeline.first().map_or(0, |slice| slice.end_ns - slice.start_ns);
    let mut findings = Vec::<Finding<'a>>::new();
    for mut verdicts in [
        Vec::from_iter(summary.stalls.iter().map(Verdict::Stall)),
        Vec::from_iter(summary.long_turns.iter().map(Verdict::Turn)),
        Vec::from_iter(summary.spikes.iter().map(Verdict::Spike)),
    ] {
        verdicts.sort_by_key(|verdict| Reverse(verdict.span().length()));
        for verdict in verdicts {
            let is_same_event = |finding: &&mut Finding<'_>| {
                let (told @ Span { start, end }, own) = (finding.verdict.span(), verdict.span());
                match verdict {
                    Verdict::Stall(_) => false,
                    Verdict::Turn(turn) => {
                        let is_stalled =
                            |it: &ReportedStall<'_>| it.threads.iter().any(|it| it.tid == turn.tid);
                        told.covers_most_of(own)
                            && (own.covers_most_of(told)
                                || matches!(finding.verdict, Verdict::Stall(it) if is_stalled(it)))
                    }
                    // A spike is made of whole slices.
                    Verdict::Spike(_) => {
                        Span { start: start.saturating_sub(slice), end: end.saturating_add(slice) }
                            .covers_most_of(own)
                    }
                }
            };
            match findings.iter_mut().find(is_same_event) {
                Some(finding) => finding.others.push(verdict),
                None => findings.push(Finding { verdict, others: Vec::new() }),
            }
        }
    }
    findings
}

/// Writes as many `findings` as `--top` asks for, or else as fit.
pub fn write(
    view: View<'_>,
    findings: &[Finding<'_>],
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let (mut shown, mut lines) = (Vec::new(), 0);
    for finding in findings.iter().take(view.top.unwrap_or(usize::MAX)) {
        let mut own = Page { terminal: page.terminal, out: Vec::new() };
        finding.write(view.measurement.recording, &mut own)?;
        lines += own.out.iter().filter(|&&byte| byte == b'\n').count();
        if view.top.is_none() && lines > MOST_LINES && !shown.is_empty() {
            break;
        }
        shown.push((finding.verdict.span(), own.out));
    }
    shown.sort();
    shown.iter().try_for_each(|(_, text)| page.out.write_all(text))?;
    match findings.len() - shown.len() {
        0 => Ok(()),
        more => page.line(&format!("  And {more} more, which --top {} shows", findings.len())),
    }
}

impl Finding<'_> {
    /// The character under the bar that stands for `span`, if this lies there.
    pub fn mark(&self, span: Span) -> Option<char> {
        let mark = if matches!(self.verdict, Verdict::Spike(_)) { '^' } else { '!' };
        (self.verdict.span().overlap(span) > 0).then_some(mark)
    }

    fn write(&self, recording: &Recording, page: &mut Page<impl Write>) -> io::Result<()> {
        let (span, length) = (seconds(self.verdict.span()), duration(self.verdict.span().length()));
        let (mut phrases, time) = match self.verdict {
            Verdict::Stall(stall) => {
                let what = format!("did nothing for {length}");
                (
                    vec![format!("Stall from {span}:"), name_threads(&stall.threads), what],
                    &stall.time,
                )
            }
            Verdict::Turn(turn) => {
                let is_turn = |other: &&Verdict<'_>| matches!(other, Verdict::Turn(_));
                let company = match self.others.iter().filter(is_turn).count() {
                    0 => String::new(),
                    more => format!(", like {more} more"),
                };
                let what = format!("took {length}{company}");
                (
                    vec![
                        format!("Long turn from {span}:"),
                        name_thread(&turn.thread, turn.tid),
                        what,
                    ],
                    &turn.time,
                )
            }
            Verdict::Spike(spike) => {
                let level = match spike.times_usual {
                    Some(times @ 10.0..) => format!("{times:.0} times the usual:"),
                    Some(times @ 1.25..) => format!("{times:.1} times the usual:"),
                    Some(_) => "taken over by".into(),
                    None => "nearly all there is:".into(),
                };
                (
                    vec![format!("Spike from {span},"), level, fit_name(spike.function, 32)],
                    &spike.time,
                )
            }
        };
        phrases.push(format!(" --time {time}"));
        page.wrap(" ", &phrases, "").iter().try_for_each(|line| page.line(line))?;
        match self.verdict {
            Verdict::Stall(stall) => self.explain_stall(recording, stall, page),
            Verdict::Turn(turn) if turn.stack.is_none() => {
                page.line(&format!("    {}", spent(turn)))
            }
            Verdict::Turn(turn) => write_stack(
                page,
                &format!("    {}, in", spent(turn)),
                &recording.stacks,
                turn.stack_id,
            ),
            Verdict::Spike(spike) => write_stack(page, "    in", &recording.stacks, spike.stack_id),
        }
    }

    fn explain_stall(
        &self,
        recording: &Recording,
        reported: &ReportedStall<'_>,
        page: &mut Page<impl Write>,
    ) -> io::Result<()> {
        let (stacks, stall) = (&recording.stacks, reported.stall);
        let wait_stack = stall.wait.map_or(StackId::EMPTY, |wait| wait.stack);
        let state = stall.wait.map(|wait| wait.state).filter(|state| state.is_stuck());
        let lead = format!("    {} in", state.map_or("waiting", |state| state.meaning()));
        write_stack(page, &lead, stacks, wait_stack)?;
        let has_wakeups = recording.events.all().any(|event| event.kind.is_wakeup());
        match &reported.waker {
            Some(waker) => write_waker(page, "    ", stacks, waker)?,
            None if stall.is_go => page.line(
                "    perf cannot see what parked goroutines wait for. Go's block and mutex profiles can",
            )?,
            None if stall.wait.is_some_and(|wait| wait.ending == WaitEnd::Unfinished) => {
                page.line("    and still waiting when the recording ends")?;
            }
            None if wait_stack != StackId::EMPTY && has_wakeups => {
                page.line("    woken by a timer, or by something that was not recorded")?;
            }
            None => page.line("    `perf-gecko record` also records what they wait for, and who ends that")?,
        }
        if let Some(wait) = stall.wait_of_waker {
            return write_stack(page, "    which had itself been waiting in", stacks, wait.stack);
        }
        // What ran while the threads stood still is likely to be what held them up.
        let running = self.others.iter().find_map(|other| match other {
            Verdict::Turn(turn) if turn.running_ns > turn.blocked_ns => {
                Some((name_thread(&turn.thread, turn.tid) + " ran in", turn.stack_id))
            }
            Verdict::Spike(spike) => Some(("there was a spike in".into(), spike.stack_id)),
            _ => None,
        });
        running.map_or(Ok(()), |(what, stack)| {
            write_stack(page, &format!("    meanwhile {what}"), stacks, stack)
        })
    }
}

/// `0.86 to 1.25 s`, with as many digits as tell the two apart.
pub fn seconds(span: Span) -> String {
    let digits = (10 - span.length().max(1).ilog10().min(8)) as usize;
    format!("{:.digits$} to {:.digits$} s", span.start as f64 / 1e9, span.end as f64 / 1e9)
}

/// `74% runnable, 26% running`
fn spent(turn: &LongTurn<'_>) -> String {
    let states = [
        (turn.running_ns, "running"),
        (turn.runnable_ns, "runnable"),
        (turn.blocked_ns, "blocked"),
    ];
    let length = (turn.end_ns - turn.start_ns) as f64;
    let mut shares =
        states.map(|(time, state)| ((time as f64 * 100.0 / length).round() as u64, state));
    shares.sort_by_key(|&share| Reverse(share));
    let shown = shares.iter().filter(|(percent, _)| *percent > 0);
    Vec::from_iter(shown.map(|(percent, state)| format!("{percent}% {state}"))).join(", ")
}

pub fn name_thread(name: &str, tid: Option<i32>) -> String {
    tid.map_or(name.into(), |tid| format!("{name} {tid}"))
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
        [only] => name_thread(&only.name, only.tid),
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
