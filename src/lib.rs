//! Reads Linux `perf script` text.

mod error;
mod input;
mod intern;
mod script;
mod text;

pub use error::Error;
pub use script::{Frame, Reader, Record, Sample};
