//! Who ended a wait, as `report` and `latency` tell it.

use serde::Serialize;

use crate::model::{Recording, StackId, Stacks, Wakeup};

#[derive(Serialize)]
pub struct Waker<'a> {
    /// The name of the thread, or `[interrupt]`.
    pub name: String,
    pub tid: Option<i32>,
    /// Where it was when it woke the waiter, root first.
    pub stack: Option<Vec<&'a str>>,
    #[serde(skip)]
    pub wakeup: Wakeup,
}

impl<'a> Waker<'a> {
    pub fn new(recording: &'a Recording, wakeup: Wakeup) -> Self {
        let thread = wakeup.waker.map(|waker| recording.threads.get(waker));
        Self {
            name: recording.waker_name(wakeup),
            tid: thread.filter(|thread| thread.has_real_ids()).map(|thread| thread.tid()),
            stack: function_names(&recording.stacks, wakeup.stack),
            wakeup,
        }
    }
}

/// The functions of `stack`, root first. `None` if no stack was recorded.
pub fn function_names(stacks: &Stacks, stack: StackId) -> Option<Vec<&str>> {
    if stack == StackId::EMPTY {
        return None;
    }
    let mut names: Vec<_> = stacks.walk(stack).map(|frame| stacks.name(frame.function)).collect();
    names.reverse();
    Some(names)
}
