//! What a recording lacks, and the option of perf's that supplies it.

use super::facts::Rate;
use super::{Choice, Event, Recording};
use crate::text::{plural, printable};

impl Recording {
    /// Warnings that hold for every kind of output.
    pub fn advice(&self, choice: &Choice) -> Vec<String> {
        let counts = &self.counts;
        let mut advice = Vec::new();
        let first =
            |test: &dyn Fn(&Event) -> bool| self.events.counted().map(|(_, e)| e).find(|e| test(e));
        let place = |event: &Event| {
            let (samples, line) = (plural(event.tally.count, "sample"), event.tally.first_line);
            format!("{} ({samples} from line {line})", printable(event.title()))
        };

        if counts.lost_samples.count > 0 {
            advice.push(format!(
                "perf lost {}, first at line {}. Record with a larger buffer (`-m`) or a lower rate (`-F`)",
                plural(counts.lost_samples.count, "sample"),
                counts.lost_samples.first_line
            ));
        }
        if counts.trace_errors.count > 0 {
            advice.push(format!(
                "the trace has {}, first at line {}; stacks start anew after each. Record with a \
                 larger AUX buffer (`-m,SIZE`) or an address filter",
                plural(counts.trace_errors.count, "decoder error"),
                counts.trace_errors.first_line
            ));
        }
        if counts.samples_with_pid == 0 && counts.samples > 0 && !counts.has_task_records {
            advice.push(
                "the text has no pids, so each thread is shown as a process. Use `perf script -F +pid`".into(),
            );
        }

        let chosen = choice.events.first().map(|&event| self.events.get(event));
        let lacks_stacks = |event: &Event| event.is_tracepoint && !event.tally.has_frames;
        let is_stripped_by_fields = counts.samples_with_pid > 0 && first(&lacks_stacks).is_some();
        if let Some(event) = first(&lacks_stacks).filter(|_| is_stripped_by_fields) {
            advice.push(format!(
                "{} has no stacks: `-F +pid` drops those of tracepoints. If it was recorded with \
                 `perf record -g`, use `perf script -F +pid,+ip,+sym,+dso`",
                place(event)
            ));
        }
        if let Some(event) = chosen.filter(|event| !event.tally.has_chains && !event.is_branches)
            && !(is_stripped_by_fields && lacks_stacks(event))
        {
            advice
                .push(format!("{} has no call chains. Record with `perf record -g`", place(event)));
        }
        let is_sampled = |event: &Event| {
            let has_rate =
                matches!(self.facts.rate(&event.name), Some(Rate::Hertz(_) | Rate::Period(2..)));
            // `sched_stat_*` reports nanoseconds as their period.
            let has_periods = event.tally.periods.is_some_and(|(_, most)| most > 1)
                && !event.name.starts_with("sched:sched_stat");
            event.is_tracepoint && (has_rate || has_periods)
        };
        if let Some(event) = first(&is_sampled) {
            advice.push(format!(
                "{} was sampled, so calls and waits are missing or too long. `-F` and `-c` apply to \
                 tracepoints too: give the rate to the clock alone, as in `-e cpu-clock/freq=99/`",
                place(event)
            ));
        }
        if let Some(event) = first(&|event| event.name.is_empty()) {
            advice.push(format!(
                "{} is taken for one event that measures CPU time. If several were recorded, print \
                 with `-F +event`",
                place(event)
            ));
        }
        // The hardware counter of the same name has a period above 1.
        let is_bare_trace = |event: &Event| {
            event.is_branches
                && !event.tally.is_trace
                && event.tally.periods.is_none_or(|(_, most)| most == 1)
        };
        if let Some(event) = first(&is_bare_trace).filter(|_| !self.settings.plain) {
            advice.push(format!(
                "{} lacks the flags or targets from which stacks are rebuilt. \
                 Use `perf script --ns -F +pid,+flags,+addr`",
                place(event)
            ));
        }

        if counts.unknown_frames > counts.frames / 2 {
            advice.push(format!(
                "{}% of the frames have no symbol. Run `perf script` on the recorded machine, as the \
                 user who recorded, with debug symbols installed; JIT runtimes need a perf map, and \
                 code without frame pointers `--call-graph dwarf`",
                counts.unknown_frames * 100 / counts.frames
            ));
        }
        if counts.estimated_waits.count > 0 && !counts.has_switch_records {
            advice.push(format!(
                "the end of {} is an estimate, first at line {}. Record with `--switch-events` and \
                 print with `--show-switch-events`",
                plural(counts.estimated_waits.count, "wait"),
                counts.estimated_waits.first_line
            ));
        }
        if self.threads.has_pools() {
            advice.push(
                "there were too many threads to keep apart, so later ones are pooled by name, without \
                 their waits and intervals. `--comms`, `--pid` or `--time` leaves fewer"
                    .into(),
            );
        }
        let backwards = counts.steps_back_in_time;
        if backwards.count > counts.samples / 4 && self.span.is_some_and(|(first, _)| first == 0) {
            advice.push(format!(
                "time starts at 0 and steps back on {}, first at line {}, so the timeline is not \
                 real. Print without `--deltatime`",
                plural(backwards.count, "line"),
                backwards.first_line
            ));
        }
        advice
    }
}
