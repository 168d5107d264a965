//! Inlined frames and source lines for the samples of a perf.data, from local debug information.

use crate::record::Record;

pub enum PerfDataWarning {}

impl std::fmt::Display for PerfDataWarning {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {}
    }
}

/// Stands between the reader and the collector, and lengthens the call chains of samples.
pub struct DebugInfo {}

impl DebugInfo {
    /// The same record, with inlined frames and source lines if it is a sample.
    pub fn expand<'a>(&'a mut self, record: Record<'a>) -> Record<'a> {
        record
    }

    pub fn warnings(&self) -> Vec<PerfDataWarning> {
        Vec::new()
    }
}
