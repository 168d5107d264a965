//! `diff`: what changed between the runs of an old and a new build, and what is only noise.
//!
//! The steps, in order:
//!
//! 1. `runs` takes one recording at a time, and keeps the weight of each of its stacks.
//! 2. `matching` decides which function of OLD is which of NEW, with the help of `libraries` and
//!    `namesakes`.
//! 3. `functions` adds up each function in each run, and `noise` tests its change.
//! 4. `causes` picks the functions to blame, and the callers that their changes came through.
//! 5. [`Diff::verdict`] answers "changed", "not changed" or "cannot tell".

mod causes;
mod functions;
mod libraries;
mod matching;
mod namesakes;
mod noise;
mod runs;
mod sides;

pub use causes::Subject;
pub use functions::FunctionChange;
pub use noise::{Moments, USUAL_NOISE};
pub use runs::{FirstRun, RunInput, Runs};
pub use sides::{BySide, Side};

use crate::diagnostics::Warning;
use crate::model::{FunctionId, StackId};
use causes::{Finding, findings, main_caller};
use functions::Estimator;
use matching::match_functions;
use noise::{Estimate, runs_to_show};

/// The percentage that "not changed" refers to, unless `--fail-over` gives one above 0.
const DEFAULT_LIMIT: f64 = 5.0;

pub struct Diff {
    /// Their table of stacks has one function for each pair that matches.
    pub runs: Runs,
    pub first: BySide<FirstRun>,
    pub is_normalized: bool,
    pub total: Estimate,
    /// Indexed by function.
    pub functions: Vec<FunctionChange>,
    /// The verdict names the first that is large enough.
    findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// The mean weights of each stack that has any.
    pub means: Vec<(StackId, BySide<f64>)>,
}

/// The answer to "did anything change by more than so many percent of OLD's total?"
///
/// "Not changed" needs evidence just as "changed" does. It is an equivalence test: the confidence
/// bounds of the total and of each function's self weight must all lie within the limit.
pub enum Verdict {
    Changed(Finding),
    /// Nothing changed by this percentage of OLD's total.
    NotChanged {
        limit: f64,
    },
    CannotTell(Uncertainty),
}

/// Why the runs cannot tell, and what would.
pub struct Uncertainty {
    /// The percentage of OLD's total that was asked about.
    pub limit: f64,
    /// The noisiest weight that may have changed by more than that.
    pub subject: Subject,
    /// The least growth of it that the runs could have shown.
    pub detectable: f64,
    /// About how many runs a side would settle the question.
    pub runs_needed: u64,
    /// If the means differ by more than the limit: how many runs would show a change of that size.
    pub runs_to_confirm: Option<u64>,
    /// The side that may lack so much that more runs like these would not settle it.
    pub incomplete_side: Option<Side>,
}

impl Diff {
    pub fn new(mut runs: Runs, first: BySide<FirstRun>, normalize: bool) -> Self {
        if normalize {
            runs.normalize();
        }
        let warnings = match_functions(&mut runs);
        let estimator = Estimator::new(&runs, &first.new.measure, normalize);
        let mut functions = estimator.of_functions();
        let total = estimator.of_leaves(functions.iter().map(|function| function.id));
        let findings = findings(&estimator, &mut functions, &total);
        let means = estimator.means;
        Self { runs, first, is_normalized: normalize, total, functions, findings, warnings, means }
    }

    /// The caller that the change of `subject` came through, and the weights that did.
    pub fn main_caller(&self, subject: Subject) -> Option<(FunctionId, BySide<f64>)> {
        main_caller(subject, &self.runs.stacks, &self.means, &self.functions)
    }

    pub fn estimate(&self, subject: Subject) -> &Estimate {
        match subject {
            Subject::Everything => &self.total,
            Subject::OwnCode(function) => &self.functions[function.index()].own,
            Subject::WithCallees(function) => &self.functions[function.index()].total,
        }
    }

    pub fn is_one_pair(&self) -> bool {
        self.runs.all().count() == 2
    }

