//! Decides which pauses are stalls, and which turns stand out.
//!
//! Both must be *long*, as [`Longest::is_long`] has it, and must not lie where records are missing.
//! A long pause is a stall in any of three cases.
//!
//! | The pause | Is compared with | For example |
//! |---|---|---|
//! | A wait for a lock or a disk, or a stop by a signal | the thread's other waits of that kind | workers behind a backup that holds their mutex |
//! | A wait that another thread ended, and that is most of a turn | the thread's other turns | a lock that has no name, for lack of symbols |
//! | A gap in the samples of a thread or a team | its other gaps | a database that freezes |
//!
//! A gap may be innocent, so it has to pass more tests.
//!
//! | The gap is no stall if | For example |
//! |---|---|
//! | there is no work both before and after it | a server before its first client |
//! | gaps like it are routine | a worker that rests after each batch |
//! | the team's other threads took over | Go moves a goroutine to another thread |
//! | the thread was not blocked, or the recording would not have seen it work | a busy machine; work in the kernel under `cycles:u` |

use foldhash::HashMap;

use super::grouping::overlapping;
use super::{Gap, GapLog, StallFinder, Team, ThreadActivity};
use crate::model::{LEAST_ACTIVITY, LONGEST_KEPT, Longest, MOST_ALIKE, Recording, Span};
use crate::model::{ThreadId, ThreadTurns, Turn, Wait, WaitEnd};
use crate::symbols::is_go_runtime;

/// The shortest stall whose wake-up was not recorded. Samples alone cannot tell a stuck thread from
/// an idle one, and the compiler thread of a steady JVM idles for 80 ms between two busy times.
const SHORTEST_SILENCE_NS: u64 = 100_000_000;

/// The work before a gap must last half as long as the gap, and the work after it a quarter, since a
/// Node server that starts up and then waits for its first client has no stall. But this much is
/// always enough, as for a Redis that is stopped for most of its recording.
const ENOUGH_WORK_NS: u64 = 500_000_000;

/// Gaps of a like length are routine if there are several and they fill this share of the time, as
/// the rests of a worker that handles a batch every second do.
const ROUTINE_SHARE: f64 = 0.2;

/// Work has stopped if its rate falls below this share of the usual. That of a stripped Go server
/// falls below 0.6 while one of its threads is parked and the others serve.
const STOPPED_SHARE: f64 = 0.25;

/// One thread's part in a stall.
#[derive(Clone, Copy)]
pub struct Pause {
    pub thread: ThreadId,
    pub(super) team: usize,
    pub(super) span: Span,
    /// Where it waited, if that is known.
    pub wait: Option<Wait>,
    pub(super) suspicion: Suspicion,
    pub(super) is_go: bool,
}

/// Where a thread spent a pause, from the least to the most suspicious.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Suspicion {
    /// Somewhere unknown, or where an idle thread may wait.
    MayBeIdle,
    /// In the midst of a turn.
    HeldUp,
    /// Waiting for a disk, or stopped by a signal.
    Stuck,
    OnLock,
}

/// A thread of a team, with its logs.
type Member<'a> = (ThreadId, &'a ThreadActivity);

/// Judges the pauses and the turns of one team.
struct Judge<'a> {
    finder: &'a StallFinder,
    team: &'a Team,
    members: &'a [Member<'a>],
    /// Whether a thread that works is sure to leave samples.
    sees_work: bool,
    /// Go moves its goroutines between threads, and parks one that waits without blocking a thread.
    /// So neither the pauses nor the turns of a single thread mean anything.
    is_go: bool,
}

