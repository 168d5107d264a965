//! What every part of the report is given: the summary, and the rules for formatting its figures.

use crate::analysis::measurement::Measurement;
use crate::analysis::summary::Summary;
use crate::output::terminal::page::{NOTABLE_SHARE, percent, share};

/// The numbers of rows that are tried for the tables, in turn, until the screen fits.
pub const ROWS: [usize; 4] = [6, 5, 4, 3];

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub summary: &'a Summary<'a>,
    pub measurement: &'a Measurement<'a>,
    pub top: Option<usize>,
}

impl View<'_> {
    /// The length of a table. Without `--top` it is `usual`, so that the whole fits a screen.
    pub fn rows(self, usual: usize) -> usize {
        self.top.unwrap_or(usual)
    }

    /// Whether a row with this `share` is worth its line. Under `--top`, all are.
    pub fn is_notable(self, share: f64) -> bool {
        self.top.is_some() || share >= NOTABLE_SHARE
    }

    pub fn share(self, weight: u64) -> f64 {
        share(weight, self.summary.ranked_weight)
    }

    pub fn percent(self, weight: u64) -> String {
        percent(weight, self.summary.ranked_weight)
    }

    pub fn amount(self, weight: u64) -> String {
        self.summary.unit.format(weight)
    }

    /// The three cells that start a row: `weight` with its unit, `share_of` as a percentage, and
    /// `third`.
    pub fn figures(self, weight: u64, share_of: u64, third: &str) -> String {
        self.titles([&self.amount(weight), &self.percent(share_of), third])
    }

    /// Three cells as wide as those of [`Self::figures`].
    pub fn titles(self, [first, second, third]: [&str; 3]) -> String {
        // A part can be wider than the whole, as `999.9 ms` is wider than `1 s`.
        let width = self.amount(self.summary.weight).len().max(10);
        format!("{first:>width$} {second:>7} {third:>8}")
    }
}
