//! Interprets records, and tells a store what happened.

pub mod resolver;
