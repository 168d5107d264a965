//! UTF-16 to UTF-8, for text that went through PowerShell's `>`.

use std::io::{self, Read};

#[derive(Clone, Copy)]
pub enum ByteOrder {
    Little,
    Big,
}

pub struct Utf16<R> {
    source: R,
    order: ByteOrder,
    /// Read but not yet decoded: at most half a unit and half a surrogate pair.
    undecoded: Vec<u8>,
    decoded: io::Cursor<String>,
}

impl<R: Read> Utf16<R> {
    pub fn new(source: R, order: ByteOrder) -> Self {
        Self { source, order, undecoded: Vec::new(), decoded: io::Cursor::default() }
    }

    /// Decodes what one read brings; false at the end of the input.
    fn refill(&mut self) -> io::Result<bool> {
        let mut chunk = [0; 32 * 1024];
        let count = self.source.read(&mut chunk)?;
        self.undecoded.extend_from_slice(&chunk[..count]);

        let order = self.order;
        let unit = |pair: &[u8; 2]| match order {
            ByteOrder::Little => u16::from_le_bytes(*pair),
            ByteOrder::Big => u16::from_be_bytes(*pair),
        };
        let (mut pairs, _) = self.undecoded.as_chunks::<2>();
        if let [whole @ .., last] = pairs
            && (0xd800..0xdc00).contains(&unit(last))
        {
            pairs = whole;
        }
        let characters = char::decode_utf16(pairs.iter().map(unit));
        self.decoded.set_position(0);
        let text = self.decoded.get_mut();
        text.clear();
        text.extend(characters.map(|found| found.unwrap_or(char::REPLACEMENT_CHARACTER)));
        self.undecoded.drain(..pairs.len() * 2);
        Ok(count > 0)
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.decoded.read(buffer)?;
            if count > 0 || buffer.is_empty() || !self.refill()? {
                return Ok(count);
            }
        }
    }
}
