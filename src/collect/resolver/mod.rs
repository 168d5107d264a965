//! From a sample's call chain to a stack.

mod callchain;
mod idle;
mod namesakes;

pub use callchain::Resolver;
pub use idle::with_idle_loop;
