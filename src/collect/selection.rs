//! What the filter makes of a record.

/// A record that is not kept can still end a wait or a call. The better fate sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    Kept,
    /// Only `--time` leaves it out, so a wait that it starts may still reach into the result.
    OutsideTime,
    #[default]
    Rejected,
}
