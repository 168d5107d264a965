//! Finds spikes: the spans of the timeline in which one function has far more than its usual share.
//!
//! The function may come on top of the usual work, or push it aside on a CPU that is always busy.
//! More of the same work is no spike. Every share then stays as it was, so nothing is to blame.
//!
//! The input is the timeline's 10 to 100 slices of time, with each function's total weight in each.
//! The method is Kulldorff's scan statistic. For every range of slices, it asks how much likelier
//! the function's weights are if it has a share of its own there than if it has one share
//! throughout. The range with the highest ratio is taken out as a *peak*, and the rest is scanned
//! again.
//!
//! The callers and callees of a function have peaks at the same time, and one of them is blamed.
//! Suppose that `serve` usually calls `lookup`, in the spike it also calls `grow_table`, and both of
//! those call `hash_key`. `serve` has the same share as ever. `hash_key` is common at other times
//! too, so `grow_table` has the highest ratio.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::times::ShownTimes;
use crate::measure::WeightSource;
use crate::model::{CaptureId, Cause, FunctionId, Layer, MOST_ALIKE, Recording, StackId, Stacks};
use crate::store::{Contribution, SliceRow};

/// A function's weight beyond its usual share must be this part of the usual work, or of the extra
/// work if that is more. The methods of a steady Java program reach a third as it warms up.
const LEAST_EXCESS: f64 = 0.5;

/// The same for a function that is not the user's. The page faults of a healthy Go server reach a
/// half while its heap grows.
const LEAST_EXCESS_OF_SYSTEM: f64 = 0.75;

/// A series has up to 5,000 ranges. With this bound, chance alone passes in about one series of a
/// thousand. The few samples of a pool of workers that is nearly idle reach 5.
const LEAST_LOG_LIKELIHOOD_RATIO: f64 = 14.0;

/// A peak must be this many times as high as any other window of the time. In a steady Java program,
/// the hottest method is more than 1.1 times as high for half a second.
const OVER_OTHER_WINDOWS: f64 = 1.5;

/// A peak that is shorter than this may be a mere phase. The stages of a steady Node program take up
/// to 64 ms each until they are compiled, and a JVM compiles for 32 ms at a time.
const LONGEST_PHASE_NS: u64 = 100_000_000;

/// A slice is idle if it has less than this part of the average weight. Otherwise the load of a Node
/// server would be a spike, if the server was recorded from long before its first client.
const IDLE_SHARE: f64 = 0.1;

/// A higher ratio only says that there is next to nothing at other times.
const MOST_TIMES_USUAL: f64 = 100.0;

/// One of `standouts` in the JSON.
#[derive(Serialize)]
pub struct Spike<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
    /// Its weight per second over that of the rest. `None` if the rest has next to none.
    pub times_usual: Option<f64>,
    /// The function that is to blame.
    pub function: &'a str,
    pub caller: Option<&'a str>,
    /// The leaf of `stack_id`.
    pub leaf: &'a str,
    pub cause: Option<Cause<&'a str>>,
    /// The value for `--time`.
    pub time: String,
    /// Of the stacks that have `function`, the one that took most of the spike.
    #[serde(skip)]
    pub stack_id: StackId,
}

/// The slices of one capture that can be compared with each other. Ranges count in these.
struct Timeline<'a> {
    /// The index of each in the row, with what the capture has there.
    slices: Vec<(usize, Vec<Contribution<'a>>)>,
    weights: Vec<f64>,
    /// The sum of the squares of the samples' weights in each.
    squares: Vec<f64>,
}

/// A range in which one function stands out.
struct Peak {
    range: Range<usize>,
    /// The function, as the first stack that ends in it.
    frame: StackId,
    layer: Layer,
    log_likelihood_ratio: f64,
}

/// A function's total weight in each slice of a [`Timeline`].
struct Series {
    weights: Vec<f64>,
    least_excess: f64,
}

/// The weight of one function and that of all, in a number of slices.
#[derive(Clone, Copy, Default)]
struct Sums {
    own: f64,
    all: f64,
    squares: f64,
    slices: f64,
}

