//! Decides how many rows each sample and each wait becomes, so that counting rows gives true shares.
//!
//! The viewer counts rows in a Gecko profile, which has no weights, and in a processed profile
//! whenever several tracks are selected. That is wrong where periods vary, and for waits.
//!
//! | Format | Samples whose count misleads | Waits |
//! |---|---|---|
//! | Without weights | Are *resampled*: a heavy one is repeated, and most light ones are left out | A row for each step |
//! | With weights | Are *cut* into pieces that weigh about alike, so the weights stay exact | The same |
//!
//! Where the pieces would be too many, the tracks get a *total*: one more track that merges them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::axis::TimeAxis;
use super::profile_data::{ProfileData, TrackKind};
use super::samples::{self, SampleRow, ThreadRows};
use super::shares::{Excesses, Weighed};
use super::tracks::Track;
use crate::diagnostics::{Warning, WarningKind};
use crate::model::ThreadId;
use crate::text::{duration, printable, some_of};

/// A function's share may be off by this much before rows are evened out: one point.
const TOLERANCE: f64 = 0.01;

/// The most rows that waits and pieces make in a profile: about 10 MB of JSON.
const ROW_BUDGET: u64 = 500_000;

/// The viewer gives a row's whole weight to its instant, so a range inside a wait of one row would be
/// empty. Where rows need not weigh alike, a wait is cut into at most this many.
const MOST_ROWS_OF_WAIT: u64 = 256;

/// What becomes of the rows on the tracks of one kind.
enum Evening {
    /// By thread, the number of rows for each sample.
    Resampled(HashMap<ThreadId, Vec<u32>>),
    /// The weight of one piece.
    Cut(u64),
}

#[derive(Default)]
pub struct EvenRows {
    evenings: BTreeMap<TrackKind, Evening>,
    /// The kinds of track that need a total.
    pub uneven_kinds: Vec<TrackKind>,
    /// In a format without weights, the kinds of track on which counting the samples puts a share
    /// off, and by how much.
    miscounts: Vec<(TrackKind, f64)>,
    /// How many intervals one row of a wait stands for. It is above 1 if the budget demands it.
    pub wait_factor: u64,
    /// The same in nanoseconds.
    wait_step: u64,
    /// In a format without weights, the blocked and the runnable time that earlier threads carry to
    /// each thread. So a thousand threads that wait for a tenth of a step each get a hundred rows,
    /// and not none. It is worked out beforehand, because the tracks are written in parallel.
    carried: Vec<[u64; 2]>,
}

/// The tracks of one kind, whose weights have one unit.
struct Family<'t> {
    data: &'t ProfileData<'t>,
    axis: &'t TimeAxis,
    kind: TrackKind,
    tracks: Vec<&'t Track>,
}

impl EvenRows {
    pub fn new(data: &ProfileData<'_>, axis: &TimeAxis, tracks: &[Track]) -> Self {
        let limit = data.settings.max_samples.map_or(u64::MAX, |limit| limit as u64);
        let mut budget = ROW_BUDGET.min(limit);
        let factor = (data.wait_time() / u128::from(axis.interval)).div_ceil(budget.into());
        let wait_factor = factor.clamp(1, u64::MAX.into()) as u64;
        let wait_step = axis.interval.saturating_mul(wait_factor);
        let mut even = Self { wait_factor, wait_step, ..Self::default() };

        let mut families = BTreeMap::<_, Vec<_>>::new();
        tracks.iter().for_each(|track| families.entry(track.kind).or_default().push(track));
        let mut excesses = Excesses::new(&data.recording.stacks);
        let has_weights = data.settings.format.has_weights();
        for (kind, tracks) in families {
            let (family, vary) = (Family { data, axis, kind, tracks }, data.weights_vary(kind));
            let has_waits = kind == data.kind_with_waits && data.wait_time() > 0;
            if !has_weights && vary {
                even.resample(&family, limit, &mut excesses);
            } else if has_weights && family.tracks.len() > 1 && (vary || has_waits) {
                even.cut(&family, &mut budget, &mut excesses);
            }
        }
        if !has_weights {
            even.carry_waits(data);
        }
        even
    }

