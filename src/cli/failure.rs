//! The ways in which the command ends early, one for each exit status.

use std::io;

use crate::Error;

pub enum Failure {
    Usage(String),
    /// Whoever reads the output has seen enough.
    OutputClosed,
    /// `diff --fail-over` found one.
    Regression(String),
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Write(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::OutputClosed,
            other => Self::Other(other.to_string()),
        }
    }
}
