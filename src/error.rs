//! What can stop a conversion.

use std::{fmt, io};

/// Why no profile could be made.
///
/// Its `Display` says what happened and how to mend it. That wording may change from one release
/// to the next, so a program should look at the variant, or for finer detail at [`Error::kind`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Reading the input failed.
    Read(io::Error),
    /// Writing the output failed.
    Write(io::Error),
    /// The input is something else, such as a `perf.data` or a finished profile.
    WrongFormat(String),
    /// The input holds no samples, or none of those that were asked for.
    NoSamples(String),
    /// The options contradict each other, or one has a value that makes no sense.
    Options(String),
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading the input failed.
    Read,
    /// Writing the output failed.
    Write,
    /// The input is a binary `perf.data`, which `perf script` must turn into text first.
    PerfData,
    /// The input is already a profile.
    FinishedProfile,
    /// The input is compressed with something other than gzip.
    UnsupportedCompression,
    /// The input has no samples at all. Often `perf script` itself has failed.
    EmptyInput,
    /// The input does not have the event that [`Options::event`](crate::Options::event) names.
    UnknownEvent,
    /// The input has samples, but none that pass the filters, or none with what the weight or the
    /// tracks need.
    NothingSelected,
    /// The options contradict each other, or one has a value that makes no sense.
    Options,
}

/// The words with which the messages of some kinds start.
///
/// The variants of [`Error`] are public and have room only for a message, so [`Error::kind`] has to
/// know an error by these words. Whoever words such an error starts it with the constant.
pub mod opening {
    pub const PERF_DATA: &str = "the input is a binary perf.data";
    pub const FINISHED_PROFILE: &str = "the input is already a profile";
    pub const EMPTY_INPUT: &str = "no samples in the input.";
    pub const UNKNOWN_EVENT: &str = "no event `";
}

impl Error {
    /// The cause, in more detail than the variant gives.
    pub fn kind(&self) -> ErrorKind {
        use opening::*;
        match self {
            Self::Read(_) => ErrorKind::Read,
            Self::Write(_) => ErrorKind::Write,
            Self::WrongFormat(text) if text.starts_with(PERF_DATA) => ErrorKind::PerfData,
            Self::WrongFormat(text) if text.starts_with(FINISHED_PROFILE) => {
                ErrorKind::FinishedProfile
            }
            Self::WrongFormat(_) => ErrorKind::UnsupportedCompression,
            Self::NoSamples(text) if text.starts_with(EMPTY_INPUT) => ErrorKind::EmptyInput,
            Self::NoSamples(text) if text.starts_with(UNKNOWN_EVENT) => ErrorKind::UnknownEvent,
            Self::NoSamples(_) => ErrorKind::NothingSelected,
            Self::Options(_) => ErrorKind::Options,
        }
    }

    /// Adds the `warnings` about the text to an error that says it has no samples. They give the
    /// likely reason, which is often an error message of perf's own.
    pub(crate) fn explained_by(self, warnings: &[impl fmt::Display]) -> Self {
        match self {
            Self::NoSamples(message) => Self::NoSamples(
                warnings.iter().fold(message, |all, warning| format!("{all}\n{warning}")),
            ),
            other => other,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(cause) => write!(f, "cannot read the input: {cause}"),
            Self::Write(cause) => write!(f, "cannot write the output: {cause}"),
            Self::WrongFormat(message) | Self::NoSamples(message) | Self::Options(message) => {
                f.write_str(message)
            }
        }
    }
}

impl std::error::Error for Error {}
