//! The branches of a hardware trace.

/// One branch of a hardware trace such as Intel PT, as `-F +flags` describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// What the branch does to the call stack.
    pub kind: BranchKind,
    /// Whether tracing starts with this branch, which perf prints as `tr strt`.
    pub starts_trace: bool,
    /// Whether tracing stops with this branch, which perf prints as `tr end`.
    pub ends_trace: bool,
}

/// What a [`Branch`] does to the call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BranchKind {
    /// A jump, with or without a condition.
    Jump,
    /// A call, a system call or an interrupt.
    Call,
    /// A return from a call, a system call or an interrupt.
    Return,
}
