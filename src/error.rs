//! What can stop a conversion.

use std::{fmt, io};

/// Why no profile could be made. Its `Display` says what happened and how to mend it.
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
    /// The options contradict each other.
    Options(String),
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

impl Error {
    /// Where there are no samples, what came instead is the likely reason: often perf's own error.
    pub(crate) fn explained_by(self, warnings: &[impl fmt::Display]) -> Self {
        match self {
            Self::NoSamples(message) => Self::NoSamples(
                warnings.iter().fold(message, |all, warning| format!("{all}\n{warning}")),
            ),
            other => other,
        }
    }
}
