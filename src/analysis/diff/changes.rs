//! Puts the comparison together: the change of the total and of each function, and whom to blame.

use super::causes::{Finding, Role, Subject, find_causes, roles};
use super::estimator::{Estimator, OwnAndTotal};
use super::events::FirstRun;
use super::matching::match_functions;
use super::moves::{Move, find_moves, unmoved_part};
use super::noise::Estimate;
use super::runs::Runs;
use super::sides::{BySide, Side};
use crate::diagnostics::Warning;
use crate::model::{FunctionId, StackId};

pub struct Diff {
    /// Their table of stacks has one function for each pair that matches.
    pub runs: Runs,
    pub first: BySide<FirstRun>,
    pub is_normalized: bool,
    pub total: Estimate,
    /// Indexed by function.
    pub functions: Vec<FunctionChange>,
    /// First the functions that `causes` picked, then the total, and then every other function whose
    /// self weight changed, the largest change first. The verdict names the first that is large enough.
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// The mean weights of each stack that has any.
    pub means: Vec<(StackId, BySide<f64>)>,
}

pub struct FunctionChange {
    pub id: FunctionId,
    /// Its self weight.
    pub own: Estimate,
    pub total: Estimate,
    /// If it is blamed together with its callees: the change that no earlier finding explains.
    pub change_in_callees: Option<i128>,
    pub moved: Option<Move>,
    pub role: Role,
}

impl FunctionChange {
    pub(super) fn finding_in_own_code(&self) -> Option<Finding> {
        let proven = match &self.moved {
            Some(moved) => unmoved_part(self.own.proven?, &moved.together)?,
            None => self.own.proven?,
        };
        Some(Finding { subject: Subject::OwnCode(self.id), proven })
    }
}

impl Diff {
    pub fn new(mut runs: Runs, first: BySide<FirstRun>, normalize: bool) -> Self {
        if normalize {
            runs.normalize();
        }
        let warnings = match_functions(&mut runs);
        let estimator = Estimator::new(&runs, first.new.measure.weight.is_period());
        let estimates = estimator.of_functions().into_iter().zip(roles(&runs.stacks));
        let mut functions: Vec<_> = estimates
            .enumerate()
            .map(|(index, (OwnAndTotal { own, total }, role))| FunctionChange {
                id: index.into(),
                own,
                total,
                change_in_callees: None,
                moved: None,
                role,
            })
            .collect();
        find_moves(&estimator, &mut functions);

        let total = estimator.of_all();
        let mut findings = find_causes(&estimator, &mut functions);
        findings
            .extend(total.proven.map(|proven| Finding { subject: Subject::Everything, proven }));
        // Those that were not picked, such as `malloc` beneath a function that was, still count.
        let mut others: Vec<_> =
            functions.iter().filter_map(FunctionChange::finding_in_own_code).collect();
        others.retain(|other| findings.iter().all(|picked| picked.subject != other.subject));
        others.sort_by(|a, b| b.proven.abs().total_cmp(&a.proven.abs()));
        findings.extend(others);

        let means = estimator.means;
        Self { runs, first, is_normalized: normalize, total, functions, findings, warnings, means }
    }

    pub fn estimate(&self, subject: Subject) -> &Estimate {
        match subject {
            Subject::Everything => &self.total,
            Subject::OwnCode(function) => &self.functions[function.index()].own,
            Subject::WithCallees(function) => &self.functions[function.index()].total,
        }
    }

    pub fn is_one_pair(&self) -> bool {
        self.runs.count() == 2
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
}