impl StallFinder {
    /// Ends the capture. Gives the selected threads' pauses that are stalls, and their turns.
    pub fn verdicts(&mut self, recording: &Recording) -> (Vec<Pause>, Vec<ThreadTurns>) {
        self.end_last_turns(recording);
        let mut members = vec![Vec::new(); self.teams.len()];
        for (thread, activity) in self.threads.iter() {
            if let Some(activity) = activity {
                members[activity.team].push((thread, &**activity));
            }
        }
        let (stacks, sees_work) =
            (&recording.stacks, self.has_cpu_samples && sees_all_work(recording));
        let runs_go = |(_, activity): &Member<'_>| {
            stacks.walk(activity.some_stack).any(|frame| is_go_runtime(stacks.name(frame.function)))
        };
        let (mut stalled, mut turns) = (Vec::new(), Vec::new());
        for (team, members) in self.teams.iter().zip(&members) {
            let is_go = members.iter().any(runs_go);
            let judge = Judge { finder: self, team, members, sees_work, is_go };
            stalled.extend(judge.queues_at_locks());
            stalled.extend(judge.long_gaps(&team.gaps).flat_map(|gap| judge.silenced_by(gap)));
            for &member in members {
                let of_thread = judge.turns_of(member);
                stalled.extend(judge.stalls_of(member, of_thread.as_ref()));
                turns.extend(of_thread);
            }
        }
        let turns_of: HashMap<_, _> = turns.iter().map(|it| (it.thread, &it.longest)).collect();
        // A client that idles until its server's long turn is over is only that turn's victim.
        let awaits_long_turn = |pause: &Pause| {
            let of_waker = pause.wait.and_then(|wait| turns_of.get(&wait.waker()?).copied());
            let is_meanwhile =
                |turn: &Turn| turn.stands_out && turn.span.covers_most_of(pause.span);
            pause.suspicion == Suspicion::MayBeIdle
                && of_waker.is_some_and(|it| it.iter().any(is_meanwhile))
        };
        let is_selected = |thread| self.activity(thread).is_some_and(|it| it.is_selected);
        stalled.retain(|pause| {
            let is_woken = pause.wait.is_some_and(|wait| wait.woken.is_some());
            is_selected(pause.thread)
                && (is_woken || pause.span.length() >= SHORTEST_SILENCE_NS)
                && !self.lacks_records(pause.span, is_woken)
                && !awaits_long_turn(pause)
        });
        turns.retain(|turns| is_selected(turns.thread));
        // A thread of Go's that is not stuck only waits for a goroutine to run.
        for pause in stalled.iter_mut().filter(|it| it.is_go && it.suspicion < Suspicion::Stuck) {
            pause.wait = None;
        }
        (stalled, turns)
    }

    /// Ends the turns of the threads that are still running. Only task records tell them from those
    /// that have exited, whose last turn is their shutdown.
    fn end_last_turns(&mut self, recording: &Recording) {
        for (index, activity) in self.threads.values_mut().enumerate() {
            let thread = recording.threads.get(index.into());
            if let Some(ThreadActivity { turns, gaps, .. }) = activity.as_deref_mut()
                && recording.counts.has_task_records
                && thread.exit_time.is_none()
                && gaps.life.end > turns.waited_until
            {
                turns.end_last_turn(&recording.stacks, gaps.life.end);
            }
        }
    }

    pub(super) fn activity(&self, thread: ThreadId) -> Option<&ThreadActivity> {
        self.threads.get(thread)?.as_deref()
    }

    /// Whether records of `span` may be missing. The kernel reports a loss only with the next record
    /// on the same CPU. So unless the span's end is certain, a loss soon after it counts too.
    fn lacks_records(&self, span: Span, has_certain_end: bool) -> bool {
        let end = span.end.saturating_add(if has_certain_end { 0 } else { span.length() });
        let next = self.blind_spans.partition_point(|blind| blind.end <= span.start);
        self.blind_spans.get(next).is_some_and(|blind| blind.start <= end)
    }
}

/// Whether the capture samples user code and the kernel alike, and on every CPU.
fn sees_all_work(recording: &Recording) -> bool {
    let capture = recording.current_capture();
    let sees_level = |level: u8| {
        let of_capture = recording.events.all().filter(|event| event.capture == capture);
        let of_cpu_time = of_capture.filter(|event| event.kind.measures_cpu_time());
        // An event whose modifiers name no privilege level counts at all of them.
        of_cpu_time.map(|event| event.counted().modifiers).any(|modifiers| {
            modifiers.contains(&level) || !modifiers.iter().any(|letter| b"ukh".contains(letter))
        })
    };
    let is_limited =
        recording.capture(capture).header.has_option(&["cpu", "all-user", "all-kernel"]);
    sees_level(b'u') && sees_level(b'k') && is_limited != Some(true)
}

