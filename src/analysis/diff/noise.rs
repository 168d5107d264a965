//! Tests whether a weight changed by more than the noise between runs.
//!
//! A weight, such as the total or that of a function, has one value in each run. The two sides'
//! means are compared by Student's t-test. Four things are added to that test:
//!
//! - **Shares.** A busy machine slows all functions alike, so a function's share of its run is far
//!   steadier than its weight. The share is therefore tested too. A share also rises when the rest
//!   of the program gets faster, so it counts only if the function's weight moved in the same
//!   direction, and by a larger factor than the rest's did.
//! - **Many tests.** Among a thousand functions, some differ by chance. So the chance of a false
//!   alarm is divided among the functions in proportion to their shares (a weighted Bonferroni
//!   correction): a function with 1% of the weight needs stronger evidence than one with 50%. The
//!   bound is exact for self weights, whose shares add up to 1. The totals of functions overlap.
//! - **Few runs.** One run a side shows no variance, so that of a usual machine is assumed, and the
//!   test is a z-test. A change that would be significant in a single pair of runs is significant in
//!   more runs too, unless they show a larger noise. Without that rule, two runs a side would detect
//!   less than one, because the t-test distrusts a variance that comes from so few.
//! - **Missing samples.** perf loses samples in bursts, so all of them may be one function's. A growth
//!   therefore counts only beyond what OLD may lack, and a fall only beyond what NEW may lack.
//!
//! Two variances are thus worked out without comparing runs (see [`Variances`]). One replaces the
//! observed variance for a single pair. The other is a floor under it, since a few runs can agree by
//! chance. Both grow with the weight of one sample: a function with 4 samples is known less well
//! than one with 400.

use distrs::{Normal, StudentsT};

use super::sides::{BySide, Side};
use crate::analysis::tree::Amount;
use crate::measure::Unit;

/// The chance that equal builds show a growth of the total. That of a fall is the same.
const FALSE_ALARMS: f64 = 0.01;

/// The same for a single pair of runs. It is far lower, because noise that is only assumed is often
/// exceeded: real runs have outliers that the normal distribution does not expect.
const FALSE_ALARMS_OF_ONE_PAIR: f64 = 0.0005;

/// The chance that "not changed" is said of a change that is just at the limit.
const MISSES: f64 = 0.05;

/// How much a weight is taken to vary between runs, if the runs cannot show it. This is a standard
/// deviation, as a fraction of the weight. Shared machines vary by 5 to 15%.
pub const USUAL_NOISE: f64 = 0.1;

/// The same for a function's weight relative to the rest of its run.
const USUAL_NOISE_OF_SHARES: f64 = 0.03;

/// A few runs can agree exactly by chance, so no weight is taken to vary by less than this.
const LEAST_NOISE: f64 = 0.01;

/// The mean and the variance of one value for each run, by Welford's algorithm.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: f64,
    pub mean: f64,
    squared_deviations: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// `None` if there is only one run.
    pub fn standard_deviation(self) -> Option<f64> {
        if self.count > 1.0 {
            Some((self.squared_deviations / (self.count - 1.0)).sqrt())
        } else {
            None
        }
    }

    pub fn rounded_mean(self) -> u64 {
        self.mean.round() as u64
    }
}

/// The sum of some weights, and the sum of their squares. Dividing the second by the first gives the
/// size of a typical weight, which tells how coarse the sum is.
///
/// Sampled weights, such as the periods of `cpu-clock`, are kept apart from measured ones, such as
/// waits. Thirty samples could as well have been twenty-five, but thirty waits are thirty waits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Squares {
    sampled: f64,
    sampled_squares: f64,
    measured: f64,
    measured_squares: f64,
    /// The variance of a sum of times, as the differences among them suggest. Thirty equal sleeps
    /// will add up to the same in the next run, but thirty waits for a lock will not. Sizes have
    /// none, since the program decides them.
    scatter: f64,
}

