//! Works out all that `report` says. [`Summary`] is serialised as it is for `--json`, and
//! `output::terminal::report` picks from it what fits on a screen.

mod causes;
mod ranking;
mod spikes;
mod states;
mod tasks;
mod timeline;
mod waits;

use std::collections::BTreeMap;

use serde::Serialize;

use super::measurement::{Measurement, heaviest_first};
use super::times::ShownTimes;
use super::tree::Tree;
use super::workers::Workers;
use crate::advice::CutStacks;
use crate::measure::{Unit, WeightSource};
use crate::model::{CaptureId, Identity};
use causes::{Causes, is_idle, total};
pub use ranking::{FocusSummary, FunctionRow, LineRow, NamedWeight, Neighbour, PathStep, Ranking};
pub use spikes::Spike;
pub use states::{CpuUse, MainCause, States};
pub use tasks::TaskRow;
pub use timeline::{LongTurn, ReportedStall, ThreadName, TimeSlice};
pub use waits::{SyscallRow, Waits};

/// The lists of weights are sorted with the heaviest first.
#[derive(Serialize)]
pub struct Summary<'a> {
    /// The recorded command line, or under `--redact` only the program's name.
    pub command: Option<String>,
    pub host: Option<&'a str>,
    /// The labels of the recordings, if several were read together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recordings: Vec<&'a str>,
    pub duration_ns: u64,
    pub lost_samples: u64,
    pub events: Vec<EventRow<'a>>,
    pub weight_by: String,
    #[serde(serialize_with = "unit_name")]
    pub unit: Unit,
    /// How many samples, waits or calls have weight. The tables below divide up their `weight`.
    pub samples: u64,
    pub weight: u64,
    /// The weight before `--focus` and `--ignore`, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_weight: Option<u64>,
    /// The part of `weight` whose stacks are cut before their thread's start.
    pub cut_weight: u64,
    /// The part of `weight` that the screen ranks. The rest is that of the idle task, or of threads
    /// that only sleep.
    pub ranked_weight: u64,
    pub states: Option<States<'a>>,
    pub cpu: Option<CpuUse<'a>>,
    pub processes: Vec<TaskRow>,
    pub threads: Vec<TaskRow>,
    pub categories: Vec<NamedWeight<'a>>,
    pub libraries: Vec<NamedWeight<'a>>,
    #[serde(flatten)]
    ranking: Ranking<'a>,
    /// For waits, calls and tracepoints, the screen ranks their [`Causes`] instead.
    #[serde(rename = "causes")]
    ranking_of_causes: Option<Ranking<'a>>,
    /// Whether all rows on the screen are causes. Under `--weight wall` some are CPU samples.
    #[serde(skip)]
    pub ranks_causes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focus: Option<FocusSummary<'a>>,
    pub timeline: Vec<TimeSlice>,
    #[serde(rename = "standouts")]
    pub spikes: Vec<Spike<'a>>,
    pub stalls: Vec<ReportedStall<'a>>,
    pub long_turns: Vec<LongTurn<'a>>,
    /// The threads that perf listed, but that slept through the whole recording.
    pub never_ran: Vec<ThreadName>,
    pub waits: Vec<Waits<'a>>,
    pub syscalls: Vec<SyscallRow>,
}

#[derive(Default, Serialize)]
pub struct EventRow<'a> {
    pub name: &'a str,
    pub samples: u64,
    /// The sum of its periods, whatever `--weight` is.
    pub weight: u64,
    #[serde(rename = "chosen")]
    pub is_measured: bool,
    #[serde(skip)]
    pub is_scheduler: bool,
}

fn unit_name<S: serde::Serializer>(unit: &Unit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(unit.name())
}