impl Judge<'_> {
    fn pause(
        &self,
        (thread, activity): Member<'_>,
        span: Span,
        wait: Option<(Wait, bool)>,
    ) -> Pause {
        let suspicion = match wait {
            Some((_, true)) => Suspicion::OnLock,
            Some((wait, _)) if wait.state.is_stuck() => Suspicion::Stuck,
            _ => Suspicion::MayBeIdle,
        };
        let wait = wait.map(|(wait, _)| wait);
        Pause { thread, team: activity.team, span, wait, suspicion, is_go: self.is_go }
    }

    /// A wait during start-up, as for the disk while the program is loaded, holds up no work.
    fn follows_work(&self, pause: &Pause) -> bool {
        self.team.at_work_since.is_some_and(|since| since <= pause.span.start)
    }

    /// The waits for a lock that are long both for their thread and among the team's queues.
    ///
    /// A thread of a large team has too few waits to tell what is usual. Threads that wait at the same
    /// time are one queue, so that 60 workers behind one holder do not make each other look usual.
    fn queues_at_locks(&self) -> Vec<Pause> {
        let (mut lengths, mut waiters) = (Longest::default(), Vec::new());
        for &member @ (_, ThreadActivity { lock_waits, .. }) in self.members {
            lengths.count += lock_waits.count;
            let pause = |&wait: &Wait| self.pause(member, wait.blocked(), Some((wait, true)));
            waiters.extend(lock_waits.iter().map(pause));
        }
        let queues = overlapping(waiters, LONGEST_KEPT);
        queues.iter().for_each(|queue| lengths.keep(queue[0].span.length(), LONGEST_KEPT, || ()));
        let is_long = |pause: &Pause| {
            let (length, own) = (pause.span.length(), self.finder.activity(pause.thread));
            lengths.is_long(length) && own.is_some_and(|own| own.lock_waits.is_long(length))
        };
        queues.into_iter().flatten().filter(|it| is_long(it) && self.follows_work(it)).collect()
    }

    fn turns_of(&self, (thread, activity): Member<'_>) -> Option<ThreadTurns> {
        let rest = activity.turns.rest().filter(|_| !self.is_go)?;
        let whole =
            rest.turns.iter().filter(|(turn, _)| !self.finder.lacks_records(turn.span, false));
        let judged = whole.map(|&(turn, visits_before)| Turn {
            stands_out: visits_before >= LEAST_ACTIVITY && rest.turns.is_long(turn.span.length()),
            ..turn
        });
        Some(ThreadTurns {
            thread,
            rest: rest.place,
            rest_stack: rest.stack,
            longest: judged.collect(),
        })
    }

    /// The stalls that show in one thread's waits, turns or gaps.
    fn stalls_of(
        &self,
        member @ (_, activity): Member<'_>,
        turns: Option<&ThreadTurns>,
    ) -> Vec<Pause> {
        let pause = |wait: Wait| self.pause(member, wait.blocked(), Some((wait, false)));
        let long = activity.waits.iter().filter(|it| activity.waits.is_long(it.blocked().length()));
        let stuck = long.filter(|wait| wait.state.is_stuck()).map(|&wait| pause(wait));
        let mut stalled: Vec<_> = stuck.filter(|pause| self.follows_work(pause)).collect();

        let long_turns = turns.iter().flat_map(|it| &it.longest).filter(|turn| turn.stands_out);
        let held_up = long_turns.filter_map(|turn| turn.wait.filter(|wait| wait.waker().is_some()));
        stalled.extend(held_up.map(|wait| Pause { suspicion: Suspicion::HeldUp, ..pause(wait) }));

        let gaps = self
            .long_gaps(&activity.gaps)
            .filter(|gap| self.is_working(activity) && self.is_work_lost(activity, gap));
        stalled.extend(gaps.filter_map(|gap| self.pause_during(member, gap.span)));
        stalled
    }

    /// Whether a thread does its part of the team's work. The helper threads of V8 have the same name
    /// as Node's event loop, but they are not what stalls.
    fn is_working(&self, activity: &ThreadActivity) -> bool {
        activity.gaps.samples >= self.team.gaps.samples / self.members.len() as u64 / 2
    }

    /// The working threads that were there before and after a gap of the whole team. There are none
    /// if one of them was not blocked, but waited for a CPU.
    fn silenced_by(&self, gap: &Gap) -> Vec<Pause> {
        let silent = self.members.iter().filter(|(_, activity)| {
            self.is_working(activity) && activity.gaps.life.overlap(gap.span) == gap.span.length()
        });
        let pauses = silent.map(|&member| self.pause_during(member, gap.span));
        pauses.collect::<Option<_>>().unwrap_or_default()
    }

    /// What a thread did in a `span` without samples. `None` if it may not have been blocked.
    fn pause_during(&self, member @ (_, activity): Member<'_>, span: Span) -> Option<Pause> {
        if activity.turns.waited_until == 0 {
            return self.sees_work.then(|| self.pause(member, span, None));
        }
        let (wait, is_on_lock) = activity.wait_during(span)?;
        let (blocked, is_certain) = (wait.blocked(), wait.ending == WaitEnd::Exact);
        let span = Span { start: span.start.max(blocked.start), ..blocked };
        (is_certain || wait.woken.is_some() || self.sees_work)
            .then(|| self.pause(member, span, Some((wait, is_on_lock))))
    }

    /// The long gaps of `log` that come in the midst of work, and are not routine.
    fn long_gaps<'a>(&self, log: &'a GapLog) -> impl Iterator<Item = &'a Gap> + use<'a> {
        let long = log.longest.iter().filter(|gap| log.longest.is_long(gap.span.length()));
        long.clone().filter(move |&&Gap { span, work_before, .. }| {
            let is_work = |side: Span, samples: u64, least: u64| {
                let paused: u64 = long.clone().map(|gap| gap.span.overlap(side)).sum();
                samples >= LEAST_ACTIVITY && side.length() - paused >= least.min(ENOUGH_WORK_NS)
            };
            let lengths = log.longest.iter().map(|gap| gap.span.length());
            let alike = lengths.filter(|&length| length >= span.length() / 2);
            let is_routine = alike.clone().count() >= MOST_ALIKE
                && alike.sum::<u64>() as f64 > log.life.length() as f64 * ROUTINE_SHARE;
            is_work(Span { end: span.start, ..log.life }, work_before, span.length() / 2)
                && is_work(
                    Span { start: span.end, ..log.life },
                    log.work - work_before,
                    span.length() / 4,
                )
                && !is_routine
        })
    }

    /// Whether work was lost during a thread's `gap`, and not just done by the team's other threads.
    fn is_work_lost(&self, activity: &ThreadActivity, gap: &Gap) -> bool {
        let ThreadActivity { gaps, samples_of_others, turns, .. } = activity;
        let other_time = (gaps.life.length() - gap.span.length()).max(1) as f64;
        let own_rate = gaps.samples as f64 / other_time;
        let usual_rate_of_others = (samples_of_others - gap.samples_of_others) as f64 / other_time;
        let rate_of_others = gap.samples_of_others as f64 / gap.span.length() as f64;
        // Samples alone do not tell whether a thread is stuck or idle. But one that otherwise never
        // pauses has no idle times, so it is enough that the others did not make up for it.
        let is_always_busy = turns.waited_until == 0
            && !self.is_go
            && gaps.longest.is_far_longer_than_usual(SHORTEST_SILENCE_NS);
        rate_of_others < (own_rate + usual_rate_of_others) * STOPPED_SHARE
            || (is_always_busy && rate_of_others - usual_rate_of_others < own_rate * STOPPED_SHARE)
    }
}
