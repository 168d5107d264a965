//! Writes results. Each format has a folder; `viewer` has what the profile formats share.

#[cfg(feature = "cli")]
pub mod comparison;
#[cfg(feature = "cli")]
pub mod diff_json;
#[cfg(feature = "cli")]
pub mod folded;
pub mod gecko;
pub mod json;
#[cfg(feature = "cli")]
pub mod json_line;
mod json_object;
mod names;
mod numbering;
pub mod processed;
#[cfg(feature = "cli")]
pub mod terminal;
pub mod viewer;
