//! Decides what each line is, without regard to its neighbours.
//!
//! [`token`] is the plain way to do so. The [`lexer`] gives the same results for a whole block, and
//! saves most of the work through [`repeats`], a cache of frame lines and the [`prefix_cache`].

pub mod batch;
mod lexer;
mod prefix_cache;
mod repeats;
pub mod span;
pub mod token;
pub mod workers;
