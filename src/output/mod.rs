//! Writes results. Each format has a folder; `viewer` has what the profile formats share.

pub mod gecko;
pub mod json;
pub mod processed;
#[cfg(feature = "cli")]
pub mod report;
pub mod viewer;
