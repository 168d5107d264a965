//! The value of one field of a payload.

use std::fmt;

use crate::text::lossy;

/// JavaScript would round a larger integer.
pub const LARGEST_EXACT: u64 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Integer(i64),
    Hex(u64),
    Decimal(f64),
    Text(&'a [u8]),
}

/// Receives each field's key and value.
pub trait Emit: FnMut(&[u8], Value<'_>) {}
impl<F: FnMut(&[u8], Value<'_>)> Emit for F {}

impl Value<'_> {
    /// Whether it is to be shown as a number. Long hex is an address, which nobody wants in decimal.
    pub fn is_number(self) -> bool {
        match self {
            Self::Integer(number) => number.unsigned_abs() <= LARGEST_EXACT,
            Self::Hex(number) => number <= u64::from(u32::MAX),
            Self::Decimal(_) => true,
            Self::Text(_) => false,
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
