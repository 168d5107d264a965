//! Which of the kept rows a profile shows, and as what.

use crate::error::Error;
use crate::model::{
    ChosenEvents, Event, EventId, Recording, ThreadId, Unit, Wait, WaitFrame, no_weight,
};
use crate::record::EventKind;
use crate::settings::{Grouping, Settings, Weight};
use crate::store::{KeptWaits, Rows, Series};

/// The kept rows, with the event that supplies the samples.
pub struct Content<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub rows: &'a Rows,
    pub chosen: ChosenEvents,
    /// For each event, the time between two samples as they were recorded, if the text tells.
    intervals: Vec<Option<u64>>,
    /// Where thinning has left no row of the chosen event, the series whose samples make one.
    last_resort: Option<&'a Series>,
    earlier_wait_times: Vec<[u128; 2]>,
}

impl<'a> Content<'a> {
    pub fn new(
        recording: &'a Recording,
        settings: &'a Settings,
        rows: &'a Rows,
    ) -> Result<Self, Error> {
        let chosen = ChosenEvents::for_cost(recording, settings)?;
        if rows.threads.iter().next().is_none() {
            return Err(no_weight(recording, settings, &chosen));
        }
        if settings.grouping == Grouping::Cpu {
            check_cpu_tracks(recording, &chosen)?;
        }
        let mut intervals = vec![None; recording.events.len()];
        for &event in &chosen.events {
            intervals[event.index()] = recording.interval(recording.events.get(event));
        }
        let series = || rows.series.iter().filter(|series| chosen.has(series.event));
        let has_no_rows = series().all(|series| series.rows.is_empty());
        let last_resort = series().max_by_key(|series| series.sample_count).filter(|_| has_no_rows);
        let earlier_wait_times = Vec::new();
        let mut content =
            Self { recording, settings, rows, chosen, intervals, last_resort, earlier_wait_times };
        let mut sums = [0; 2];
        for (thread, _) in rows.threads.iter() {
            content.earlier_wait_times.push(sums);
            content
                .wait_parts(thread)
                .for_each(|(_, (frame, ..), weight)| sums[frame as usize] += u128::from(weight));
        }
        Ok(content)
    }

    /// The event that supplies the samples.
    pub fn event(&self) -> Option<&'a Event> {
        self.chosen.first(self.recording)
    }

    pub fn event_of(&self, series: &Series) -> &'a Event {
        self.recording.events.get(series.event)
    }

    pub fn recorded_interval(&self, series: &Series) -> Option<u64> {
        self.intervals[series.event.index()]
    }

    pub fn series(&self, thread: ThreadId) -> impl Iterator<Item = &'a Series> + use<'a> {
        let rows = self.rows;
        rows.threads
            .get(thread)
            .into_iter()
            .flat_map(|own| &own.series)
            .map(|&index| &rows.series[index])
    }

    /// Whether the samples that were dropped after a series' last row are shown in a row. That
    /// keeps the total weight, and without weights it keeps the profile from being empty.
    pub fn shows_dropped(&self, series: &Series) -> bool {
        self.settings.format.has_weights()
            || self.last_resort.is_some_and(|last| std::ptr::eq(last, series))
    }

    fn kept_waits(&self, thread: ThreadId) -> Option<&'a KeptWaits> {
        // `--tracks cpu` shows no waits, because a waiting thread is not on any CPU.
        let rows =
            self.rows.threads.get(thread).filter(|_| self.settings.grouping != Grouping::Cpu)?;
        Some(
            &rows.waits[self.recording.part(self.recording.part_of(thread)).wait_source() as usize],
        )
    }

    /// The waits of a thread that are shown as markers.
    pub fn waits(&self, thread: ThreadId) -> impl Iterator<Item = &'a Wait> + use<'a> {
        self.kept_waits(thread).into_iter().flat_map(KeptWaits::kept)
    }

    /// The parts of the waits in a thread's call tree, each with the wait time that it stands for.
    pub fn wait_parts(
        &self,
        thread: ThreadId,
    ) -> impl Iterator<Item = (&'a Wait, (WaitFrame, u64, u64), u64)> + use<'a> {
        let level = self.rows.waits.level;
        let waits =
            self.kept_waits(thread).into_iter().flat_map(move |waits| waits.weighted(level));
        waits.flat_map(|(wait, weight)| {
            let until = move |time: u64| {
                (u128::from(weight) * u128::from(time - wait.start) / u128::from(wait.length()))
                    as u64
            };
            wait.parts().map(move |part @ (_, start, end)| (wait, part, until(end) - until(start)))
        })
    }

    /// The blocked and the runnable time of all threads before this one.
    pub fn earlier_wait_time(&self, thread: ThreadId) -> [u128; 2] {
        self.earlier_wait_times.get(thread.index()).copied().unwrap_or_default()
    }

    pub fn wait_time_of(&self, thread: ThreadId) -> u64 {
        self.kept_waits(thread).map_or(0, |waits| waits.time)
    }

    /// The time of all waits that are shown.
    pub fn wait_time(&self) -> u128 {
        self.rows.threads.iter().map(|(thread, _)| u128::from(self.wait_time_of(thread))).sum()
    }

    /// Whether waits may share a call tree with the chosen event's samples.
    pub fn waits_join_samples(&self) -> bool {
        let Some(Event { kind, .. }) = self.event() else { return true };
        let is_time = kind.measures_cpu_time() || *kind == EventKind::OffCpuTime;
        match self.chosen.weight {
            _ if !self.settings.format.has_weights() => is_time || kind.is_scheduler(),
            Weight::Wait | Weight::Wall => true,
            Weight::Period => is_time && self.chosen.unit == Unit::Nanoseconds,
            _ => false,
        }
    }

    /// Whether the samples of an event appear as markers.
    pub fn is_marked(&self, id: EventId) -> bool {
        let event = self.recording.events.get(id);
        let is_shown_otherwise =
            self.chosen.has(id) || event.kind == EventKind::OffCpuTime || event.stats.is_trace;
        event.kind.is_tracepoint() || !is_shown_otherwise
    }

    /// How many samples of `event` each of its rows stands for.
    pub fn thinning_factor(&self, event: &Event) -> u64 {
        self.rows.base_event(event).map_or(1, |base| base.samples.factor())
    }
}

fn check_cpu_tracks(recording: &Recording, chosen: &ChosenEvents) -> Result<(), Error> {
    let message = if chosen.weight.includes_waits() {
        "`--tracks cpu` shows no waits, because a waiting thread is on no CPU. Choose other tracks"
    } else if !chosen.first(recording).is_some_and(|event| event.stats.has_cpus) {
        "no samples with a CPU, which `--tracks cpu` needs. Record with `--sample-cpu` or `-a`"
    } else {
        return Ok(());
    };
    Err(Error::NoSamples(message.into()))
}