impl<'a> Summary<'a> {
    pub fn new(measurement: &Measurement<'a>) -> Self {
        let Measurement { recording, settings, measure, .. } = measurement;
        let (stacks, all) = (&recording.stacks, measurement.sum());
        let tree = Tree::new(stacks, measurement.stacks().map(|(stack, sum)| (stack, sum.weight)));
        let ranking = Ranking::new(stacks, &tree, &tree);
        let workers = Workers::new(measurement);
        let causes = Causes::new(measurement, &workers);
        let ranked_weight = causes.as_ref().map_or(all.weight, |causes| total(&causes.paths));
        let (processes, threads) = tasks::tasks(measurement, |thread| {
            let is_idle = matches!(recording.threads.get(thread).identity, Identity::Idle(_));
            let only_sleeps = measure.weight.includes_waits() && !workers.contains(thread);
            ranked_weight == all.weight || !(is_idle || only_sleeps)
        });
        let times = ShownTimes::new(recording, settings.can_read_again);
        let at_work = measurement.totals.by_source(measure);
        let at_work = at_work.filter(|&(source, _, stack, _)| !is_idle(stacks, source, stack));
        let slices = timeline::slices(
            measurement,
            at_work.map(|(.., sum)| sum.weight).fold(0, u64::saturating_add),
        );
        let captures = (0..recording.captures().len()).map(CaptureId::from);
        Self {
            command: recording.common(|header| {
                if recording.is_redacted {
                    recording.program(header).map(String::from)
                } else {
                    header.command.clone()
                }
            }),
            host: recording.common(|header| header.host.as_deref()),
            recordings: captures.filter_map(|capture| recording.capture_label(capture)).collect(),
            duration_ns: recording.duration(),
            lost_samples: recording.counts.lost_samples.count,
            events: events(measurement),
            weight_by: measure.weight.to_string(),
            unit: measure.unit,
            samples: all.count,
            weight: all.weight,
            whole_weight: settings
                .filter
                .selects_stacks()
                .then(|| saturated(measure.whole_weight(recording))),
            cut_weight: saturated(CutStacks::new(recording, measure).focused_weight()),
            ranked_weight,
            states: States::new(measurement, &workers),
            cpu: CpuUse::new(measurement),
            processes,
            threads,
            categories: ranking::categories(stacks, &tree),
            libraries: ranking::libraries(&ranking.functions),
            ranking,
            ranks_causes: causes.as_ref().is_some_and(|causes| !causes.has_samples),
            ranking_of_causes: causes.map(|Causes { charges, paths, .. }| {
                let [tree, path_tree] =
                    [charges, paths].map(|it| Tree::new(stacks, it.into_iter()));
                Ranking::new(stacks, &tree, &path_tree)
            }),
            focus: FocusSummary::new(measurement),
            timeline: slices.iter().flat_map(|row| timeline::timeline(row, times)).collect(),
            spikes: slices
                .iter()
                .flat_map(|row| spikes::find(recording, row, times))
                .filter(|spike| !timeline::compiles(&recording.stacks, spike.stack_id))
                .collect(),
            stalls: timeline::stalls(recording, times),
            long_turns: timeline::long_turns(measurement, times),
            never_ran: recording
                .never_ran
                .iter()
                .map(|&id| ThreadName::new(recording, id))
                .collect(),
            waits: waits::waits(measurement),
            syscalls: waits::syscalls(measurement),
        }
    }

    pub fn ranked_libraries(&self) -> Vec<NamedWeight<'a>> {
        ranking::libraries(&self.ranking().functions)
    }

    /// The ranking that the screen shows.
    pub fn ranking(&self) -> &Ranking<'a> {
        self.ranking_of_causes.as_ref().unwrap_or(&self.ranking)
    }
}

fn saturated(sum: u128) -> u64 {
    sum.try_into().unwrap_or(u64::MAX)
}

/// One row for each event name, even if several recordings have that event.
fn events<'a>(measurement: &Measurement<'a>) -> Vec<EventRow<'a>> {
    let (mut rows, mut places) = (Vec::<EventRow<'a>>::new(), BTreeMap::new());
    for (id, event) in measurement.recording.events.counted() {
        let (name, is_measured) =
            (event.title(), measurement.measure.factor(WeightSource::Event(id)).is_some());
        let place = *places.entry((name, is_measured)).or_insert_with(|| {
            let is_scheduler = event.kind.is_scheduler();
            rows.push(EventRow { name, is_measured, is_scheduler, ..EventRow::default() });
            rows.len() - 1
        });
        let (samples, periods) = event.stats.focused;
        rows[place].samples += samples;
        rows[place].weight = rows[place].weight.saturating_add(saturated(periods));
    }
    heaviest_first(rows, |event| (event.is_measured.into(), event.samples))
}
