//! A place in the code, as one line prints it.

/// `ADDRESS SYMBOL[+0xOFFSET] (DSO)`, split into its parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location<'a> {
    pub address: u64,
    /// Empty when unknown or not printed.
    pub symbol: &'a [u8],
    pub offset: Option<u64>,
    /// Empty when not printed, and `()` where old perf printed an empty one.
    pub dso: &'a [u8],
    pub inlined: bool,
}

/// How a line holds its location.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameLineKind {
    /// A frame of a call chain.
    Callchain,
    /// A sample of its own, if nothing but locations was printed (`-F ip,sym`).
    IpOnly,
    /// A frame that lost its indent, or prose such as `add more memory`.
    MaybeText,
}