impl Squares {
    pub fn of_samples(sampled: f64, sampled_squares: f64) -> Self {
        Self { sampled, sampled_squares, ..Self::default() }
    }

    pub fn of_measurements(count: f64, measured: f64, measured_squares: f64, unit: Unit) -> Self {
        let scatter = match (unit, count) {
            (Unit::Bytes | Unit::Count, _) => 0.0,
            (Unit::Nanoseconds, ..2.0) => measured_squares,
            (Unit::Nanoseconds, _) => {
                (measured_squares - measured.powi(2) / count).max(0.0) * count / (count - 1.0)
            }
        };
        Self { measured, measured_squares, scatter, ..Self::default() }
    }

    fn typical_sample(self) -> f64 {
        ratio(self.sampled_squares, self.sampled)
    }

    fn typical_measurement(self) -> f64 {
        ratio(self.measured_squares, self.measured)
    }
}

impl Amount for Squares {
    fn plus(self, other: Self) -> Self {
        Self {
            sampled: self.sampled + other.sampled,
            sampled_squares: self.sampled_squares + other.sampled_squares,
            measured: self.measured + other.measured,
            measured_squares: self.measured_squares + other.measured_squares,
            scatter: self.scatter + other.scatter,
        }
    }
}

/// What the runs show of one weight.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    weight: BySide<Moments>,
    share: BySide<Moments>,
    squares: BySide<Squares>,
}

impl Observed {
    pub fn add_run(&mut self, side: Side, weight: f64, total: f64, squares: Squares) {
        self.squares[side] = self.squares[side].plus(squares);
        self.weight[side].add(weight);
        self.share[side].add(ratio(weight, total));
    }
}

/// The outcome of the test for one weight. All amounts are in the unit of the weight.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub weight: BySide<Moments>,
    /// The change, if it is significant. If only the share shows it, then this is no more than the
    /// function changed relative to the rest, because the remainder may be the machine's doing.
    pub proven: Option<f64>,
    /// The least change of the weight that would have been significant, with no samples missing.
    pub margin: f64,
    /// The upper 95% confidence bound on the size of the change. "Not changed" rests on this.
    pub bound: f64,
    /// The standard deviation of one run: the one that was seen, or else the usual one.
    pub noise: f64,
}

impl Estimate {
    pub fn means(&self) -> BySide<f64> {
        self.weight.map(|side| side.mean)
    }

    /// The difference of the means as they are shown.
    pub fn change(&self) -> i128 {
        i128::from(self.weight.new.rounded_mean()) - i128::from(self.weight.old.rounded_mean())
    }

    pub fn is_significant(&self) -> bool {
        self.proven.is_some()
    }
}

/// What all tests of one comparison have in common.
pub struct Test {
    pub totals: BySide<f64>,
    /// The mean period on the side with the lower rate, or 0 if the weights are no periods. A side
    /// that has no sample of a function cannot tell how much one would have weighed.
    pub coarsest_period: f64,
    /// What each side's weights were multiplied by, on average.
    pub scale: BySide<f64>,
    /// Whether all weights are sampled. Waits and sizes do not follow the machine's speed, so their
    /// shares are no steadier than they are themselves.
    pub tests_shares: bool,
    /// By how much any weight of each side may be too low.
    pub missing: BySide<f64>,
}

