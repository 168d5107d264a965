//! What every report is made from, and the order of its rows.

use std::cmp::Reverse;

use crate::measure::Measure;
use crate::model::{Frame, Recording, StackId};
use crate::settings::Settings;
use crate::store::{Sum, Totals};

/// A recording's totals, with the choice of those that count.
pub struct Measurement<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub totals: &'a Totals,
    pub measure: Measure,
}

impl Measurement<'_> {
    /// In no particular order. A stack may come several times.
    pub fn stacks(&self) -> impl Iterator<Item = (StackId, Sum)> {
        self.totals.stacks(&self.measure)
    }

    /// Whether `--focus` names `frame`. Labels such as `[blocked]` carry no marks.
    pub fn is_in_focus(&self, frame: Frame) -> bool {
        if !frame.is_label() {
            return frame.marks.focus;
        }
        let name = self.recording.stacks.name(frame.function);
        self.settings.filter.focus.iter().any(|pattern| pattern.fits(name, &[]))
    }

    pub fn sum(&self) -> Sum {
        let mut all = Sum::default();
        self.stacks().for_each(|(_, sum)| all.add(sum));
        all
    }
}

/// Sorts by a weight, and then by a second one. Equal items keep their order.
pub fn heaviest_first<T>(
    items: impl IntoIterator<Item = T>,
    weights: impl Fn(&T) -> (u64, u64),
) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_cached_key(|item| Reverse(weights(item)));
    items
}
