//! `diff`: what changed between two recordings, and which changes are more than noise.

mod changes;
mod events;
mod libraries;
mod matching;
mod noise;
mod route;
mod spread;
mod tally;

pub use changes::{Diff, Function};
pub use events::check_alike;
pub use route::main_caller;