    /// `old.data`, or `old-1.data and 4 more`.
    pub fn files(&self, side: Side) -> String {
        match self.runs.sides[side].len() - 1 {
            0 => self.first[side].file.clone(),
            others => format!("{} and {others} more", self.first[side].file),
        }
    }

    /// What OLD's mean total was multiplied by.
    pub fn scale(&self) -> f64 {
        let recorded = self.runs.mean(|run| run.weight).old;
        if self.is_normalized && recorded > 0.0 { self.total.means().old / recorded } else { 1.0 }
    }

    /// The first of the findings that grew by more than `percent` of OLD's total.
    pub fn regression(&self, percent: f64) -> Option<Finding> {
        let limit = self.total.means().old * percent / 100.0;
        self.findings.iter().copied().find(|finding| finding.proven > limit)
    }

    /// Without `fail_over`, every significant change counts, however small.
    pub fn verdict(&self, fail_over: Option<f64>) -> Verdict {
        let (percent, totals) = (fail_over.unwrap_or(0.0), self.total.means());
        let mut findings = self.findings.iter().copied();
        let changed = findings.find(|it| it.proven.abs() > totals.old * percent / 100.0);
        // A growth that fails the gate is named even if a fall comes before it.
        if let Some(finding) = fail_over.and_then(|percent| self.regression(percent)).or(changed) {
            return Verdict::Changed(finding);
        }

        let limit = if percent > 0.0 { percent } else { DEFAULT_LIMIT };
        let size = (if totals.old > 0.0 { totals.old } else { totals.new }) * limit / 100.0;
        let Some((subject, estimate)) = self.noisiest_beyond(size) else {
            return Verdict::NotChanged { limit };
        };
        // If the change is close to the limit, the formula may ask for the runs that there are
        // already. Those did not settle it, so at least twice as many are advised.
        let at_least = 2 * self.runs.sides.old.len().min(self.runs.sides.new.len());
        let runs_for = |size| rounded_up(runs_to_show(size, estimate.noise).max(at_least as f64));
        let (means, runs_needed) = (estimate.means(), runs_for(size));
        let runs_to_confirm = Some(runs_for(means.change().abs().max(size)));
        let missing = self.runs.missing();
        let worse_side = if missing.old > missing.new { Side::Old } else { Side::New };
        Verdict::CannotTell(Uncertainty {
            limit,
            subject,
            detectable: self.detectable_growth(estimate)
                + self.runs.mean(|run| run.lost_weight as u64).old,
            incomplete_side: Some(worse_side).filter(|&side| missing[side] > size / 2.0),
            runs_needed,
            runs_to_confirm: runs_to_confirm.filter(|&runs| runs < runs_needed),
        })
    }

    /// Of the weights that may have changed by more than `size`, the one that varies most.
    fn noisiest_beyond(&self, size: f64) -> Option<(Subject, &Estimate)> {
        let functions = self.functions.iter().map(|function| {
            let moved = function.moved.as_ref();
            (Subject::OwnCode(function.id), moved.map_or(&function.own, |it| &it.together))
        });
        // `--normalize` has made the totals equal.
        let total =
            if self.is_normalized { None } else { Some((Subject::Everything, &self.total)) };
        let in_doubt = functions.chain(total).filter(|(_, estimate)| estimate.bound > size);
        in_doubt.max_by(|a, b| a.1.noise.total_cmp(&b.1.noise))
    }

    fn detectable_growth(&self, estimate: &Estimate) -> f64 {
        let means = estimate.means();
        if !self.is_one_pair() || means.old == 0.0 {
            return estimate.margin;
        }
        // The usual noise is a fraction of the weight, so it grows along with the weight.
        let growing = means.old * (estimate.margin / means.midpoint()).min(3.0).exp_m1();
        growing.max(estimate.margin)
    }
}

/// Keeps two digits, since the noise that the number comes from is itself only roughly known.
fn rounded_up(runs: f64) -> u64 {
    let step = 10_f64.powf((runs.log10().floor() - 1.0).max(0.0));
    ((runs / step).ceil() * step) as u64
}
