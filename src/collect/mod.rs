//! Interprets records, and tells a store what happened.
//!
//! The `collector` turns the names in a record into ids. The `trackers` follow what spans several
//! records: a wait from one switch to the next, a call from its enter to its exit, and the stack of
//! a hardware trace. The `sink` filters and weighs all that, and passes it to the store.

mod calls;
mod chain_order;
mod clock;
mod collector;
mod context;
mod focus;
mod hiding;
mod resolver;
mod sink;
mod stalls;
mod traces;
mod trackers;
mod waits;

pub use collector::Collector;
