//! The answer to "did anything change by more than so many percent of OLD's total?"
//!
//! "Not changed" needs evidence just as "changed" does. It is an equivalence test: the confidence
//! bounds of the total and of each function's self weight must all lie within the limit.

use super::causes::{Finding, Subject};
use super::changes::Diff;
use super::noise::{Estimate, runs_to_show};

/// The percentage that "not changed" refers to, unless `--fail-over` gives one above 0.
const DEFAULT_LIMIT: f64 = 5.0;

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
}

impl Diff {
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
        // The formula can ask for no more runs than there are, if the change is close to the limit.
        let at_least = 2 * self.runs.sides.old.len().min(self.runs.sides.new.len());
        let runs_for = |size| rounded_up(runs_to_show(size, estimate.noise).max(at_least as f64));
        let (means, runs_needed) = (estimate.means(), runs_for(size));
        let runs_to_confirm = Some(runs_for(means.change().abs().max(size)));
        Verdict::CannotTell(Uncertainty {
            limit,
            subject,
            detectable: self.detectable_growth(estimate),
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
