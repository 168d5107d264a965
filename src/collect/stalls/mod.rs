//! Finds stalls and long turns.
//!
//! A *stall* is a time in which threads that usually work do nothing, for far longer than their
//! usual pauses. While the records stream by, this file logs each thread's longest gaps between two
//! samples and its longest waits, and `turns` follows it from one rest to the next. Threads that
//! share a name are a *team*, and the team has a log of gaps too: a freeze of eight workers shows in
//! their samples together long before it shows in those of one.
//!
//! At the end of a capture, `rules` decides which pauses are stalls. `grouping` then joins those
//! that happened together, and finds who ended them.
//!
//! The finder sees every record, whatever the filters, which only select among its results.
//! Otherwise `--time` around a stall would leave no usual pauses to compare it with.

mod grouping;
mod rules;
mod turns;

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;

use super::context::{SampleContext, Selection};
use crate::intern::Texts;
use crate::model::without_trailing_number;
use crate::model::{FunctionId, Identity, PerThread, Recording, StackId, Stacks, ThreadId};
use crate::model::{LEAST_ACTIVITY, Longest, Place, SHORTEST_STALL_NS, Span, Wait, WaitEnd};
use crate::symbols::takes_lock;
use turns::TurnTracker;

/// Threads with further names share one team, so that endless new names need no more memory.
const MOST_TEAMS: usize = 1000;

/// What is known of the capture that is being read.
#[derive(Default)]
pub struct StallFinder {
    /// Whether to find the stack that took most of each turn. A profile does not show it.
    explains_turns: bool,
    threads: PerThread<Option<Box<ThreadActivity>>>,
    team_names: Texts,
    /// In the order of `team_names`.
    teams: Vec<Team>,
    /// The place of each stack in which a thread has waited, and whether it takes a lock.
    places: HashMap<StackId, (Place, bool)>,
    takes_lock: HashMap<FunctionId, bool>,
    /// Without samples of CPU time, a thread that has no records may well be working.
    has_cpu_samples: bool,
    latest_time: u64,
    /// The times at which records were lost, and the spans in which perf may have been turned off.
    blind_spans: Vec<Span>,
}

#[derive(Default)]
struct ThreadActivity {
    team: usize,
    /// The thread's `times_renamed` when its team was looked up.
    times_renamed: Option<u32>,
    /// Whether the filters by id, name and CPU admit any of its records.
    is_selected: bool,
    gaps: GapLog,
    /// Its blocked waits, by the length of that phase, apart from those for a lock.
    waits: Longest<Wait>,
    /// Any other wait counts here as one in which the locks were free. So a thread whose only waits
    /// for a lock are ten long ones does not usually wait for long.
    lock_waits: Longest<Wait>,
    turns: TurnTracker,
    /// The first of its stacks, which tells whether it is one of Go's threads.
    some_stack: StackId,
    /// How many samples its team had had at its own latest sample.
    team_samples_seen: u64,
    /// How many samples the other threads of its team had between its own first and latest.
    samples_of_others: u64,
}

/// The threads whose names are equal but for a trailing number.
#[derive(Default)]
struct Team {
    gaps: GapLog,
    /// The time of the sample with which it had [`LEAST_ACTIVITY`].
    at_work_since: Option<u64>,
}

/// The longest gaps between the samples of a thread or a team. A switch counts as a sample.
#[derive(Default)]
struct GapLog {
    /// From the first sample to the last.
    life: Span,
    samples: u64,
    /// How many of them show work. Where CPU time is sampled, the others only show a wake-up.
    work: u64,
    longest: Longest<Gap>,
}

#[derive(Clone, Copy)]
struct Gap {
    span: Span,
    work_before: u64,
    /// How many samples the other threads of the team had during it.
    samples_of_others: u64,
}