    fn resample(&mut self, family: &Family<'_>, limit: u64, excesses: &mut Excesses<'_>) {
        let items = family.sorted_items(false);
        let miscount = excesses.worst(&items, |_| 1);
        // The samples that `--max-samples` dropped last can make a row more for each thread.
        if miscount <= TOLERANCE && items.len() as u64 <= limit {
            return;
        }
        self.miscounts.push((family.kind, miscount));
        if family.data.settings.plain {
            return;
        }
        let rows = limit.min(items.len() as u64);
        let weight: f64 = items.into_iter().map(|item| item.weight as f64).sum();
        let step = weight.max(1.0) / rows as f64;
        let mut left = limit;
        let mut count = |item: Weighed| {
            let count = excesses.round(item, item.weight as f64 / step).min(left);
            left -= count;
            count as u32
        };
        let counts = family.threads().map(|(thread, rows)| {
            let counts = rows.samples.iter().map(|row| Weighed::of(row).map_or(1, &mut count));
            (thread, counts.collect())
        });
        self.evenings.insert(family.kind, Evening::Resampled(counts.collect()));
        excesses.clear();
    }

    /// Looks for the heaviest piece that gives true shares, with and without the waits.
    fn cut(&mut self, family: &Family<'_>, budget: &mut u64, excesses: &mut Excesses<'_>) {
        let items = family.sorted_items(true);
        let samples = &items[..items.partition_point(|item| item.wait_frame.is_none())];
        let mut is_even = |piece| {
            let rows_of = |item| self.pieces(item, piece);
            excesses.worst(&items, rows_of) <= TOLERANCE
                && (samples.len() == items.len() || excesses.worst(samples, rows_of) <= TOLERANCE)
        };
        if is_even(None) {
            return;
        }
        let weight: u128 = samples.iter().map(|item| u128::from(item.weight)).sum();
        let mean = weight.checked_div(samples.len() as u128).map_or(self.wait_step, |it| it as u64);
        let halves = std::iter::successors(Some(mean.max(1)), |&it| (it > 1).then_some(it / 2));
        let rows = |piece| {
            items.iter().map(|&item| self.pieces(item, Some(piece))).fold(0, u64::saturating_add)
        };
        let found = halves
            .map(|piece| (piece, rows(piece)))
            .take_while(|&(_, rows)| rows <= *budget)
            .find(|&(piece, _)| is_even(Some(piece)));
        let Some((piece, rows)) = found else { return self.uneven_kinds.push(family.kind) };
        *budget -= rows;
        self.evenings.insert(family.kind, Evening::Cut(piece));
    }

    /// The number of rows for `item` in a format with weights, if each should weigh `piece`.
    fn pieces(&self, item: Weighed, piece: Option<u64>) -> u64 {
        match (piece, item.wait_frame) {
            (Some(piece), _) => (item.weight.saturating_add(piece / 2) / piece).max(1),
            (None, Some(_)) => (item.weight / self.wait_step).clamp(1, MOST_ROWS_OF_WAIT),
            (None, None) => 1,
        }
    }

    fn carry_waits(&mut self, data: &ProfileData<'_>) {
        let step = u128::from(self.wait_step);
        // Starting at half a step rounds the total to the nearest number of rows.
        let mut sums = [step / 2; 2];
        for (thread, _) in data.rows.threads.iter() {
            self.carried.push(sums.map(|sum| (sum % step) as u64));
            for (_, phase, weight) in data.wait_phases(thread) {
                sums[phase.frame as usize] += u128::from(weight);
            }
        }
    }

