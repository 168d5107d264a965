//! Waits whose length a sample states as its period, so that no switches need to be paired.
//!
//! There are three kinds of such samples: `offcpu-time` from `perf record --off-cpu`, `sched_switch`
//! after `perf inject -s`, and simpleperf's samples under `--trace-offcpu`.

use crate::collect::context::{SampleContext, Selection};
use crate::collect::sink::Sink;
use crate::model::{Event, Recording, State, Wait, WaitEnd, WaitSource};
use crate::record::EventKind;

/// The functions in which simpleperf takes the stack of a thread that leaves the CPU.
const SCHEDULER_LEAVES: [&str; 4] =
    ["__schedule", "schedule", "__switch_to", "perf_trace_sched_switch"];

/// Whether a sample of `event` can start or be a wait. It then needs a stack even outside `--time`.
pub fn may_state_wait(recording: &Recording, event: &Event) -> bool {
    matches!(event.kind, EventKind::Switch | EventKind::OffCpuTime)
        || event.counts_switches
        || recording.capture(event.capture).header.traces_off_cpu
}

pub struct StatedWait {
    pub wait: Wait,
    /// Whether the sample must not also count as CPU time. simpleperf prints its waits as samples
    /// of the clock event.
    pub replaces_sample: bool,
}

impl StatedWait {
    /// The wait that `sample` states, if it is such a sample. `state` is that of a `sched_switch`.
    /// This also notes in the capture that it has such samples, which decides its `wait_source`.
    pub fn of(
        recording: &mut Recording,
        sample: &SampleContext<'_>,
        state: Option<State>,
    ) -> Option<Self> {
        let SampleContext { resolved: sample, has_time, .. } = *sample;
        let (event, length) = (recording.events.get(sample.event), sample.period?);
        let (kind, header) = (event.kind, &recording.capture(event.capture).header);
        let leaf = recording.stacks.name(recording.stacks.leaf_frame(sample.stack).function);
        let is_switch = kind == EventKind::Switch && length > 1;
        let is_sampled = event.skips_events();
        let is_simpleperf = header.traces_off_cpu
            && (is_switch || (kind == EventKind::Clock && SCHEDULER_LEAVES.contains(&leaf)));

        let capture = recording.current_capture_mut();
        if kind == EventKind::OffCpuTime || is_simpleperf {
            capture.has_wait_lengths = true;
        } else if is_switch && !is_sampled {
            // Whether these periods really are sleeps is decided at the end, when all are known.
            let (least, greatest) = capture.switch_periods.unwrap_or((length, length));
            capture.switch_periods = Some((least.min(length), greatest.max(length)));
        } else {
            return None;
        }
        let (start, end, ending) = if !has_time {
            (0, length, WaitEnd::DurationOnly)
        } else if is_simpleperf {
            // simpleperf prints a wait at its start, and perf at its end.
            (sample.time, sample.time.saturating_add(length), WaitEnd::Exact)
        } else {
            (sample.time.saturating_sub(length), sample.time, WaitEnd::Exact)
        };
        let (state, source) = (state.unwrap_or(State::BLOCKED), WaitSource::StatedLength);
        let wait = Wait { start, end, ending, state, woken: None, stack: sample.stack, source };
        Some(Self { wait, replaces_sample: is_simpleperf && kind == EventKind::Clock })
    }

    /// Cuts a sample of `offcpu-time` to `--time`, as its wait is cut. Its period is that wait.
    pub fn clip_sample(&self, sink: &Sink, sample: &mut SampleContext<'_>) {
        if !sample.has_time || sample.selection == Selection::Rejected {
            return;
        }
        let mut length = 0;
        sample.selection = Selection::OutsideTime;
        for (start, end) in sink.clip_to_time(self.wait) {
            length += end - start;
            sample.resolved.time = end;
            sample.selection = Selection::Selected;
        }
        sample.resolved.period = Some(length);
    }
}