impl Test {
    pub fn estimate(&self, observed: &Observed) -> Estimate {
        let Observed { weight, share, squares } = observed;
        let means = weight.map(|side| side.mean);
        let (mean, total) = (means.midpoint(), self.totals.midpoint());
        // This weight's share of the whole, which is also its share of the false alarms.
        let part = ratio(mean, total).clamp(1e-9, 1.0);

        let larger = |typical: fn(Squares) -> f64| {
            f64::max(typical(squares.old) * self.scale.old, typical(squares.new) * self.scale.new)
        };
        let both = squares.old.plus(squares.new);
        // The weight of one typical sample, on the side where that is larger.
        let sample = larger(Squares::typical_sample).max(self.coarsest_period);
        // All that follow are variances of one run. A count of samples varies as a Poisson count
        // does, and within a given total as a binomial one. It can always be off by one sample.
        let poisson = sample * mean * ratio(both.sampled, both.sampled + both.measured);
        let of_sampling = sample.powi(2) + poisson * (1.0 - part);
        // A single run may well have one wait or call more, so one long wait is no evidence.
        let of_one_more = sample.max(larger(Squares::typical_measurement)).powi(2);
        let scatter = BySide::from_fn(|side| {
            squares[side].scatter * self.scale[side].powi(2) / weight[side].count
        });

        let by_weight = Variances {
            least: of_sampling + (LEAST_NOISE * mean).powi(2),
            usual: poisson
                + (of_one_more + (USUAL_NOISE * mean).powi(2)).max(scatter.old.max(scatter.new)),
        }
        .precision(weight, part);
        let by_share = || {
            let with =
                |noise: f64| of_sampling / total.powi(2) + (noise * part * (1.0 - part)).powi(2);
            Variances { least: with(LEAST_NOISE), usual: with(USUAL_NOISE_OF_SHARES) }
                .precision(share, part)
        };

        let (change, change_of_share) = (means.change(), share.map(|side| side.mean).change());
        let rest = BySide::from_fn(|side| self.totals[side] - means[side]);
        let missing = self.missing;
        let certain = change.abs() - if change > 0.0 { missing.old } else { missing.new };
        let proven = if certain > by_weight.margin {
            Some(change.signum() * certain)
        } else if self.tests_shares
            && certain > 0.0
            && change * change_of_share > 0.0
            && means.relative_change().abs() > rest.relative_change().abs()
            && change_of_share.abs() > by_share().margin + (missing.old + missing.new) / total
            && rest.new > 0.0
        {
            // Takes the rest of the program as the measure of the machine's speed.
            let at_old_speed = means.new * rest.old / rest.new;
            Some(change.signum() * certain.min((at_old_speed - means.old).abs()))
        } else {
            None
        };
        let Precision { margin, half_width, noise } = by_weight;
        let bound = (change + missing.new).max(missing.old - change) + half_width;
        Estimate { weight: *weight, proven, margin, bound, noise }
    }
}

/// What is assumed of the variance of one run.
struct Variances {
    /// The floor under the observed variance, however well the runs agree.
    least: f64,
    /// What a usual machine has. It is used where a single pair of runs shows no variance.
    usual: f64,
}

/// How well a difference of two means is known.
struct Precision {
    /// A difference is significant if it is larger than this.
    margin: f64,
    /// Half the width of the confidence interval: the true difference can be larger than the
    /// observed one by this much.
    half_width: f64,
    noise: f64,
}

impl Variances {
    /// `part` is the fraction of all false alarms that this test may use up.
    fn precision(&self, values: &BySide<Moments>, part: f64) -> Precision {
        let margin_of_one_pair = |variance: f64| {
            -Normal::ppf(FALSE_ALARMS_OF_ONE_PAIR * part, 0.0, 1.0) * (2.0 * variance).sqrt()
        };
        let degrees_of_freedom = values.old.count + values.new.count - 2.0;
        if degrees_of_freedom == 0.0 {
            return Precision {
                margin: margin_of_one_pair(self.usual),
                half_width: -Normal::ppf(MISSES, 0.0, 1.0) * (2.0 * self.usual).sqrt(),
                noise: self.usual.sqrt(),
            };
        }
        let pooled =
            (values.old.squared_deviations + values.new.squared_deviations) / degrees_of_freedom;
        let variance = pooled.max(self.least);
        let standard_error = (variance / values.old.count + variance / values.new.count).sqrt();
        let t = |chance: f64| -StudentsT::ppf(chance, degrees_of_freedom);
        let margin = t(FALSE_ALARMS * part) * standard_error;
        Precision {
            margin: margin.min(margin_of_one_pair(pooled.max(self.usual))),
            half_width: t(MISSES) * standard_error,
            noise: variance.sqrt(),
        }
    }
}

