//! The formats of a profile.

/// One of the two formats that the Firefox Profiler reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Gecko format, version 29, which other tools read too. Every sample counts 1.
    #[default]
    Gecko,
    /// The viewer's processed format, version 66, which has weights and source lines.
    Processed,
}

impl Format {
    pub(crate) fn has_weights(self) -> bool {
        self == Self::Processed
    }
}
