//! Writes results. Each format has a folder; `viewer` has what the profile formats share.

pub mod gecko;
pub mod json;
#[cfg(feature = "cli")]
pub mod report;
pub mod viewer;