/// How many runs a side it takes to tell a change of `size` from none, about nine times in ten, if
/// one run varies by `noise`. This is the usual formula for the size of a two-sample test.
pub fn runs_to_show(size: f64, noise: f64) -> f64 {
    let quantiles = -Normal::ppf(FALSE_ALARMS, 0.0, 1.0) + Normal::ppf(0.9, 0.0, 1.0);
    // The formula is for a known variance. Two more runs make up for an estimated one.
    2.0 * (quantiles * noise / size).powi(2) + 2.0
}

fn ratio(dividend: f64, divisor: f64) -> f64 {
    if divisor > 0.0 { dividend / divisor } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::scramble;

    /// Tests a function, given its number of samples and the total in each run.
    fn estimate(old: &[(f64, f64)], new: &[(f64, f64)]) -> Estimate {
        let (runs, mut observed) = (BySide { old, new }, Observed::default());
        for side in Side::BOTH {
            for &(weight, total) in runs[side] {
                observed.add_run(side, weight, total, Squares::of_samples(1.0, 1.0));
            }
        }
        let totals = runs.map(|runs| runs.iter().map(|run| run.1).sum::<f64>() / runs.len() as f64);
        let scale = BySide { old: 1.0, new: 1.0 };
        Test { totals, coarsest_period: 1.0, scale, tests_shares: true, missing: BySide::default() }
            .estimate(&observed)
    }

    fn totals(values: &[f64]) -> Vec<(f64, f64)> {
        values.iter().map(|&total| (total, total)).collect()
    }

    #[test]
    fn the_margin_is_that_of_students_test() {
        // Each side has a variance of 250,000, and the table has t = 2.896 for 1% and 8 degrees.
        let runs = totals(&[9500.0, 9500.0, 10_000.0, 10_500.0, 10_500.0]);
        let expected = 2.896 * (250_000.0_f64 * 2.0 / 5.0).sqrt();
        assert!((estimate(&runs, &runs).margin - expected).abs() < 1.0);
    }

    #[test]
    fn a_share_counts_only_for_the_function_that_moved() {
        let speeds = [0.8, 1.0, 1.2, 0.9, 1.1];
        let runs = |own: f64, rest: f64| speeds.map(|speed| (own * speed, (own + rest) * speed));
        let proven = |own, rest| estimate(&runs(3000.0, 7000.0), &runs(own, rest)).proven;
        assert_eq!(proven(3600.0, 7000.0).map(f64::round), Some(600.0));
        // The rest got faster, and the machine is a little slower.
        assert_eq!(proven(3200.0, 5000.0), None);
        // Of a growth by 26%, the machine explains 5%.
        assert_eq!(proven(3780.0, 7350.0).map(f64::round), Some(600.0));
    }

    /// Totals that vary by 8%, which is below the usual noise.
    #[test]
    fn false_alarms_and_the_number_of_runs_are_as_stated() {
        let mut draws = 1..;
        let mut runs = |count: usize, mean: f64| {
            let mut run = || {
                let uniform = scramble(draws.next().unwrap()) as f64 / u64::MAX as f64;
                Normal::ppf(uniform, mean, 800.0)
            };
            totals(&(0..count).map(|_| run()).collect::<Vec<_>>())
        };
        let mut growths_in_2000 = |counts: [usize; 2], mean: f64| {
            let mut draw = || estimate(&runs(counts[0], 10_000.0), &runs(counts[1], mean)).proven;
            (0..2000).filter(|_| draw() > Some(0.0)).count()
        };
        for counts in [[1, 1], [2, 2], [1, 6], [3, 8], [5, 5], [30, 30]] {
            assert!(growths_in_2000(counts, 10_000.0) <= 32, "{counts:?}");
        }
        let needed = runs_to_show(1000.0, 800.0).ceil() as usize;
        assert!((1740..1900).contains(&growths_in_2000([needed; 2], 11_000.0)));
    }
}
