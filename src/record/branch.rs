//! The branches of a hardware trace.

/// The flags of a `branches` sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    pub kind: BranchKind,
    pub starts_trace: bool,
    pub ends_trace: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BranchKind {
    Jump,
    /// Also a system call or an interrupt.
    Call,
    /// Also from a system call or an interrupt.
    Return,
}
