//! `diff`: what changed between the runs of an old and a new build, and what is only noise.
//!
//! The steps, in order:
//!
//! 1. `runs` takes one recording at a time and keeps the weight of each of its stacks. `events`
//!    checks that all recordings measure the same thing.
//! 2. `matching` decides which function of OLD is which of NEW, with the help of `libraries`,
//!    `namesakes` and `inlines`.
//! 3. `tally` adds up each function in each run, and `noise` tests its change.
//! 4. `moves` discounts work that only moved from one function to another.
//! 5. `causes` picks the functions to blame, and `route` finds the caller that a change came through.
//! 6. `verdict` answers "changed", "not changed" or "cannot tell".

mod causes;
mod changes;
mod events;
mod inlines;
mod libraries;
mod matching;
mod moves;
mod namesakes;
mod noise;
mod route;
mod runs;
mod sides;
mod tally;
mod verdict;

pub use causes::Subject;
pub use changes::{Diff, FunctionChange};
pub use events::FirstRun;
pub use noise::{Moments, USUAL_NOISE};
pub use route::main_caller;
pub use runs::Runs;
pub use sides::{BySide, Side};
pub use verdict::{Uncertainty, Verdict};
