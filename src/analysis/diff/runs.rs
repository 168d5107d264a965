//! Keeps what a comparison needs from each recording, so that the recording itself can be dropped.
//!
//! All runs of both sides are read into one table of stacks. A further run therefore costs a short
//! list of weights, and the stacks that no earlier run had.

use super::noise::Squares;
use super::sides::{BySide, Side};
use crate::advice;
use crate::analysis::Measurement;
use crate::analysis::tree::Amount;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::intern::Texts;
use crate::measure::{Measure, Unit, are_unlike_rates, privilege_levels};
use crate::model::{FunctionId, Recording, StackId, Stacks};
use crate::text::printable;

#[derive(Default)]
pub struct Runs {
    /// The table that the runs were read into. It is put here once all are read.
    pub stacks: Stacks,
    pub sides: BySide<Vec<RunWeights>>,
    /// The names of threads. They are told apart only for `--folded`.
    pub comms: Texts,
    /// For each function, the runs that have it.
    sightings: Vec<Vec<Sighting>>,
}

/// Where a run was read from.
pub struct RunInput {
    pub file: String,
    pub is_perf_data: bool,
    /// As [`RunWeights::is_whole`].
    pub is_whole: bool,
}

/// What is kept of one recording.
pub struct RunWeights {
    pub file: String,
    pub samples: u64,
    pub weight: u64,
    pub duration_ns: u64,
    /// The time of its first sample in microseconds, to which perf's text cuts it. `None` for text
    /// without times.
    start_us: Option<u64>,
    is_perf_data: bool,
    /// What its weights are multiplied by. It is 1 without `--normalize`.
    pub scale: f64,
    /// About what the samples that perf lost would have weighed.
    pub lost_weight: f64,
    /// Whether the recording was read to its end. If not, nothing tells how much is missing.
    pub is_whole: bool,
    pub stacks: Vec<StackWeight>,
}

/// The samples of one stack in one run, added up.
#[derive(Clone, Copy, PartialEq)]
pub struct StackWeight {
    pub stack: StackId,
    /// An index into [`Runs::comms`].
    pub comm: u32,
    pub weight: u64,
    count: u32,
    sum_of_squares: f64,
    /// Whether each stands for a period. If not, each was measured, as a wait is.
    pub is_sampled: bool,
}

