//! Picks the function to blame for a spike.
//!
//! Only a function whose share of the weight grew can be blamed. If the same work merely got more
//! of the CPU, every share stays as it was, and there is no culprit.
//!
//! Suppose that `serve` usually calls `lookup`, in the spike it also calls `grow_table`, and both
//! of those call `hash_key`. `serve` has the same share as ever, so it is no suspect. `grow_table`
//! and `hash_key` each explain the extra weight. But `hash_key` is common at other times too, so
//! `grow_table` is what changed.
//!
//! Every function on the spike's stacks starts as a suspect, and [`find`] narrows them down in turn:
//!
//! 1. Its share grew significantly, and it explains at least half of the spike's extra weight.
//! 2. It has a name and is not the kernel's, if any suspect is like that.
//! 3. It explains at least two thirds as much as the suspect that explains most.
//! 4. It is about as rare outside the spike as the rarest.
//! 5. It is the innermost of those that are left.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::scan::{LEAST_LOG_LIKELIHOOD_RATIO, log_likelihood};
use crate::model::{FunctionId, StackId, Stacks};
use crate::store::SliceRow;
use crate::symbols::Category;

/// How many stacks are looked at in the spike, and outside it. They give a share to about 1%.
const STACKS_SAMPLED: usize = 2048;

/// A suspect's share must grow by this much. The mix of steady work wavers by less.
const LEAST_GROWTH_OF_SHARE: f64 = 0.1;

/// A share of fewer stacks than this is mostly chance.
const LEAST_STACKS: f64 = 20.0;

/// A stack with the weight that it stands for.
type Sampled = (StackId, f64);

#[derive(Clone, Copy)]
pub struct Culprit {
    pub function: FunctionId,
    pub caller: Option<FunctionId>,
    /// Under `function`, the function whose self weight rose most.
    pub leaf: FunctionId,
}

/// Something's share of the weight in the spike, and its share at other times.
#[derive(Clone, Copy, Default)]
struct Shares {
    in_spike: f64,
    usual: f64,
    /// Its share in each quarter of the other times. The average would mislead where a program has
    /// phases: a function that is absent at start-up is not new in a spike that comes much later.
    by_quarter: [f64; 4],
}

/// A function that is on the sampled stacks.
#[derive(Default)]
struct Suspect {
    shares: Shares,
    /// The sum of its distances from the root in the spike, each weighted by its stack's share.
    depth_sum: f64,
    /// Whether it is the kernel's, or known only by its library. It is then blamed only if no
    /// other function can be.
    is_obscure: bool,
    /// The number of the latest stack that was added, so that recursion counts once.
    latest_stack: usize,
}

/// `times_usual` is the weight per second in the `spike`'s slices over that in the `usual` ones.
pub fn find(
    stacks: &Stacks,
    row: &SliceRow<'_>,
    spike: Range<usize>,
    usual: &[usize],
    times_usual: f64,
) -> Option<Culprit> {
    let inside = row.sample_stacks(spike, STACKS_SAMPLED);
    let quarters = usual.chunks(usual.len().div_ceil(4).max(1));
    let quarters: Vec<_> =
        quarters.map(|part| row.sample_stacks(part.iter().copied(), STACKS_SAMPLED / 4)).collect();
    let sizes = [effective_size(&inside), effective_size(&quarters.concat())];
    let sampled = to_shares(&inside, &quarters);

    // At four times the usual, three quarters of the spike's weight are extra.
    let extra = (1.0 - 1.0 / times_usual).max(0.0);
    let mut suspects: Vec<_> = suspects(stacks, &sampled).into_iter().collect();
    suspects.retain(|(_, suspect)| {
        suspect.shares.explained_part() >= extra / 2.0 && suspect.shares.has_grown(sizes)
    });
    if suspects.iter().any(|(_, suspect)| !suspect.is_obscure) {
        suspects.retain(|(_, suspect)| !suspect.is_obscure);
    }
    let greatest = |suspects: &[(FunctionId, Suspect)], of: fn(Shares) -> f64| {
        suspects.iter().map(|(_, suspect)| of(suspect.shares)).fold(0.0, f64::max)
    };
    let most_explained = greatest(&suspects, Shares::explained_part);
    suspects.retain(|(_, suspect)| suspect.shares.explained_part() >= most_explained * 2.0 / 3.0);
    let newest = greatest(&suspects, Shares::newness);
    suspects.retain(|(_, suspect)| suspect.shares.newness() >= newest - 0.1);
    let depth = |suspect: &Suspect| suspect.depth_sum / suspect.shares.in_spike;
    let innermost =
        suspects.iter().max_by(|a, b| depth(&a.1).total_cmp(&depth(&b.1)).then(a.0.cmp(&b.0)));
    describe(stacks, &sampled, innermost?.0, times_usual)
}

impl Shares {
    fn add(&mut self, other: Self) {
        self.in_spike += other.in_spike;
        self.usual += other.usual;
        for (own, other) in self.by_quarter.iter_mut().zip(other.by_quarter) {
            *own += other;
        }
    }