/// In order of time.
pub fn find<'a>(recording: &'a Recording, row: &SliceRow<'_>, times: ShownTimes) -> Vec<Spike<'a>> {
    // Each capture is judged by itself, since they need not cover the same time.
    let mut by_capture = BTreeMap::<CaptureId, Vec<Vec<_>>>::new();
    for (index, parts) in row.slices.iter().enumerate() {
        for &part in parts {
            let capture = match part.source {
                WeightSource::Event(event) => recording.events.get(event).capture,
                WeightSource::Waits(capture, _) => capture,
            };
            let slices = by_capture.entry(capture).or_default();
            slices.resize(row.slices.len(), Vec::new());
            slices[index].push(part);
        }
    }
    let mut spikes = Vec::new();
    for (capture, slices) in by_capture {
        let is_recorded = |&(index, _): &(usize, _)| {
            recording.capture(capture).selected_spans.iter().any(|&(start, end)| {
                recording.since_start(start) < row.time(index + 1)
                    && row.time(index) <= recording.since_start(end)
            })
        };
        let timeline = Timeline::new(slices.into_iter().enumerate().filter(is_recorded).collect());
        let found = timeline.spikes(&recording.stacks, row.width).into_iter();
        spikes.extend(found.map(|spike| timeline.describe(spike, &recording.stacks, row, times)));
    }
    spikes.sort_by_key(|spike| spike.start_ns);
    // Two hosts may have the same spike at the same time.
    spikes.dedup_by(|next, first| next.function == first.function && next.start_ns < first.end_ns);
    spikes
}

impl<'a> Timeline<'a> {
    fn new(mut slices: Vec<(usize, Vec<Contribution<'a>>)>) -> Self {
        let weight = |(_, parts): &(usize, Vec<Contribution<'_>>)| -> f64 {
            parts.iter().map(|it| it.slice.weight as f64 * it.factor.0).sum()
        };
        let whole: f64 = slices.iter().map(weight).sum();
        let squares = |(_, parts): &(usize, Vec<Contribution<'_>>)| -> f64 {
            parts.iter().map(|it| it.slice.squares * it.factor.0.powi(2)).sum()
        };
        // If a program is busy for a third of the time or more, that is what is usual for it.
        let (least, count) = (whole / slices.len() as f64 * IDLE_SHARE, slices.len());
        if slices.iter().filter(|slice| weight(slice) >= least).count() >= count / 3 {
            slices.retain(|slice| weight(slice) >= least);
        }
        Self {
            weights: slices.iter().map(weight).collect(),
            squares: slices.iter().map(squares).collect(),
            slices,
        }
    }

    fn stacks(&self, range: Range<usize>) -> impl Iterator<Item = (StackId, u64)> {
        self.slices[range].iter().flat_map(|(_, parts)| parts).flat_map(|part| {
            part.slice.stacks.iter().map(|(&stack, weight)| (stack, part.factor.of(*weight)))
        })
    }

    /// The peaks that are spikes, each with its weight per second over that of the rest.
    fn spikes(&self, stacks: &Stacks, slice_length: u64) -> Vec<(Peak, f64)> {
        let mut peaks = self.peaks_of_all_functions(stacks);
        let start_up = start_up(&mut peaks);
        // The user's function is blamed before a library's, and that before the kernel's. Of a caller
        // and a callee that have the same weights, it is the callee, whose frame has the higher id.
        peaks.sort_by_key(|it| Reverse((it.layer, it.log_likelihood_ratio as u64, it.frame)));
        let (mut blamed, mut ranges) = (Vec::new(), Vec::<Range<usize>>::new());
        for peak in peaks {
            if ranges.iter().all(|it| it.end <= peak.range.start || peak.range.end <= it.start) {
                ranges.push(peak.range.clone());
                blamed.push(peak);
            }
        }
        let usual = mean(outside(self.weights.len(), &ranges).map(|at| self.weights[at]));
        let spikes = blamed.into_iter().filter_map(|peak| {
            let Peak { range, layer, .. } = &peak;
            let ratio = mean(self.weights[range.clone()].iter().copied()) / usual;
            let is_start_up =
                follows_closely(range, 0) || (*layer < Layer::User && range.start < start_up);
            // Every program ends differently from how it runs, and has short phases. Those are spikes
            // only if they add twice as much as is needed otherwise.
            let is_phase = range.end + 1 >= self.weights.len()
                || slice_length.saturating_mul(range.len() as u64) < LONGEST_PHASE_NS;
            let is_spike = !is_start_up && (!is_phase || ratio >= 1.0 + 2.0 * least_excess(*layer));
            is_spike.then_some((peak, ratio))
        });
        spikes.collect()
    }

    fn describe<'r>(
        &self,
        (Peak { range, frame, .. }, ratio): (Peak, f64),
        stacks: &'r Stacks,
        row: &SliceRow<'_>,
        times: ShownTimes,
    ) -> Spike<'r> {
        let function = stacks.leaf_frame(frame).function;
        let outermost = |stack| {
            stacks
                .with_callers(stack)
                .filter(|&it| stacks.leaf_frame(it).function == function)
                .last()
        };
        let stack =
            stacks.heaviest(self.stacks(range.clone()).filter(|it| outermost(it.0).is_some()));
        let caller =
            outermost(stack).map(|it| stacks.caller(it)).filter(|&it| it != StackId::EMPTY);

