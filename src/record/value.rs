//! The value of one field of a payload.

use std::fmt;

use crate::text::lossy;

/// JavaScript would round a larger integer.
pub const LARGEST_EXACT: u64 = 1 << 53;

/// The value of one field of a tracepoint or probe. Its type follows from how perf printed it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// `-2`
    Integer(i64),
    /// `0x7f10858020b1`, or a field that the kernel is known to print in hex without `0x`.
    Hex(u64),
    /// `0.25`
    Decimal(f64),
    /// Anything else. A string comes without its quotes.
    Text(&'a [u8]),
}

/// How a value is shown. An address such as `0x7f10858020b1` is shown as text.
#[derive(Clone, Copy)]
pub enum ValueKind {
    Integer,
    Hex,
    Decimal,
    Text,
}

/// Receives each field's key and value.
pub trait Emit<'a>: FnMut(&[u8], Value<'a>) {}
impl<'a, F: FnMut(&[u8], Value<'a>)> Emit<'a> for F {}

impl Value<'_> {
    /// Whether it is what a system call returns when it fails: its error number, negated.
    /// `syscalls:sys_exit_*` prints that in hex.
    pub(crate) fn is_errno(self) -> bool {
        match self {
            Self::Hex(number) => Self::Integer(number as i64).is_errno(),
            _ => matches!(self, Self::Integer(-4095..=-1)),
        }
    }

    /// Whether it is to be shown as a number. Long hex is an address, which nobody wants in decimal.
    pub(crate) fn is_number(self) -> bool {
        match self {
            Self::Integer(number) => number.unsigned_abs() <= LARGEST_EXACT,
            Self::Hex(number) => number <= u64::from(u32::MAX),
            Self::Decimal(_) => true,
            Self::Text(_) => false,
        }
    }

    #[inline(always)]
    pub(crate) fn kind(self) -> ValueKind {
        match self {
            _ if !self.is_number() => ValueKind::Text,
            Self::Integer(_) => ValueKind::Integer,
            Self::Hex(_) => ValueKind::Hex,
            _ => ValueKind::Decimal,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Hex(number) => write!(f, "{number:#x}"),
            Self::Decimal(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&lossy(text)),
        }
    }
}
