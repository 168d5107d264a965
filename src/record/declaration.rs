//! What tells a function from others of the same name.

/// Where a function is declared, for one that may share its name with another in its library: a
/// static function, a lambda, or an inlined function that has only a short name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// Empty for an external function of C. There is only one of these for each name, but it must
    /// not be taken for a static one.
    pub file: &'a str,
    /// 0 where the file is enough, as in C.
    pub line: u32,
    pub column: u32,
    /// GCC gives a C++ function of internal linkage no mangled name where it is inlined, so it has
    /// two names: `mill::weigh` there, and `mill::weigh(int)` where it is called. This is the first,
    /// for both. It is empty for all other functions.
    pub inlined_name: &'a str,
}

impl<'a> Declaration<'a> {
    #[cfg(feature = "cli")]
    pub(super) fn encode(self, bytes: &mut Vec<u8>) {
        for number in [self.line, self.column, self.file.len() as u32] {
            bytes.extend(number.to_le_bytes());
        }
        bytes.extend_from_slice(self.file.as_bytes());
        bytes.extend_from_slice(self.inlined_name.as_bytes());
    }

    /// The reverse of `encode`. No bytes mean no declaration.
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (numbers, text) = bytes.split_at_checked(12)?;
        let number = |index: usize| u32::from_le_bytes(numbers.as_chunks().0[index]);
        let (file, inlined_name) =
            str::from_utf8(text).ok()?.split_at_checked(number(2) as usize)?;
        Some(Self { file, line: number(0), column: number(1), inlined_name })
    }
}
