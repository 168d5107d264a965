//! The tables of a recording.

mod stacks;

pub use stacks::{FrameId, FunctionId, StackId, Stacks};