    /// The rows for one thread's samples and waits on a track of `kind`, in no particular order.
    pub fn rows(
        &self,
        kind: TrackKind,
        thread: ThreadId,
        own: ThreadRows,
        axis: &TimeAxis,
    ) -> Vec<SampleRow> {
        let (mut rows, mut piece) = (own.samples, None);
        match self.evenings.get(&kind) {
            Some(Evening::Resampled(counts)) => {
                rows = samples::repeat(&rows, counts[&thread].iter().map(|&count| count.into()));
            }
            Some(&Evening::Cut(weight)) => {
                piece = Some(weight);
                let count = |row| Weighed::of(row).map_or(1, |item| self.pieces(item, piece));
                rows = samples::repeat(&rows, rows.iter().map(count));
            }
            None => {}
        }
        let (sample_count, mut untimed) = (rows.len(), Vec::new());
        let mut carried = self.carried.get(thread.index()).copied();
        for (wait, is_timed) in own.waits {
            let count = if let Some((carried, frame)) = carried.as_mut().zip(wait.wait_frame) {
                let due = carried[frame as usize].saturating_add(wait.weight);
                carried[frame as usize] = due % self.wait_step;
                due / self.wait_step
            } else {
                Weighed::of(&wait).map_or(1, |item| self.pieces(item, piece))
            };
            if is_timed { &mut rows } else { &mut untimed }.extend(wait.pieces_of_wait(count));
        }
        if !untimed.is_empty() {
            fill_gaps(&rows[..sample_count], &mut untimed, axis);
            rows.append(&mut untimed);
        }
        rows
    }

    /// Says where a row of a format without weights is not simply a sample.
    pub fn warnings(&self, data: &ProfileData<'_>) -> Vec<Warning> {
        let (settings, mut warnings) = (data.settings, Vec::new());
        if let Some(worst) = self.miscounts.iter().map(|&(_, share)| share).reduce(f64::max) {
            let events = self.miscounts.iter().filter_map(|&(kind, _)| data.event_on(kind));
            let remedy = if settings.plain {
                "`--plain` has one row for each sample all the same"
            } else {
                "They were resampled to rows of equal weight. `--weight count` keeps one row for each"
            };
            let message = format!(
                "the periods of {} vary, so counting the samples puts a function's share off by up \
                 to {:.1} points. {remedy}",
                some_of(events.map(|event| printable(event.title()))),
                worst * 100.0
            );
            warnings.push(Warning::new(WarningKind::PeriodsVary, message));
        }
        if self.wait_factor > 1 && !settings.format.has_weights() && !settings.plain {
            let message = format!(
                "waits are thinned by {0}: one wait sample stands for {0} CPU samples, or {1}. \
                 `--format processed` gives each wait its true length",
                self.wait_factor,
                duration(self.wait_step)
            );
            warnings.push(Warning::new(WarningKind::Thinned, message));
        }
        warnings
    }
}

impl Family<'_> {
    fn threads(&self) -> impl Iterator<Item = (ThreadId, ThreadRows)> {
        let threads = self.tracks.iter().flat_map(|track| &track.threads);
        threads.map(|&thread| (thread, ThreadRows::new(self.data, self.axis, self.kind, thread)))
    }

    fn sorted_items(&self, with_waits: bool) -> Vec<Weighed> {
        let mut items = Vec::new();
        for (_, rows) in self.threads() {
            let waits = rows.waits.iter().map(|(wait, _)| wait).filter(|_| with_waits);
            items.extend(rows.samples.iter().chain(waits).filter_map(Weighed::of));
        }
        items.sort_unstable();
        items
    }
}

/// Moves `untimed` rows to the times at which their thread has no `samples`.
///
/// These rows come from the totals of `perf record --off-cpu`. Laid over the samples, they would
/// hide the thread's work in the CPU graph and in the stack chart.
fn fill_gaps(samples: &[SampleRow], untimed: &mut [SampleRow], axis: &TimeAxis) {
    let mut busy: Vec<_> = samples.iter().map(|row| row.time).collect();
    busy.sort_unstable();
    let (mut busy, mut time) = (busy.into_iter().peekable(), 0_u64);
    for row in untimed {
        while let Some(sample) = busy.next_if(|&next| next < time.saturating_add(axis.interval)) {
            time = time.max(sample.saturating_add(axis.interval));
        }
        row.time = time.min(axis.end - axis.interval);
        time = time.saturating_add(row.length.unwrap_or(0));
    }
}
