//! Which of the kept rows a profile shows, and as what.

use crate::error::Error;
use crate::model::{ChosenEvents, Event, EventId, EventKind, Recording, ThreadId, Wait};
use crate::settings::{Grouping, Settings};
use crate::store::{Rows, Series, ThreadRows};

/// The kept rows, with the event that supplies the samples.
pub struct Content<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub rows: &'a Rows,
    pub chosen: ChosenEvents,
}

impl<'a> Content<'a> {
    pub fn new(
        recording: &'a Recording,
        settings: &'a Settings,
        rows: &'a Rows,
    ) -> Result<Self, Error> {
        let chosen = ChosenEvents::for_cost(recording, settings)?;
        let has_cpus = chosen.first(recording).is_some_and(|event| event.stats.has_cpus);
        if settings.grouping == Grouping::Cpu && !has_cpus {
            let message = "no samples with a CPU, which `--tracks cpu` needs. Record with `--sample-cpu` or `-a`";
            return Err(Error::NoSamples(message.into()));
        }
        Ok(Self { recording, settings, rows, chosen })
    }

    /// The event that supplies the samples.
    pub fn event(&self) -> Option<&'a Event> {
        self.chosen.first(self.recording)
    }

    pub fn event_of(&self, series: &Series) -> &'a Event {
        self.recording.events.get(series.event)
    }

    pub fn threads<'t>(
        &self,
        threads: &'t [ThreadId],
    ) -> impl Iterator<Item = &'a ThreadRows> + use<'a, 't> {
        let rows = self.rows;
        threads.iter().filter_map(move |&thread| rows.threads.get(thread))
    }

    pub fn series(&self, thread: &'a ThreadRows) -> impl Iterator<Item = &'a Series> + use<'a> {
        let rows = self.rows;
        thread.series.iter().map(move |&index| &rows.series[index])
    }

    /// The waits of a thread that are shown, each with the wait time that it stands for.
    pub fn waits(&self, thread: &'a ThreadRows) -> impl Iterator<Item = (&'a Wait, u64)> + use<'a> {
        let (source, level) = (self.recording.wait_source(), self.rows.waits.level);
        // `--tracks cpu` shows no waits, because a waiting thread is not on any CPU.
        let are_shown = self.settings.grouping != Grouping::Cpu;
        let shown = thread.waits.iter().filter(move |(wait, _)| are_shown && wait.source == source);
        shown.map(move |(wait, range)| (wait, range.weight(level)))
    }

    /// The time of all waits that are shown.
    pub fn wait_time(&self) -> u128 {
        let waits = self.rows.threads.iter().flat_map(|(_, thread)| self.waits(thread));
        waits.map(|(_, weight)| u128::from(weight)).sum()
    }

    /// Whether waits may share a call tree with the chosen event's samples.
    pub fn waits_join_samples(&self) -> bool {
        self.event().is_none_or(|Event { kind, .. }| {
            kind.measures_cpu_time() || kind.is_scheduler() || *kind == EventKind::OffCpuTime
        })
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
