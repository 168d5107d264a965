//! Writes the viewer's processed format, version 66, which has weights, lines and source.

#[cfg(feature = "cli")]
mod comparison;
mod counters;
mod cpu_graph;
mod document;
mod frames;
mod info_panel;
mod layout;
mod profile;
mod rounding;
mod samples;
mod shared;
mod tables;
mod thread;

#[cfg(feature = "cli")]
pub use comparison::{ComparedSide, Comparison, write_comparison};
pub use profile::write;
