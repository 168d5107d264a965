//! `diff`: what changed between two recordings, and which changes are more than noise.

mod changes;
mod events;
mod libraries;
mod matching;
mod merged;
mod noise;
mod route;
mod screen;
mod spread;
mod tally;

pub use changes::Diff;
pub use events::check_alike;
pub use merged::{write_folded, write_profile};
pub use screen::write_screen;
