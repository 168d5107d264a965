//! Finds the stretches of a series that are higher than chance and habit explain.

use std::ops::Range;

/// With more than this many, they are the program's rhythm and no incidents.
const MOST_STRETCHES: usize = 3;

/// The least log-likelihood ratio. A series has up to 5,000 stretches, and with this bound chance
/// alone passes in about one series of a thousand.
const LEAST_EVIDENCE: f64 = 14.0;

/// A stretch must be this many times as high as the average of the rest,
const OVER_AVERAGE: f64 = 1.5;

/// and this many times as high as any equally long stretch of the rest.
const OVER_RIVAL: f64 = 1.25;

/// `sample_weight` is the typical weight of one sample, which says how noisy the series is.
pub fn high_stretches(series: &[f64], sample_weight: f64) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    while found.len() < MOST_STRETCHES
        && let Some(next) = strongest(series, &found, sample_weight)
    {
        found.push(next);
    }
    while !found.iter().all(|stretch| beats_rivals(series, stretch, &found)) {
        found.pop();
    }
    found.sort_by_key(|stretch| stretch.start);
    // A peak with shoulders is found in pieces.
    found.dedup_by(|next, previous| {
        previous.end == next.start && {
            previous.end = next.end;
            true
        }
    });
    found
}

/// The values that lie in none of the `stretches`.
pub fn rest<'a>(
    series: &'a [f64],
    stretches: &'a [Range<usize>],
) -> impl Iterator<Item = f64> + 'a {
    let is_free = |index: &usize| !stretches.iter().any(|stretch| stretch.contains(index));
    (0..series.len()).filter(is_free).map(|index| series[index])
}

/// The stretch apart from `taken` for which a rate of its own is best supported.
fn strongest(series: &[f64], taken: &[Range<usize>], sample_weight: f64) -> Option<Range<usize>> {
    let (length, sum) =
        rest(series, taken).fold((0.0, 0.0), |(length, sum), value| (length + 1.0, sum + value));
    let term = |sum: f64, length: f64| if sum > 0.0 { sum * (sum / length).ln() } else { 0.0 };
    let mut best = (LEAST_EVIDENCE, None);
    for start in 0..series.len() {
        let mut inside = 0.0;
        for (last, value) in series.iter().enumerate().skip(start) {
            let count = (last + 1 - start) as f64;
            if count * 2.0 > length || taken.iter().any(|stretch| stretch.contains(&last)) {
                break;
            }
            inside += value;
            let (outside, others) = (sum - inside, length - count);
            let evidence =
                (term(inside, count) + term(outside, others) - term(sum, length)) / sample_weight;
            if evidence > best.0 && inside / count >= OVER_AVERAGE * outside / others {
                best = (evidence, Some(start..last + 1));
            }
        }
    }
    best.1
}

fn beats_rivals(series: &[f64], stretch: &Range<usize>, all: &[Range<usize>]) -> bool {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (own, rest): (_, Vec<_>) = (mean(&series[stretch.clone()]), rest(series, all).collect());
    // A rival as long as the stretch can lie across one more slice, and is credited with that too.
    let window = (stretch.len() + 1).min(rest.len()).max(1);
    let usual = mean(&rest);
    let height =
        |rival: &[f64]| usual + (mean(rival) - usual) * window as f64 / stretch.len() as f64;
    rest.windows(window).all(|rival| own >= OVER_RIVAL * height(rival))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretches(value: impl Fn(usize) -> f64) -> Vec<(usize, usize)> {
        let series: Vec<_> = (0..80).map(value).collect();
        high_stretches(&series, 1.0)
            .into_iter()
            .map(|stretch| (stretch.start, stretch.end))
            .collect()
    }

    #[test]
    fn each_of_a_few_peaks_is_found() {
        let peaks = |at| if (10..20).contains(&at) || (50..53).contains(&at) { 60.0 } else { 20.0 };
        assert_eq!(stretches(peaks), [(10, 20), (50, 53)]);
    }

    #[test]
    fn noise_a_rhythm_and_a_pause_are_no_peaks() {
        assert_eq!(stretches(|at| if at == 7 { 6.0 } else { 1.0 }), []);
        assert_eq!(stretches(|at| if at % 10 < 2 { 500.0 } else { 10.0 }), []);
        assert_eq!(stretches(|at| if (30..40).contains(&at) { 0.0 } else { 500.0 }), []);
    }
}
