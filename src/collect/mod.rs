//! Interprets records, and tells a store what happened.

mod call_stack;
mod calls;
mod clock;
mod collector;
mod context;
mod focus;
mod hiding;
mod patterns;
mod resolver;
mod sink;
mod stalls;
mod traces;
mod trackers;
mod waits;

pub use collector::Collector;