        let indices = self.slices[range.start].0..self.slices[range.end - 1].0 + 1;
        let [start_ns, end_ns] =
            [indices.start, indices.end].map(|it| times.of_slice(row.time(it)));
        // `--time` selects a call by its start, which can lie in an earlier slice.
        let parts = row.slices[indices.clone()].iter().flatten();
        let calls = parts.filter_map(|it| it.slice.earliest_call).map(|it| times.of_slice(it));
        Spike {
            start_ns,
            end_ns,
            weight: indices.map(|index| row.weight(index)).fold(0, u64::saturating_add),
            times_usual: Some(ratio).filter(|&ratio| ratio <= MOST_TIMES_USUAL),
            function: stacks.name(function),
            caller: caller.map(|it| stacks.leaf_name(it)).filter(|&name| name != "[unknown]"),
            // Under a tracepoint, the leaf of every stack is the tracer's.
            leaf: stacks.leaf_name(stacks.without_scheduler(stack)),
            cause: stacks.named_cause(stack),
            time: times.time_option(calls.fold(start_ns, u64::min), end_ns),
            stack_id: stack,
        }
    }

    fn peaks_of_all_functions(&self, stacks: &Stacks) -> Vec<Peak> {
        // No function with less than this in every slice can have a peak, even one of half the time.
        let least = mean(self.weights.iter().copied()) * LEAST_EXCESS / 2.0;
        let mut totals = HashMap::<FunctionId, (StackId, Vec<(usize, u64)>)>::default();
        let mut counted = vec![0; stacks.function_count()];
        let numbered =
            (0..self.slices.len()).flat_map(|at| self.stacks(at..at + 1).map(move |it| (at, it)));
        for ((at, (stack, weight)), number) in numbered.zip(1_u64..) {
            for frame in stacks.with_callers(stack) {
                let function = stacks.leaf_frame(frame).function;
                // Recursion counts once.
                if std::mem::replace(&mut counted[function.index()], number) != number {
                    let (first_frame, series) =
                        totals.entry(function).or_insert((frame, Vec::new()));
                    *first_frame = frame.min(*first_frame);
                    match series.last_mut() {
                        Some((last, sum)) if *last == at => *sum = sum.saturating_add(weight),
                        _ => series.push((at, weight)),
                    }
                }
            }
        }
        let mut peaks = Vec::new();
        for (function, (frame, sparse)) in totals {
            let leaf = stacks.leaf_frame(frame);
            let is_nameless =
                (leaf.is_label() && !leaf.is_unknown) || stacks.name(function) == "[unknown]";
            if !is_nameless && sparse.iter().any(|&(_, weight)| weight as f64 >= least) {
                let mut weights = vec![0.0; self.weights.len()];
                sparse.into_iter().for_each(|(at, weight)| weights[at] = weight as f64);
                let layer = stacks.layer(frame);
                let series = Series { weights, least_excess: least_excess(layer) };
                let peak = |(range, log_likelihood_ratio)| Peak {
                    range,
                    frame,
                    layer,
                    log_likelihood_ratio,
                };
                peaks.extend(self.peaks(&series).into_iter().map(peak));
            }
        }
        peaks
    }

    /// The peaks of one function, each with its log-likelihood ratio. Recurring work has none: of ten
    /// equal garbage collections the scan takes three, but they are no higher than the other seven.
    fn peaks(&self, series: &Series) -> Vec<(Range<usize>, f64)> {
        let (mut ranges, mut ratios) = (Vec::new(), Vec::new());
        while ranges.len() < MOST_ALIKE
            && let Some((range, ratio)) = self.likeliest_peak(series, &ranges)
        {
            ranges.push(range);
            ratios.push(ratio);
        }
        while !ranges.iter().all(|range| self.stands_out(series, range, &ranges)) {
            ranges.pop();
        }
        let mut found: Vec<_> = ranges.into_iter().zip(ratios).collect();
        found.sort_by_key(|(range, _)| range.start);
        // A peak with shoulders is found as several ranges that touch.
        found.dedup_by(|(range, ratio), (previous, previous_ratio)| {
            let touches = previous.end == range.start;
            if touches {
                (previous.end, *previous_ratio) = (range.end, *previous_ratio + *ratio);
            }
            touches
        });
        // A slice at the edge that has less than half of the peak's height lies mostly outside it.
        for (range, _) in &mut found {
            let least = mean(series.weights[range.clone()].iter().copied()) / 2.0;
            range.start += usize::from(series.weights[range.start] < least);
            range.end -= usize::from(series.weights[range.end - 1] < least);
        }
        found
    }

    fn sums(&self, series: &Series, indices: impl Iterator<Item = usize>) -> Sums {
        let of_slice = |at: usize| Sums {
            own: series.weights[at],
            all: self.weights[at],
            squares: self.squares[at],
            slices: 1.0,
        };
        indices.fold(Sums::default(), |sums, at| sums.plus(of_slice(at), 1.0))
    }

    /// The range apart from `taken` that has the highest likelihood ratio, if that is high enough.
    fn likeliest_peak(
        &self,
        series: &Series,
        taken: &[Range<usize>],
    ) -> Option<(Range<usize>, f64)> {
        let whole = self.sums(series, outside(self.weights.len(), taken));
        // Most of the time must be left over, or it would not be the usual.
        let room = self.weights.len() / 2 - taken.iter().map(Range::len).sum::<usize>();
        let (mut best, mut best_ratio) = (None, LEAST_LOG_LIKELIHOOD_RATIO);
        for start in (0..self.weights.len()).filter(|&start| series.weights[start] > 0.0) {
            let mut inside = Sums::default();
            let is_free = |last: &usize| !taken.iter().any(|range| range.contains(last));
            for last in (start..self.weights.len()).take(room).take_while(is_free) {
                inside = inside.plus(self.sums(series, last..last + 1), 1.0);
                let rest = whole.plus(inside, -1.0);
                if inside.excess(rest, rest.own / rest.all) >= series.least_excess
                    && inside.log_likelihood_ratio(rest) > best_ratio
                {
                    (best, best_ratio) = (Some(start..last + 1), inside.log_likelihood_ratio(rest));
                }
            }
        }
        Some((best?, best_ratio))
    }

    /// Whether `peak` stands clearly above the slices that lie outside `all` peaks.
    fn stands_out(&self, series: &Series, peak: &Range<usize>, all: &[Range<usize>]) -> bool {
        let others = outside(self.weights.len(), all);
        let (inside, rest) = (self.sums(series, peak.clone()), self.sums(series, others.clone()));
        // The average share misleads where a program has phases: a function that is absent at
        // start-up is not new in a spike that comes much later. The median does not.
        let busy = others.clone().filter(|&at| self.weights[at] > 0.0);
        let mut shares: Vec<_> = busy.map(|at| series.weights[at] / self.weights[at]).collect();
        shares.sort_by(f64::total_cmp);
        // Another peak can straddle the edge of a slice, so the windows are one slice wider. All that
        // a window has above the usual is then counted as if it lay in the narrower width. For a long
        // peak they are narrower instead, so that they fit into the time before or after it.
        let weights: Vec<_> = others.map(|at| series.weights[at]).collect();
        let (usual, width) =
            (rest.own / rest.slices, (peak.len() + 1).min(weights.len() / 4).max(1));
        let height = |window: &[f64]| {
            usual * inside.slices
                + (mean(window.iter().copied()) - usual) * width.max(peak.len()) as f64
        };
        let mut windows = weights.windows(width);
        inside.excess(rest, shares.get(shares.len() / 2).copied().unwrap_or(0.0))
            >= series.least_excess
            && windows.all(|window| inside.own >= OVER_OTHER_WINDOWS * height(window))
    }
}

