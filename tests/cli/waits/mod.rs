//! Why a thread is not running.

mod asleep;
mod scheduler;
mod stated;
mod wakers;

use crate::profile::Profile;

/// The start and the length of each wait, in microseconds.
fn waits(profile: &Profile, thread: &str) -> Vec<(u64, u64)> {
    let spans = profile.thread(thread).spans().into_iter().filter(|span| span.0 == "Off CPU");
    spans.map(|(_, start, length)| (start, length.unwrap())).collect()
}
