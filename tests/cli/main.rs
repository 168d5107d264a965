//! Tests through the real binary and the public API.
//!
//! Those in `real_perf` and `real_viewer` need other programs, so `cargo test` lists them as
//! ignored. `.ci/run` installs the programs and runs them.

mod answers;
mod events;
mod fields;
mod files;
mod harness;
mod limits;
mod markers;
mod messages;
mod names;
mod perf_data;
mod profile;
mod properties;
mod reading;
mod real_perf;
mod real_viewer;
mod saved_files;
mod serving;
mod signals;
mod terminal;
mod thinning;
mod timeline;
mod traces;
mod truth;
mod waits;
