//! `diff`: what changed between the runs of an old and a new build, and what is only noise.
//!
//! The steps, in order:
//!
//! 1. `runs` takes one recording at a time and keeps the weight of each of its stacks. `events`
//!    checks that all recordings measure the same thing.
//! 2. `matching` decides which function of OLD is which of NEW, with the help of `libraries`,
//!    `namesakes` and `inlines`.
//! 3. `estimator` adds up each function in each run, and `noise` tests its change.
//! 4. `moves` discounts work that only moved from one function to another.
//! 5. `causes` picks the functions to blame, and `main_caller` finds the caller that a change came through.
//! 6. `verdict` answers "changed", "not changed" or "cannot tell".

mod causes;
mod changes;
mod estimator;
mod events;
mod inlines;
mod libraries;
mod main_caller;
mod matching;
mod moves;
mod namesakes;
mod noise;
mod runs;
mod sides;
mod verdict;

pub use causes::Subject;
pub use changes::{Diff, FunctionChange};
pub use events::FirstRun;
pub use main_caller::main_caller;
pub use noise::{Moments, USUAL_NOISE};
pub use runs::Runs;
pub use sides::{BySide, Side};
pub use verdict::{Uncertainty, Verdict};
