//! What perf prints, one line at a time. Everything here borrows its input and allocates nothing.

pub mod aside;
pub mod head;
pub mod header;
pub mod location;
pub mod repeat;
pub mod side_band;
pub mod tail;
