//! The stacks of a recording, with each function, frame and stack stored once.
//!
//! A function is a name in a library. A frame is a function with a category and perhaps a source
//! line. A stack is a frame on top of its caller's stack.

mod cause;
mod frame;
mod functions;
mod roots;
mod stack_table;
mod tables;

#[cfg(feature = "cli")]
pub use cause::{Cause, Layer};
pub use frame::{FileId, Frame, FrameId, FrameStats, FunctionId, UnknownFrames, WaitFrame};
pub use roots::{Root, RootWeight, Roots, StartFinder};
pub use stack_table::StackId;
pub use tables::Stacks;