    /// The fraction of the spike's weight that this function explains: the part that it would have
    /// to lose to be back at its usual share. A share that grew from 20% to 60% gives 0.5: take 50 away
    /// from its 60 of 100, and it has 10 of 50, which is 20% again.
    fn explained_part(self) -> f64 {
        (self.in_spike - self.usual) / (1.0 - self.usual).max(f64::EPSILON)
    }

    /// 1 for a function that occurs only in the spike, and 0 for one that has its usual share.
    fn newness(self) -> f64 {
        1.0 - self.usual / self.in_spike
    }

    /// Whether the share grew by much, and by more than chance explains. The latter is a G-test of
    /// two proportions, which were measured on samples of these sizes.
    fn has_grown(self, [spike_size, usual_size]: [f64; 2]) -> bool {
        let binomial =
            |hits: f64, size: f64| log_likelihood(hits, size) + log_likelihood(size - hits, size);
        let (in_spike, usual) = (self.in_spike * spike_size, self.usual * usual_size);
        let ratio = binomial(in_spike, spike_size) + binomial(usual, usual_size)
            - binomial(in_spike + usual, spike_size + usual_size);
        // The spike itself was found already, so this test needs only half as much evidence. And
        // where nothing happens at other times, all that happens in the spike is new.
        let is_significant = ratio >= LEAST_LOG_LIKELIHOOD_RATIO / 2.0 || usual_size == 0.0;
        let highest_usual = self.by_quarter.into_iter().fold(self.usual, f64::max);
        self.in_spike - highest_usual >= LEAST_GROWTH_OF_SHARE && is_significant
    }
}

/// Gives each stack that was sampled in the spike or in one of the `quarters` its shares.
fn to_shares(spike: &[Sampled], quarters: &[Vec<Sampled>]) -> Vec<(StackId, Shares)> {
    let sum = |sample: &[Sampled]| sample.iter().map(|(_, weight)| weight).sum::<f64>();
    let (spike_sum, usual_sum) = (sum(spike), quarters.iter().map(|it| sum(it)).sum::<f64>());
    let mut all = Vec::new();
    for &(stack, weight) in spike {
        all.push((stack, Shares { in_spike: weight / spike_sum, ..Shares::default() }));
    }
    for (index, quarter) in quarters.iter().enumerate() {
        let (quarter_sum, is_telling) = (sum(quarter), effective_size(quarter) >= LEAST_STACKS);
        for &(stack, weight) in quarter {
            let mut shares = Shares { usual: weight / usual_sum, ..Shares::default() };
            if is_telling {
                shares.by_quarter[index] = weight / quarter_sum;
            }
            all.push((stack, shares));
        }
    }
    all.retain(|&(stack, _)| stack != StackId::EMPTY);
    all
}

/// Kish's effective sample size: how many stacks of equal weight would be as precise.
fn effective_size(sample: &[Sampled]) -> f64 {
    let sum: f64 = sample.iter().map(|(_, weight)| weight).sum();
    let squares: f64 = sample.iter().map(|(_, weight)| weight * weight).sum();
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}

fn suspects(stacks: &Stacks, sampled: &[(StackId, Shares)]) -> HashMap<FunctionId, Suspect> {
    let mut suspects = HashMap::<FunctionId, Suspect>::default();
    let mut leaf_first = Vec::new();
    for (&(stack, shares), number) in sampled.iter().zip(1..) {
        leaf_first.clear();
        leaf_first.extend(stacks.walk(stack));
        for (depth, frame) in leaf_first.iter().rev().enumerate() {
            if frame.is_unknown && stacks.name(frame.function) == "[unknown]" {
                continue;
            }
            let suspect = suspects.entry(frame.function).or_default();
            if suspect.latest_stack != number {
                suspect.latest_stack = number;
                suspect.shares.add(shares);
                suspect.depth_sum += depth as f64 * shares.in_spike;
                suspect.is_obscure =
                    frame.is_unknown || matches!(frame.category, Category::Kernel | Category::Idle);
            }
        }
    }
    suspects
}

/// Finds the caller of `function`, and the leaf under it, whose weights rose most.
fn describe(
    stacks: &Stacks,
    sampled: &[(StackId, Shares)],
    function: FunctionId,
    times_usual: f64,
) -> Option<Culprit> {
    let (mut callers, mut leaves) = (BTreeMap::new(), BTreeMap::new());
    for &(stack, shares) in sampled {
        let functions: Vec<_> = stacks.walk(stack).map(|frame| frame.function).collect();
        if let Some(outermost) = functions.iter().rposition(|&on_stack| on_stack == function) {
            let growth = shares.in_spike - shares.usual / times_usual;
            *callers.entry(functions.get(outermost + 1).copied()).or_insert(0.0) += growth;
            // Under a tracepoint, the leaf of every stack is the tracer's.
            let leaf = stacks.leaf_frame(stacks.without_scheduler(stack)).function;
            let is_under = functions[..outermost].contains(&leaf);
            *leaves.entry(if is_under { leaf } else { function }).or_insert(0.0) += growth;
        }
    }
    let caller = grew_most(callers)?.filter(|&caller| stacks.name(caller) != "[unknown]");
    Some(Culprit { function, caller, leaf: grew_most(leaves)? })
}

fn grew_most<K>(growths: BTreeMap<K, f64>) -> Option<K> {
    growths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(key, _)| key)
}
