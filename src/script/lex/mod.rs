//! Decides what each line is, without regard to its neighbours.
//!
//! [`token`] is the plain way to do so. The [`lexer`] gives the same results for a whole block, and
//! saves most of the work through [`repeats`], the [`line_cache`] and the [`prefix_cache`].
//!
//! The lexers also split the payloads into their fields, which takes work off the reader's thread.

pub mod batch;
mod lexer;
pub mod line_cache;
mod prefix_cache;
mod repeats;
pub mod token;
pub mod workers;
