//! What perf prints, one line at a time. Everything here borrows its input and allocates nothing.

pub mod after_event;
pub mod extra_fields;
pub mod header;
pub mod location;
pub mod other_line;
pub mod record_line;
pub mod side_band;
pub mod source_line;
pub mod stderr;