impl GapLog {
    #[inline]
    fn add_sample(&mut self, time: u64, is_work: bool, samples_of_others: u64) {
        if self.samples == 0 {
            self.life = Span { start: time, end: time };
        } else if time < self.life.end {
            // The text is not in order of time, so what looked like a gap may not be one.
            self.life.start = self.life.start.min(time);
            self.longest.retain(|gap| time <= gap.span.start || gap.span.end <= time);
        } else {
            let (span, work_before) = (Span { start: self.life.end, end: time }, self.work);
            self.longest.add(span.length(), || Gap { span, work_before, samples_of_others });
            self.life.end = time;
        }
        self.samples += 1;
        self.work += u64::from(is_work);
    }
}

impl StallFinder {
    pub fn new(explains_turns: bool) -> Self {
        Self { explains_turns, ..Self::default() }
    }

    /// Takes any sample that has a time.
    #[inline]
    pub fn sample(&mut self, recording: &Recording, sample: &SampleContext<'_>) {
        let SampleContext { thread, resolved, selection, .. } = *sample;
        let is_cpu_sample = recording.events.get(resolved.event).kind.measures_cpu_time();
        self.has_cpu_samples |= is_cpu_sample;
        let explains_turn = is_cpu_sample && self.explains_turns;
        let Some(activity) =
            self.running(recording, thread, resolved.time, is_cpu_sample, selection)
        else {
            return;
        };
        if activity.some_stack == StackId::EMPTY {
            activity.some_stack = resolved.stack;
        }
        if explains_turn {
            activity.turns.sample(resolved.time, resolved.stack);
        }
    }

    /// Notes that `thread` was on a CPU at `time`.
    pub fn switch(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        time: u64,
        selection: Selection,
    ) {
        self.running(recording, thread, time, false, selection);
    }

    #[inline]
    fn running(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        time: u64,
        is_cpu_sample: bool,
        selection: Selection,
    ) -> Option<&mut ThreadActivity> {
        let is_work = is_cpu_sample || !self.has_cpu_samples;
        let silence = Span { start: self.latest_time, end: self.latest_time.max(time) };
        self.latest_time = silence.end;
        if silence.length() >= SHORTEST_STALL_NS
            && silence.start > 0
            && may_turn_perf_off(recording)
        {
            self.blind_spans.push(silence);
        }
        let (activity, team) = self.look_up(recording, thread, selection)?;
        let of_others = team.gaps.samples - activity.team_samples_seen;
        if activity.gaps.samples > 0 {
            activity.samples_of_others += of_others;
        }
        activity.gaps.add_sample(time, is_work, of_others);
        team.gaps.add_sample(time, is_work, 0);
        activity.team_samples_seen = team.gaps.samples;
        if team.gaps.samples == LEAST_ACTIVITY {
            team.at_work_since = Some(time);
        }
        Some(activity)
    }

    /// Takes a wait. Each thread's waits come in order, but later than its samples.
    ///
    /// If the thread has waited in the same place before, this gives that place and the time since.
    /// That is a turn if the place turns out to be the thread's rest.
    pub fn wait(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        wait: Wait,
        selection: Selection,
    ) -> Option<(Place, u64)> {
        let shown_source = recording.capture(recording.current_capture()).wait_source();
        if wait.source != shown_source || !wait.is_timed() {
            return None;
        }
        // Without its wake-up or its switch-in, a wait lasts until the thread's next record. That
        // says little if work leaves no samples.
        let is_doubtful =
            wait.ending == WaitEnd::Estimate && wait.woken.is_none() && !self.has_cpu_samples;
        let (place, is_on_lock) = self.place_of(&recording.stacks, wait.stack);
        let explains_turns = self.explains_turns;
        let (activity, _) = self.look_up(recording, thread, selection)?;
        let is_blocked = !wait.state.is_runnable();
        if is_blocked && !is_doubtful {
            let log = if is_on_lock { &mut activity.lock_waits } else { &mut activity.waits };
            log.add(wait.blocked().length(), || wait);
            activity.lock_waits.count += u64::from(!is_on_lock);
        }
        // No idle thread waits for a lock or a disk, however often a busy one does.
        let may_be_rest = is_blocked && !is_on_lock && !wait.state.is_stuck();
        let turn = may_be_rest.then(|| activity.turns.arrive(&recording.stacks, place, &wait));
        activity.turns.add_wait(wait, may_be_rest.then_some(place), explains_turns);
        Some((place, turn??))
    }

