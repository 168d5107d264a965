//! Follows one thread from rest to rest.
//!
//! A server's thread rests where it blocks most often, such as `epoll_wait`. The time from one rest
//! to the next is a *turn*, and a long turn is what its clients feel, whether it computed, forked or
//! waited for a lock. Which place is the rest is known only at the end, so the turns are measured
//! for each place in which the thread blocks.

use crate::model::{LEAST_ACTIVITY, Longest, Place, SHORTEST_STALL_NS, Span};
use crate::model::{StackId, Stacks, Turn, Wait};

/// The most places of one thread. A further one replaces the one that it visited least.
const MOST_PLACES: usize = 8;

/// A [`Trail`] has this many single entries, then as many that stand for two each, and so on.
const ENTRIES_PER_LEVEL: usize = 256;

#[derive(Default)]
pub struct TurnTracker {
    places: Vec<PossibleRest>,
    /// The thread's CPU samples, each of weight 1, and its waits, each weighing its length.
    samples: Trail,
    waits: Trail,
    /// The end of its latest wait.
    pub waited_until: u64,
}

pub struct PossibleRest {
    pub place: Place,
    pub stack: StackId,
    pub visits: u64,
    /// The turn that began when the thread last left this place. It has no end yet.
    current: Turn,
    /// Each with the number of visits before it.
    pub turns: Longest<(Turn, u64)>,
}

/// The stacks that a thread has had since it last rested, in order of time. A thread that never
/// rests has about 3,500 entries after an hour.
#[derive(Default)]
struct Trail {
    entries: Vec<(u64, StackId, u64)>,
    /// How many more the last entry can take in.
    room_in_last: u64,
}

impl Trail {
    fn add(&mut self, time: u64, stack: StackId, weight: u64) {
        match self.entries.last_mut() {
            Some(last) if self.room_in_last > 0 => {
                self.room_in_last -= 1;
                let sum = last.2.saturating_add(weight);
                *last = if weight > last.2 { (time, stack, sum) } else { (last.0, last.1, sum) };
            }
            _ => {
                self.entries.push((time, stack, weight));
                self.room_in_last = (1 << (self.entries.len() / ENTRIES_PER_LEVEL)) - 1;
            }
        }
    }

    fn during(&self, span: Span) -> impl Iterator<Item = (StackId, u64)> + Clone {
        let within = self.entries.iter().filter(move |it| (span.start..span.end).contains(&it.0));
        within.map(|&(_, stack, weight)| (stack, weight))
    }

    fn forget_before(&mut self, time: u64) {
        self.entries.drain(..self.entries.partition_point(|entry| entry.0 < time));
        self.room_in_last = 0;
    }
}

impl TurnTracker {
    pub fn sample(&mut self, time: u64, stack: StackId) {
        self.samples.add(time, stack, 1);
    }

    /// Notes that the thread blocks in `place`, and gives the time since it last left there.
    pub fn arrive(&mut self, stacks: &Stacks, place: Place, wait: &Wait) -> Option<u64> {
        if let Some(index) = self.places.iter().position(|known| known.place == place) {
            return Some(self.end_turn(stacks, index, wait.start));
        }
        if self.places.len() == MOST_PLACES {
            self.places.sort_by_key(|known| std::cmp::Reverse(known.visits));
            self.places.pop();
        }
        let (current, turns) = Default::default();
        self.places.push(PossibleRest { place, stack: wait.stack, visits: 0, current, turns });
        None
    }

    /// Adds a wait to the turns that are under way. If it may be a `rest`, a new turn follows it.
    pub fn add_wait(&mut self, wait: Wait, rest: Option<Place>, explains_turns: bool) {
        let blocked = wait.blocked().length();
        self.waited_until = wait.end;
        for PossibleRest { place, visits, current, .. } in &mut self.places {
            if Some(*place) == rest {
                *visits += 1;
                *current =
                    Turn { span: Span { start: wait.end, end: wait.end }, ..Turn::default() };
                continue;
            }
            // Only a wait that is longer than all before it together can be most of the turn.
            if blocked >= SHORTEST_STALL_NS && blocked > current.blocked {
                current.wait = Some(wait);
            }
            current.blocked = current.blocked.saturating_add(blocked);
            current.runnable = current.runnable.saturating_add(wait.length() - blocked);
        }
        if !explains_turns {
            return;
        }
        self.waits.add(wait.start, wait.stack, wait.length());
        if rest.is_some() {
            // A place that was visited more than half as often as any may still become the rest.
            let most = self.places.iter().map(|it| it.visits).max().unwrap_or(0);
            let likely = self.places.iter().filter(|it| it.visits > most / 2);
            let earliest = likely.map(|it| it.current.span.start).min().unwrap_or(0);
            self.samples.forget_before(earliest);
            self.waits.forget_before(earliest);
        }
    }

    /// Ends the turn that began at the place with this `index`, and gives its length.
    fn end_turn(&mut self, stacks: &Stacks, index: usize, end: u64) -> u64 {
        let PossibleRest { current, turns, visits, .. } = &mut self.places[index];
        let span = Span { start: current.span.start, end: end.max(current.span.start) };
        turns.add(span.length(), || {
            let wait = current.wait.filter(|wait| wait.blocked().covers_most_of(span));
            let turn = Turn { span, wait, ..*current };
            // The samples share the time for which the thread ran.
            let samples = self.samples.during(span);
            let count: u64 = samples.clone().map(|(_, count)| count).sum();
            let running = samples.map(|(stack, part)| (stack, turn.running() / count * part));
            let unsampled = (count == 0).then_some((StackId::EMPTY, turn.running()));
            let all = running.chain(unsampled).chain(self.waits.during(span));
            (Turn { stack: stacks.heaviest(all), ..turn }, *visits)
        });
        span.length()
    }

    /// Ends the capture while the thread is still running, at `time`. It may be in an endless loop.
    pub fn end_last_turn(&mut self, stacks: &Stacks, time: u64) {
        (0..self.places.len()).for_each(|index| _ = self.end_turn(stacks, index, time));
    }

    /// Where the thread rests. Of two places that it visited equally often, it is the earlier.
    pub fn rest(&self) -> Option<&PossibleRest> {
        let most_visited = self.places.iter().rev().max_by_key(|it| it.visits);
        most_visited.filter(|rest| rest.visits >= LEAST_ACTIVITY)
    }

    pub fn waits_mut(&mut self) -> impl Iterator<Item = &mut Wait> {
        self.places.iter_mut().flat_map(|PossibleRest { current, turns, .. }| {
            let turns = turns.iter_mut().map(|(turn, _)| turn).chain([current]);
            turns.filter_map(|turn| turn.wait.as_mut())
        })
    }
}
