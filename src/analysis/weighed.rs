//! What every report is made from.

use crate::model::{ChosenEvents, Recording, StackId};
use crate::settings::Settings;
use crate::store::{Sum, Totals};

/// A recording's totals, with the choice of those that count.
pub struct Weighed<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub totals: &'a Totals,
    pub chosen: ChosenEvents,
}

impl Weighed<'_> {
    /// In no particular order. A stack may come several times.
    pub fn stacks(&self) -> impl Iterator<Item = (StackId, Sum)> {
        self.totals.stacks(&self.chosen)
    }

    pub fn sum(&self) -> Sum {
        let mut all = Sum::default();
        self.stacks().for_each(|(_, sum)| all.add(sum));
        all
    }
}
