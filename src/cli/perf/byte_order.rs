//! The numbers in a perf.data, which are in the byte order of the machine that recorded.

#[derive(Clone, Copy)]
pub struct ByteOrder {
    is_big_endian: bool,
}

impl ByteOrder {
    pub fn of(header: &[u8]) -> Self {
        Self { is_big_endian: header.starts_with(b"2ELIFREP") }
    }

    pub fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}
