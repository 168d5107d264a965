//! What the sink does with waits, and with the stalls that are found among them.

use super::Sink;

use crate::collect::context::{SampleContext, Selection};
use crate::collect::stalls::StallFinder;
use crate::diagnostics::Position;
use crate::measure::WeightSource;
use crate::model::{Recording, ThreadId, ThreadTurns, Turn, Wait, WaitEnd};
use crate::store::{Store, WaitPhase};

impl<S: Store + ?Sized> Sink<S> {
    /// The pieces of `wait` that lie within `--time`, each as its start and end.
    pub fn clip_to_time(&self, wait: Wait) -> impl Iterator<Item = (u64, u64)> {
        self.times.clip(wait.start, wait.end)
    }

    /// Takes a wait, and cuts it to `--time`. `selection` and `line` are those of its start.
    pub fn wait(&mut self, thread: ThreadId, wait: Wait, selection: Selection, position: Position) {
        if let Some(finder) = &mut self.stall_finder
            && let Some((place, length)) = finder.wait(&self.recording, thread, wait, selection)
            // A turn has many stacks, so `--focus` and `--ignore` cannot select among all turns.
            && selection == Selection::Selected
            && !self.settings.filter.selects_stacks()
        {
            self.store.turn(thread, place, length);
        }
        let is_timed = wait.is_timed();
        if selection == Selection::Rejected || (!is_timed && selection != Selection::Selected) {
            return;
        }
        // A system-wide recording has every switch-in, so a wait without one really lasts to the
        // end. In any other recording, its switch-in may just not have been recorded.
        let is_estimate = wait.ending == WaitEnd::Estimate
            || (wait.ending == WaitEnd::Unfinished && !self.recording.threads.has_idle_task());
        let focused = self.part_in_focus(wait);
        let times = std::mem::take(&mut self.times);
        for (start, end) in times.clip(wait.start, wait.end) {
            if is_timed {
                self.recording.include_time(start);
                self.recording.include_time(end);
            }
            if is_estimate {
                self.recording.counts.estimated_waits.add(1, position);
            }
            let stats = &mut self.recording.current_capture_mut().waits[wait.source as usize];
            stats.count += 1;
            stats.time += u128::from(end - start);
            let overlap = focused.map(|(from, until)| (start.max(from), end.min(until)));
            let focused_time = overlap.map_or(0, |(start, end)| end.saturating_sub(start));
            stats.focused_time += u128::from(focused_time);
            if self.settings.weight.includes_waits() {
                let (stacks, capture) = self.recording.stacks_and_current_capture();
                if let Some(root) = self.starts.open_root(stacks, wait.stack) {
                    capture.open_wait_roots[wait.source as usize].add(
                        root,
                        end - start,
                        focused_time,
                    );
                }
            }
            if let Some((start, end)) =
                overlap.filter(|(start, end)| start < end || wait.length() == 0)
            {
                self.store_wait(thread, Wait { start, end, ..wait });
            }
        }
        self.times = times;
    }

    /// The start and the end of what `--focus` and `--ignore` leave of a wait. They may name
    /// `[blocked]` or `[runnable]`.
    fn part_in_focus(&mut self, wait: Wait) -> Option<(u64, u64)> {
        if !self.settings.filter.selects_stacks() || wait.length() == 0 {
            return if self.is_in_focus(wait.stack) { Some((wait.start, wait.end)) } else { None };
        }
        let in_focus = wait.phases().filter(|phase| {
            let stack = self.recording.stacks.waiting(wait.stack, phase.frame);
            self.is_in_focus(stack)
        });
        in_focus.map(|phase| (phase.start, phase.end)).reduce(|first, last| (first.0, last.1))
    }

    /// Hands a wait to the store, and then each of its phases if waits have weight.
    fn store_wait(&mut self, thread: ThreadId, mut wait: Wait) {
        for stack in wait.stacks_mut() {
            *stack = self.shown(*stack);
        }
        self.add_to_result(thread);
        if let Some(waker) = wait.waker() {
            self.add_to_result(waker);
        }
        self.store.wait(&self.recording, thread, wait);
        if !self.settings.weight.includes_waits() {
            return;
        }
        let source = WeightSource::Waits(self.recording.current_capture(), wait.source);
        for (index, phase) in wait.phases().enumerate() {
            let phase = WaitPhase {
                source,
                thread,
                stack: self.recording.stacks.waiting(wait.stack, phase.frame),
                start: if wait.is_timed() { Some(phase.start) } else { None },
                length: phase.end - phase.start,
                is_first: index == 0,
            };
            self.store.wait_phase(&self.recording, phase);
        }
    }

    /// The stall finder, if there is one, with the recording that it reads.
    pub fn stall_finder(&mut self) -> Option<(&mut StallFinder, &Recording)> {
        Some((self.stall_finder.as_mut()?, &self.recording))
    }

    /// Tells the stall finder that a thread was running. Takes any sample that has a time.
    pub fn note_activity(&mut self, sample: &SampleContext<'_>) {
        if let Some(finder) = &mut self.stall_finder {
            finder.sample(&self.recording, sample);
        }
    }

    /// Ends a capture whose times reach from `earliest` to `latest`, after its last wait.
    pub fn end_capture(&mut self, earliest: u64, latest: u64) {
        let capture = self.recording.current_capture_mut();
        capture.earliest_time = Some(earliest);
        capture.selected_spans = self.times.clip(earliest, latest).collect();
        self.add_stalls();
    }

    /// Passes on the capture's stalls and turns, as far as the filters select them.
    fn add_stalls(&mut self) {
        let next = StallFinder::new(self.store.keeps_turns());
        let Some(finder) = &mut self.stall_finder else { return };
        let mut finder = std::mem::replace(finder, next);
        let (mut stalled, turns) = finder.verdicts(&self.recording);
        if self.store.keeps_turns() {
            turns.into_iter().for_each(|turns| self.add_turns(turns));
        }
        stalled.retain(|stalled| match stalled.wait {
            Some(wait) => self.part_in_focus(wait).is_some(),
            // A gap has no stack, so it belongs to whatever is left of its thread.
            None => self.recording.threads.get(stalled.thread).is_in_result,
        });
        for mut stall in finder.group(&self.recording.stacks, stalled) {
            if self.times.clip(stall.start, stall.end).next().is_some() {
                let waker = stall.wakeup.and_then(|wakeup| wakeup.waker);
                for &thread in stall.threads.iter().chain(&waker) {
                    self.add_to_result(thread);
                }
                for stack in stall.stacks_mut() {
                    *stack = self.shown(*stack);
                }
                self.recording.stalls.push(stall);
            }
        }
    }

    fn add_turns(&mut self, mut turns: ThreadTurns) {
        turns.longest.retain(|Turn { span, stack, .. }| {
            self.times.clip(span.start, span.end).next().is_some() && self.is_in_focus(*stack)
        });
        let stacks = turns.longest.iter_mut().map(|turn| &mut turn.stack);
        stacks.chain([&mut turns.rest_stack]).for_each(|stack| *stack = self.shown(*stack));
        self.store.turns_of_thread(turns);
    }
}
