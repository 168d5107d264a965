//! Rounds weights of time so that their sums are short.
//!
//! The viewer's source view prints a line's sum in full, in a column six characters wide. At
//! `-F 999` that would be `385.385385`, cut to `385.3…`. Sums of whole, half, quarter or eighth
//! milliseconds are short, and exact in floating point.

const MILLISECOND: u64 = 1_000_000;

/// A profile with less time than this keeps its exact weights, as rounding would leave little.
pub const LEAST_ROUNDED_NS: u128 = MILLISECOND as u128;

/// The nanoseconds to which a track's weights are rounded.
///
/// If it can, the step is no longer than a sample, so that each sample still has weight, and no
/// more than a hundredth of the track's `total`, so that percentages stay true.
pub fn step(interval: u64, total: u64) -> u64 {
    let steps = [MILLISECOND, MILLISECOND / 2, MILLISECOND / 4];
    steps.into_iter().find(|&step| step <= interval.min(total / 100)).unwrap_or(MILLISECOND / 8)
}

/// Rounds each of `weights` to a multiple of `step`, by error diffusion: what one weight loses, the
/// next one gains. With a step of 10, the weights 4, 4, 4, 4, 4 become 0, 10, 0, 10, 0.
///
/// "Next" is in the order of `key`, which is given the index of a weight. The sum over any range of
/// keys is then within one step of the truth, so the caller uses each row's leaf function as the key.
/// The order of time would not do: if a program alternates between two functions, one of them could
/// get every remainder.
pub fn round<K: Ord>(weights: &mut [u64], step: u64, key: impl Fn(usize) -> K) {
    let uneven = (0..weights.len()).filter(|&index| !weights[index].is_multiple_of(step));
    let mut order: Vec<_> = uneven.map(|index| (key(index), index as u32)).collect();
    order.sort_unstable();
    let mut carried = step / 2;
    for (_, index) in order {
        let weight = &mut weights[index as usize];
        let due = weight.saturating_add(carried);
        carried = due % step;
        *weight = due - carried;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_runs_in_step_with_the_rounding_keeps_its_share() {
        let mut weights = [5; 8];
        round(&mut weights, 10, |index| index % 2);
        assert_eq!(weights, [10, 10, 0, 0, 10, 10, 0, 0]);
    }

    #[test]
    fn the_step_suits_the_interval_and_the_total() {
        let second = 1000 * MILLISECOND;
        assert_eq!(step(10 * MILLISECOND, second), MILLISECOND);
        assert_eq!(step(250_000, second), MILLISECOND / 4);
        assert_eq!(step(MILLISECOND, second / 20), MILLISECOND / 2);
        assert_eq!(step(1000, second), MILLISECOND / 8);
    }
}
