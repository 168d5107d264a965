//! Tests through the real binary and the public API.
//!
//! Those in `perf_data`, `real_perf` and `real_viewer` need other programs, so `cargo test` lists
//! them as ignored. `.ci/run` installs the programs and runs them.

mod answers;
mod calls;
mod causes;
mod damaged_input;
mod debug_info;
mod diff;
mod events;
mod fields;
mod files;
mod filtering;
mod first_screen;
mod harness;
mod hiding;
mod latency;
mod limits;
mod markers;
mod messages;
mod names;
mod next_steps;
mod patterns;
mod perf_data;
mod periods;
mod processed;
mod profile;
mod properties;
mod reading;
mod real_perf;
mod real_viewer;
mod record;
mod recorder;
mod recordings;
mod report_screen;
mod running_perf;
mod saved_files;
mod serving;
mod shares;
mod sharing;
mod signals;
mod source;
mod spikes;
mod stalls;
mod states;
mod terminal;
mod thinning;
mod timeline;
mod traces;
mod tree;
mod triage;
mod truth;
mod turns;
mod waits;
mod weights;
