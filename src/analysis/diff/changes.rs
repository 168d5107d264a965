//! What `diff` says. This is also its JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::matching::Matching;
use super::noise::{Measured, Noise};
use super::spread::spread_changes;
use super::tally::{Tally, tally};
use crate::analysis::measurement::Measurement;

#[derive(Serialize)]
pub struct Diff<'a> {
    pub weight_by: String,
    pub unit: &'static str,
    pub old: Side<'a>,
    pub new: Side<'a>,
    /// What OLD's weights were multiplied by: 1 without `--normalize`.
    pub scale: f64,
    /// These two are of the totals.
    pub change: i128,
    pub significant: bool,
    /// The largest growth first.
    pub functions: Vec<Function>,
    #[serde(skip)]
    pub sides: &'a [Measurement<'a>; 2],
    #[serde(skip)]
    pub matching: Matching<'a>,
    #[serde(skip)]
    pub noise: Noise,
    /// Whether `--normalize` would explain most of what changed.
    #[serde(skip)]
    pub changed_alike: bool,
}

#[derive(Serialize)]
pub struct Side<'a> {
    pub file: &'a str,
    pub samples: u64,
    pub weight: u64,
    pub duration_ns: u64,
}

#[derive(Serialize)]
pub struct Function {
    pub name: String,
    pub library: String,
    pub old: Weights,
    pub new: Weights,
    /// These two are of its own weight.
    pub change: i128,
    pub significant: bool,
    /// A significant change of its total that no other function's explains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_in_callees: Option<i128>,
    /// Its number in the matching.
    #[serde(skip)]
    pub number: usize,
}

#[derive(Serialize)]
pub struct Weights {
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
}

impl<'a> Diff<'a> {
    pub fn new(sides: &'a [Measurement<'a>; 2], files: [&'a str; 2], normalize: bool) -> Self {
        let matching = Matching::new(sides.each_ref().map(|side| &side.recording.stacks));
        let tallies = tally(sides, &matching, |_, _| true);
        let sums = sides.each_ref().map(Measurement::sum);
        let measure = &sides[1].measure;
        // Only periods grow when the rate falls. A size or a wait is what it is.
        let has_rates = measure.weight.is_period() && sums.iter().all(|sum| sum.weight > 0);
        let rates =
            sums.map(|sum| if has_rates { sum.weight as f64 / sum.count as f64 } else { 1.0 });
        let is_sampled = |tally: &&Tally| tally.depth != [0; 2];
        let unscaled =
            Noise { rates, scale: 1.0, tests: tallies.iter().filter(is_sampled).count() * 2 };
        let normalized = match sums.map(|sum| sum.weight as f64) {
            [old, new] if old > 0.0 && new > 0.0 => Noise { scale: new / old, ..unscaled },
            _ => unscaled,
        };
        let noise = if normalize { normalized } else { unscaled };

        let spread: BTreeMap<_, _> =
            spread_changes(sides, &matching, noise, &tallies).into_iter().collect();
        let rows = tallies.iter().enumerate().filter(|(_, tally)| is_sampled(tally)).map(
            |(number, tally)| Function {
                name: matching.functions[number].0.clone(),
                library: matching.functions[number].1.clone(),
                old: Weights {
                    self_weight: noise.scaled(tally.own[0].weight),
                    total: noise.scaled(tally.total[0].weight),
                },
                new: Weights { self_weight: tally.own[1].weight, total: tally.total[1].weight },
                change: noise.change(tally.own),
                significant: noise.is_significant(tally.own),
                change_in_callees: spread.get(&number).copied(),
                number,
            },
        );
        let mut functions: Vec<_> = rows.collect();
        functions.sort_by_key(|function| Reverse(function.change));

        let totals = sums.map(Measured::from);
        let significant = Noise { tests: 1, ..noise }.is_significant(totals);
        let [old, new] = [0, 1].map(|side| Side {
            file: files[side],
            samples: sums[side].count,
            weight: if side == 0 { noise.scaled(sums[0].weight) } else { sums[1].weight },
            duration_ns: sides[side].recording.duration(),
        });
        Self {
            weight_by: measure.weight.to_string(),
            unit: measure.unit.name(),
            old,
            new,
            scale: noise.scale,
            change: noise.change(totals),
            changed_alike: significant && changed_alike(&tallies, normalized, noise.change(totals)),
            significant,
            functions,
            sides,
            matching,
            noise,
        }
    }

    /// The function whose significant growth is greatest, if that is over `percent` of OLD's total,
    /// with its share of that. The share is infinite if OLD has nothing.
    pub fn regression(&self, percent: f64) -> Option<(&Function, f64)> {
        let growth = |function: &Function| {
            function.change_in_callees.max(function.significant.then_some(function.change))
        };
        let worst = self.functions.iter().max_by_key(|function| growth(function))?;
        let share = growth(worst)? as f64 * 100.0 / self.old.weight as f64;
        (share > percent).then_some((worst, share))
    }
}

/// Whether scaling OLD leaves little of `change`, and more than one function had a part in it.
fn changed_alike(tallies: &[Tally], normalized: Noise, change: i128) -> bool {
    let left = tallies.iter().filter(|tally| normalized.is_significant(tally.own));
    let left: i128 = left.map(|tally| normalized.change(tally.own).abs()).sum();
    let in_both = tallies.iter().filter(|tally| tally.own.iter().all(|own| own.weight > 0));
    left * 4 < change.abs() && in_both.count() > 1
}
