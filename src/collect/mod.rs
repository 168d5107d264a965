//! Interprets records, and tells a store what happened.

mod call_stack;
mod calls;
mod collector;
mod resolver;
mod sink;
mod traces;
mod waits;

pub use collector::Collector;