    pub fn records_lost(&mut self, time: u64) {
        match self.blind_spans.last_mut() {
            Some(last) if time < last.end.saturating_add(SHORTEST_STALL_NS) => {
                last.end = last.end.max(time);
            }
            _ => self.blind_spans.push(Span { start: time, end: time }),
        }
    }

    /// Shows `visit` every stack that a profile needs. It may give them new ids.
    pub fn visit_stacks(&mut self, visit: &mut dyn FnMut(&mut StackId)) {
        (self.places, self.takes_lock) = Default::default();
        for activity in self.threads.values_mut().flatten() {
            visit(&mut activity.some_stack);
            activity.waits_mut().flat_map(Wait::stacks_mut).for_each(&mut *visit);
        }
    }

    /// The place of a wait, and whether it is a wait for a lock.
    fn place_of(&mut self, stacks: &Stacks, stack: StackId) -> (Place, bool) {
        *self.places.entry(stack).or_insert_with(|| {
            let is_on_lock = stacks.walk(stack).any(|frame| {
                let known = self.takes_lock.entry(frame.function);
                *known.or_insert_with(|| takes_lock(stacks.name(frame.function)))
            });
            (place_of(stacks, stack), is_on_lock)
        })
    }

    /// A thread's logs and its team. `None` for what is no single thread, such as the idle task.
    #[inline]
    fn look_up(
        &mut self,
        recording: &Recording,
        id: ThreadId,
        selection: Selection,
    ) -> Option<(&mut ThreadActivity, &mut Team)> {
        let thread = recording.threads.get(id);
        if !matches!(thread.identity, Identity::Task(_) | Identity::Named(_)) {
            return None;
        }
        let activity = self.threads.get_mut(id).get_or_insert_default();
        activity.is_selected |= selection != Selection::Rejected;
        if activity.times_renamed.replace(thread.times_renamed) != Some(thread.times_renamed) {
            let name = thread.name();
            let name = without_trailing_number(&name).as_bytes();
            let has_room =
                self.team_names.len() < MOST_TEAMS || self.team_names.find(name).is_some();
            activity.team = self.team_names.intern(if has_room { name } else { b"" });
            self.teams.resize_with(self.team_names.len(), Team::default);
            activity.team_samples_seen = self.teams[activity.team].gaps.samples;
        }
        let team = &mut self.teams[activity.team];
        Some((activity, team))
    }
}

impl ThreadActivity {
    /// The kept wait whose blocked phase takes up most of `span`, and whether it is for a lock.
    fn wait_during(&self, span: Span) -> Option<(Wait, bool)> {
        let on_locks = self.lock_waits.iter().map(|&wait| (wait, true));
        let mut all = on_locks.chain(self.waits.iter().map(|&wait| (wait, false)));
        all.find(|(wait, _)| wait.blocked().covers_most_of(span))
    }

    fn waits_mut(&mut self) -> impl Iterator<Item = &mut Wait> {
        self.waits.iter_mut().chain(self.lock_waits.iter_mut()).chain(self.turns.waits_mut())
    }
}

/// Whether perf may have been turned off and on again, through `--control` or by `--delay 0-10,20-30`.
/// No record says when, so any silence of the whole capture may be that.
fn may_turn_perf_off(recording: &Recording) -> bool {
    let header = &recording.capture(recording.current_capture()).header;
    header.perf_record.as_ref().is_some_and(|perf| {
        perf.has_option(&["control"]) || perf.value_of("delay").is_some_and(|it| it.contains(','))
    })
}

/// The *place* of a wait is its cause and its three innermost functions, apart from plumbing. Whole
/// stacks would set apart two waits in one `read` that were only reached through different callers.
/// The names are hashed, since `--max-samples` gives the functions new ids now and then.
fn place_of(stacks: &Stacks, stack: StackId) -> Place {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    let innermost = stacks.telling_frames(stack).into_iter().rev().take(3);
    for frame in innermost.chain(stacks.causing_function(stack)) {
        stacks.leaf_name(frame).hash(&mut hasher);
    }
    hasher.finish()
}
