//! Whether a change is more than sampling explains.
//!
//! A function's samples are taken as a Poisson count, and the two sides are compared by a
//! likelihood-ratio test. Uneven weights make a sum as noisy as that of fewer samples, so the test
//! uses that effective number.

use crate::analysis::tree::Amount;

/// The chance that a diff of two alike recordings shows any change at all.
const FALSE_ALARMS: f64 = 0.005;

/// A sum of weights, with what tells its noise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    pub weight: u64,
    pub squares: f64,
}

impl Amount for Measured {
    fn plus(self, other: Self) -> Self {
        Self { weight: self.weight.plus(other.weight), squares: self.squares + other.squares }
    }
}

#[derive(Clone, Copy)]
pub struct Noise {
    /// How much the samples of each side weigh only because of its rate.
    pub rates: [f64; 2],
    /// What OLD's weights are multiplied by.
    pub scale: f64,
    /// How many changes are tested. Each must clear a bar that is so much higher (Bonferroni).
    pub tests: usize,
}

impl Noise {
    /// Twice the log of how much likelier the two sums are with a change than without.
    pub fn evidence(self, [old, new]: [Measured; 2]) -> f64 {
        let unevenness = (old.squares / self.rates[0] + new.squares / self.rates[1])
            / (old.weight as f64 + new.weight as f64);
        // What one effective sample weighs on each side.
        let steps = [unevenness * self.rates[0] * self.scale, unevenness * self.rates[1]];
        let sums = [old.weight as f64 * self.scale, new.weight as f64];
        let common = (sums[0] / steps[0] + sums[1] / steps[1]) / (1.0 / steps[0] + 1.0 / steps[1]);
        let term = |side: usize| {
            if sums[side] > 0.0 {
                sums[side] / steps[side] * (sums[side] / common).ln()
            } else {
                0.0
            }
        };
        2.0 * (term(0) + term(1))
    }

    pub fn is_significant(self, sums: [Measured; 2]) -> bool {
        let evidence = self.evidence(sums);
        // An upper bound of the tail of the chi-squared distribution with one degree of freedom.
        let chance = (-evidence / 2.0).exp() / (evidence * std::f64::consts::FRAC_PI_2).sqrt();
        chance * (self.tests.max(1) as f64) < FALSE_ALARMS
    }

    pub fn scaled(self, old: u64) -> u64 {
        if self.scale == 1.0 { old } else { (old as f64 * self.scale).round() as u64 }
    }

    pub fn change(self, [old, new]: [Measured; 2]) -> i128 {
        i128::from(new.weight) - i128::from(self.scaled(old.weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::scramble;

    const FUNCTIONS: usize = 2000;
    const TRIALS: u64 = 200;

    /// A recording in which function `n` has a share in proportion to 1/(n+1). Function 9, which
    /// has 1.2%, runs `boost` times as long. `spread` makes periods differ up to that many times.
    fn record(seed: u64, samples: u64, period: f64, spread: f64, boost: u64) -> Vec<Measured> {
        let uniform = |draw: u64| (scramble(seed << 32 | draw) >> 11) as f64 / (1_u64 << 53) as f64;
        let mut sums = vec![Measured::default(); FUNCTIONS];
        for draw in 0..samples * boost {
            let function = ((FUNCTIONS + 1) as f64).powf(uniform(draw * 2)) as usize - 1;
            let weight = period * spread.powf(uniform(draw * 2 + 1));
            if draw < samples || function == 9 {
                sums[function] = sums[function]
                    .plus(Measured { weight: weight as u64, squares: weight * weight });
            }
        }
        sums
    }

    /// In how many trials an unchanged function is reported, and in how many the boosted one is.
    fn simulate(rate_ratio: u64, spread: f64, boost: u64) -> (usize, usize) {
        let noise = Noise { rates: [rate_ratio as f64, 1.0], scale: 1.0, tests: FUNCTIONS * 2 };
        let trials = (0..TRIALS).map(|trial| {
            let old = record(trial * 2, 20_000, 1e6 * rate_ratio as f64, spread, 1);
            let new = record(trial * 2 + 1, 20_000 * rate_ratio, 1e6, spread, boost);
            let is_found = |function: usize| noise.is_significant([old[function], new[function]]);
            (
                (0..FUNCTIONS).any(|function| is_found(function) && (function != 9 || boost == 1)),
                is_found(9),
            )
        });
        trials.fold((0, 0), |(alarms, hits), (alarm, hit)| {
            (alarms + usize::from(alarm), hits + usize::from(hit))
        })
    }

    /// `docs/diff.md` states these rates.
    #[test]
    fn noise_is_seldom_reported_and_a_doubling_nearly_always() {
        for (rate_ratio, spread) in [(1, 1.0), (1, 10.0), (4, 1.0)] {
            let (alarms, hits) =
                (simulate(rate_ratio, spread, 1).0, simulate(rate_ratio, spread, 2).1);
            println!(
                "rates 1:{rate_ratio}, periods 1:{spread}: {alarms} false alarms, {hits} found, of {TRIALS}"
            );
            assert!(alarms <= 2 && hits >= 196, "{alarms} {hits}");
        }
    }

    #[test]
    fn one_huge_sample_or_none_at_all_is_no_evidence() {
        let noise = Noise { rates: [1.0; 2], scale: 1.0, tests: 1 };
        assert!(!noise.is_significant([
            Measured::default(),
            Measured { weight: 1 << 30, squares: 2_f64.powi(60) }
        ]));
        assert!(!noise.is_significant([Measured::default(); 2]));
    }
}