impl StackWeight {
    pub(super) fn squares(self, unit: Unit) -> Squares {
        let weight = self.weight as f64;
        if self.is_sampled {
            Squares::of_samples(weight, self.sum_of_squares)
        } else {
            Squares::of_measurements(self.count.into(), weight, self.sum_of_squares, unit)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId {
    pub side: Side,
    pub index: u32,
}

/// Says that a run has a certain function, and whether as an inlined frame. A run can have both.
#[derive(Clone, Copy, PartialEq)]
pub struct Sighting {
    pub run: RunId,
    pub is_inlined: bool,
}

impl Runs {
    pub fn add(&mut self, side: Side, input: RunInput, measurement: &Measurement<'_>) {
        let RunInput { file, is_perf_data, is_whole } = input;
        let Measurement { recording, totals, measure, .. } = measurement;
        let entries = totals.by_source(measure).map(|(source, label, stack, sum)| StackWeight {
            stack,
            comm: label,
            weight: sum.weight,
            count: sum.count.try_into().unwrap_or(u32::MAX),
            sum_of_squares: sum.squares,
            is_sampled: measure.is_sampled(recording, source),
        });
        let mut stacks: Vec<_> = entries.collect();
        // The totals come in the order of a hash table, but the output must not depend on that.
        stacks.sort_unstable_by_key(|it| (it.stack, it.comm, it.weight, it.count, it.is_sampled));
        for entry in &mut stacks {
            entry.comm = self.comms.intern(totals.label(entry.comm)) as u32;
        }
        let run = RunId { side, index: self.sides[side].len() as u32 };
        self.add_sightings(run, &recording.stacks, &stacks);

        let sum = measurement.sum();
        self.sides[side].push(RunWeights {
            file,
            samples: sum.count,
            weight: sum.weight,
            duration_ns: recording.duration(),
            start_us: recording.counts.first_sample_time.map(|time| time / 1000),
            is_perf_data,
            scale: 1.0,
            lost_weight: lost_weight(measurement),
            is_whole,
            stacks,
        });
    }

    fn add_sightings(&mut self, run: RunId, stacks: &Stacks, entries: &[StackWeight]) {
        let mut has_frame = vec![false; stacks.frame_count()];
        for stack in with_callers(stacks, entries.iter().map(|entry| entry.stack)) {
            has_frame[stacks.leaf(stack).index()] = true;
        }
        self.sightings.resize(stacks.function_count(), Vec::new());
        for (frame, _) in stacks.frames().zip(has_frame).filter(|&(_, is_in_run)| is_in_run) {
            let sighting = Sighting { run, is_inlined: frame.is_inlined() };
            let sightings = &mut self.sightings[frame.function.index()];
            if !sightings.contains(&sighting) {
                sightings.push(sighting);
            }
        }
    }

    /// The file of another run of which the latest of `side` is a copy: the two start in the same
    /// microsecond and have the same samples. A perf.data has more frames than its text, so for
    /// those it is enough that their numbers of samples are equal.
    pub fn earlier_copy(&self, side: Side) -> Option<&str> {
        let latest = self.sides[side].last().filter(|run| run.start_us.is_some())?;
        let is_copy = |run: &&RunWeights| {
            (run.start_us, run.samples) == (latest.start_us, latest.samples)
                && (run.stacks == latest.stacks || run.is_perf_data != latest.is_perf_data)
        };
        let mut others = self.all().map(|(_, run)| run).filter(|&run| !std::ptr::eq(run, latest));
        Some(&others.find(is_copy)?.file)
    }

    /// OLD's runs, and then NEW's.
    pub(super) fn all(&self) -> impl Iterator<Item = (Side, &RunWeights)> {
        Side::BOTH.into_iter().flat_map(|side| self.sides[side].iter().map(move |run| (side, run)))
    }

    pub(super) fn sightings(&self, function: FunctionId) -> &[Sighting] {
        self.sightings.get(function.index()).map_or(&[], Vec::as_slice)
    }

    /// The mean of `value` over each side's runs.
    pub fn mean(&self, value: impl Fn(&RunWeights) -> u64) -> BySide<f64> {
        self.sides
            .map(|runs| runs.iter().map(|run| value(run) as f64).sum::<f64>() / runs.len() as f64)
    }

    /// The mean weight that each side's runs may lack. It is infinite if one of them is cut short.
    pub fn missing(&self) -> BySide<f64> {
        let of_run = |run: &RunWeights| {
            if run.is_whole { run.lost_weight * run.scale } else { f64::INFINITY }
        };
        self.sides.map(|runs| runs.iter().map(of_run).sum::<f64>() / runs.len() as f64)
    }

    /// Scales every run to the mean total of NEW.
    pub(super) fn normalize(&mut self) {
        let wanted = self.mean(|run| run.weight).new;
        for run in self.sides.old.iter_mut().chain(&mut self.sides.new) {
            if run.weight > 0 && wanted > 0.0 {
                run.scale = wanted / run.weight as f64;
            }
        }
    }

    /// The mean weights of the stacks, added up for each `key` and sorted by it.
    pub fn mean_weights<K: Ord + Copy>(
        &self,
        key: impl Fn(&StackWeight) -> K,
    ) -> Vec<(K, BySide<f64>)> {
        let mut sums = Vec::<(K, BySide<f64>)>::new();
        for (side, run) in self.all() {
            let on_its_side = |weight| BySide::from_fn(|it| if it == side { weight } else { 0.0 });
            sums.extend(
                run.stacks.iter().map(|it| (key(it), on_its_side(it.weight as f64 * run.scale))),
            );
            sums.sort_by_key(|&(key, _)| key);
            sums.dedup_by(|next, first| {
                if next.0 == first.0 {
                    first.1 = first.1.plus(next.1);
                }
                next.0 == first.0
            });
        }
        for (_, sum) in &mut sums {
            *sum = BySide::from_fn(|side| sum[side] / self.sides[side].len() as f64);
        }
        sums
    }
}

/// perf only counts what it lost. The events are taken to have the same shares in that as in the
/// rest, but any of their samples may be of the function or the thread that is asked about.
fn lost_weight(measurement: &Measurement<'_>) -> f64 {
    let Measurement { recording, measure, .. } = measurement;
    let lost = recording.counts.lost_samples.count as f64;
    let seen = recording.events.all().map(|event| event.seen).sum::<u64>().max(1) as f64;
    let of_events = measure.weighted_events(recording).map(|(event, factor)| {
        let mean = event.stats.weight as f64 / event.stats.samples.count.max(1) as f64;
        event.seen as f64 * mean * factor.0
    });
    let of_waits =
        if measure.weight.includes_waits() { recording.waits().time as f64 } else { 0.0 };
    (of_events.sum::<f64>() + of_waits) * lost / seen
}

/// The `sampled` stacks and all their callers, each once. A caller comes before its callees.
pub(super) fn with_callers(
    stacks: &Stacks,
    sampled: impl Iterator<Item = StackId>,
) -> impl Iterator<Item = StackId> {
    let mut is_used = vec![false; stacks.stack_count()];
    for mut stack in sampled {
        while !std::mem::replace(&mut is_used[stack.index()], true)
            && stacks.caller(stack) != StackId::EMPTY
        {
            stack = stacks.caller(stack);
        }
    }
    (0..is_used.len()).filter(move |&index| is_used[index]).map(StackId::from)
}

/// A recording that is kept to say what all runs of its side measure.
pub struct FirstRun {
    pub file: String,
    pub recording: Recording,
    pub measure: Measure,
}

impl FirstRun {
    /// Fails if another run's weights cannot be compared with this one's, and warns if they can
    /// only with care.
    pub fn check_alike(
        &self,
        file: &str,
        recording: &Recording,
        measure: &Measure,
    ) -> Result<Vec<Warning>, Error> {
        if measure.weight.is_always_time() {
            return Ok(Vec::new());
        }
        let (Some(first_event), Some(event)) =
            (self.measure.main_event(&self.recording), measure.main_event(recording))
        else {
            return Ok(Vec::new());
        };

        let (first_file, file) = (printable(&self.file), printable(file));
        let (first_name, name) = (printable(first_event.title()), printable(event.title()));
        if first_event.parsed_name().identity() != event.parsed_name().identity() {
            return Err(Error::NoSamples(format!(
                "unlike events cannot be compared: {first_file} has {first_name}, and {file} has \
                 {name}. Choose one that both have with `--event`, or record both alike"
            )));
        }
        let counts_samples = measure.counts_samples(recording);
        if self.measure.counts_samples(&self.recording) != counts_samples
            && (first_event.stats.has_periods_above_one() || event.stats.has_periods_above_one())
        {
            return Err(Error::NoSamples(format!(
                "only {} has the periods of {name}. Print both with `-F +period`, or use \
                 `--weight count`",
                if counts_samples { first_file } else { file }
            )));
        }

        let mut warnings = Vec::new();
        if levels(&self.recording, &self.measure) != levels(recording, measure) {
            let message = format!(
                "{first_name} and {name} do not cover the same code, so some changes are not \
                 real. Record both with the same modifiers and privileges"
            );
            warnings.push(Warning::new(WarningKind::UnlikeRecordings, message));
        }
        if counts_samples
            && event.kind.measures_cpu_time()
            && are_unlike_rates(self.recording.interval(first_event), recording.interval(event))
        {
            warnings.push(advice::unlike_rates());
        }
        Ok(warnings)
    }
}

/// Whether the measured events count in user space, and whether they do in the kernel.
fn levels(recording: &Recording, measure: &Measure) -> [bool; 2] {
    let mut all = [false; 2];
    for (event, _) in measure.weighted_events(recording) {
        let own = privilege_levels(event.parsed_name());
        // An event without a modifier counts at all levels.
        let has_none = own == [false; 3];
        all = [all[0] || own[0] || has_none, all[1] || own[1] || has_none];
    }
    all
}