impl Sums {
    fn plus(self, other: Self, times: f64) -> Self {
        Self {
            own: self.own + other.own * times,
            all: self.all + other.all * times,
            squares: self.squares + other.squares * times,
            slices: self.slices + other.slices * times,
        }
    }

    /// The function's weight beyond its `usual_share`, as a part of the usual or the extra work.
    ///
    /// That weight is what it would have to lose to be back at that share. If it grew from 20% to
    /// 60 of 100, that is 50: without them it has 10 of 50, which is 20% again.
    fn excess(self, rest: Self, usual_share: f64) -> f64 {
        let excess = (self.own - usual_share * self.all) / (1.0 - usual_share);
        let usual = rest.all / rest.slices * self.slices;
        excess / usual.max(self.all - usual)
    }

    /// How much likelier the weights are if the function has one share here and another in the
    /// `rest`, as a logarithm. This is half the statistic of a G-test of two proportions.
    fn log_likelihood_ratio(self, rest: Self) -> f64 {
        // The test is about counts. Kish's effective size says how many equal samples these are worth.
        let [(own, all), (other_own, other_all)] =
            [self, rest].map(|it| (it.own * it.all / it.squares, it.all * it.all / it.squares));
        let term = |part: f64, all: f64| if part > 0.0 { part * (part / all).ln() } else { 0.0 };
        let binomial = |own: f64, all: f64| term(own, all) + term(all - own, all);
        binomial(own, all) + binomial(other_own, other_all)
            - binomial(own + other_own, all + other_all)
    }
}

fn least_excess(layer: Layer) -> f64 {
    if layer == Layer::User { LEAST_EXCESS } else { LEAST_EXCESS_OF_SYSTEM }
}

/// Whether too little usual work lies between the slice `start` and a peak to tell the two apart.
fn follows_closely(peak: &Range<usize>, start: usize) -> bool {
    peak.start <= start + 1 + peak.len() / 2
}

/// The number of slices that the runtime takes to start, as a JVM does while it compiles the hot
/// code. That lasts for as long as one peak follows closely on another.
fn start_up(peaks: &mut [Peak]) -> usize {
    peaks.sort_by_key(|peak| (peak.range.start, peak.range.end));
    let extend = |end: usize, Peak { range, .. }: &Peak| {
        if follows_closely(range, end) { end.max(range.end) } else { end }
    };
    peaks.iter().fold(0, extend)
}

/// The indices below `length` that lie in none of the `peaks`.
fn outside(length: usize, peaks: &[Range<usize>]) -> impl Iterator<Item = usize> + Clone {
    (0..length).filter(|index| !peaks.iter().any(|peak| peak.contains(index)))
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}
