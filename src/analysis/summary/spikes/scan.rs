//! Finds the peaks of a series: ranges that are too high for chance, and that do not keep recurring.
//!
//! The method is Kulldorff's Poisson scan statistic. For every range, it asks how much likelier the
//! series is if that range has a rate of its own than if all has one rate. The logarithm of that
//! likelihood ratio is half the G statistic. The range with the highest ratio is taken out, and the
//! rest is scanned again.
//!
//! A peak must then also stand clearly above all that is left. That is how recurring work is
//! ignored: of ten equal garbage collections the scan takes three, but each is no higher than the
//! other seven, so none is a peak.

use std::ops::Range;

/// How many ranges the scan takes out. More peaks of one height are the program's normal behaviour.
const MOST_PEAKS: usize = 3;

/// A series has up to 5,000 ranges. With this bound, chance alone passes in about one series of a
/// thousand.
pub const LEAST_LOG_LIKELIHOOD_RATIO: f64 = 14.0;

/// A peak must be this many times as high as the average of the rest.
const OVER_AVERAGE: f64 = 1.5;

/// A peak must be this many times as high as any equally long window of the rest.
const OVER_OTHER_WINDOWS: f64 = 1.25;

/// `sample_weight` is the typical weight of one sample. Dividing by it turns the weights into the
/// counts that Poisson statistics are about.
pub fn peaks(series: &[f64], sample_weight: f64) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    while found.len() < MOST_PEAKS
        && let Some(next) = likeliest_peak(series, &found, sample_weight)
    {
        found.push(next);
    }
    while !found.iter().all(|peak| is_above_other_windows(series, peak, &found)) {
        found.pop();
    }
    found.sort_by_key(|peak| peak.start);
    // A peak with shoulders is found as several ranges that touch.
    let mut joined = Vec::<Range<usize>>::new();
    for peak in found {
        match joined.last_mut() {
            Some(previous) if previous.end == peak.start => previous.end = peak.end,
            _ => joined.push(peak),
        }
    }
    joined
}

/// The indices below `length` that lie in none of the `peaks`.
pub fn outside(length: usize, peaks: &[Range<usize>]) -> impl Iterator<Item = usize> + Clone {
    (0..length).filter(|index| !peaks.iter().any(|peak| peak.contains(index)))
}

/// The log-likelihood of `count` events in `exposure`, at their own rate. Terms that cancel in
/// every ratio are left out.
pub fn log_likelihood(count: f64, exposure: f64) -> f64 {
    if count > 0.0 { count * (count / exposure).ln() } else { 0.0 }
}

/// The range apart from `taken` that has the highest likelihood ratio, if that is high enough.
fn likeliest_peak(
    series: &[f64],
    taken: &[Range<usize>],
    sample_weight: f64,
) -> Option<Range<usize>> {
    let length = outside(series.len(), taken).count() as f64;
    let sum: f64 = outside(series.len(), taken).map(|index| series[index]).sum();
    let (mut best, mut best_ratio) = (None, LEAST_LOG_LIKELIHOOD_RATIO);
    for start in 0..series.len() {
        let mut inside = 0.0;
        for (last, value) in series.iter().enumerate().skip(start) {
            let width = (last + 1 - start) as f64;
            if width * 2.0 > length || taken.iter().any(|peak| peak.contains(&last)) {
                break;
            }
            inside += value;
            let (rest, rest_width) = (sum - inside, length - width);
            let with_two_rates = log_likelihood(inside, width) + log_likelihood(rest, rest_width);
            let ratio = (with_two_rates - log_likelihood(sum, length)) / sample_weight;
            if ratio > best_ratio && inside / width >= OVER_AVERAGE * rest / rest_width {
                (best, best_ratio) = (Some(start..last + 1), ratio);
            }
        }
    }
    best
}

/// Whether `peak` is clearly higher than every window of its length that lies outside `all` peaks.
fn is_above_other_windows(series: &[f64], peak: &Range<usize>, all: &[Range<usize>]) -> bool {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let rest: Vec<_> = outside(series.len(), all).map(|index| series[index]).collect();
    let usual = mean(&rest);
    // Another peak can straddle the edge of a slice, so the windows are one slice wider. All that a
    // window has above the usual is then counted as if it lay in the narrower width.
    let width = (peak.len() + 1).min(rest.len()).max(1);
    let height = |window: &[f64]| usual + (mean(window) - usual) * width as f64 / peak.len() as f64;
    let own_height = mean(&series[peak.clone()]);
    rest.windows(width).all(|window| own_height >= OVER_OTHER_WINDOWS * height(window))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peaks_of(value: impl Fn(usize) -> f64) -> Vec<(usize, usize)> {
        let series: Vec<_> = (0..80).map(value).collect();
        peaks(&series, 1.0).into_iter().map(|peak| (peak.start, peak.end)).collect()
    }

    #[test]
    fn each_of_a_few_peaks_is_found() {
        let value = |at| if (10..20).contains(&at) || (50..53).contains(&at) { 60.0 } else { 20.0 };
        assert_eq!(peaks_of(value), [(10, 20), (50, 53)]);
    }

    #[test]
    fn noise_a_habit_and_a_pause_are_no_peaks() {
        assert_eq!(peaks_of(|at| if at == 7 { 6.0 } else { 1.0 }), []);
        assert_eq!(peaks_of(|at| if at % 10 < 2 { 500.0 } else { 10.0 }), []);
        assert_eq!(peaks_of(|at| if (30..40).contains(&at) { 0.0 } else { 500.0 }), []);
    }
}
