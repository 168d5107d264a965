//! A buffer for JSON that is made of very many short parts.

use std::io::{self, Write};

use super::cells::{Cell, Serialized};

/// What a full buffer holds.
const SIZE: usize = 64 << 10;

/// The most that [`Json::put_start`] takes.
const WIDEST: usize = 64;

/// Putting cannot fail: the first error is kept for [`Json::flush`], and the rest is discarded.
/// Dropping it does not flush.
pub struct Json<'a> {
    bytes: [u8; SIZE + WIDEST],
    length: usize,
    out: &'a mut dyn Write,
    error: Option<io::Error>,
}

impl<'a> Json<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { bytes: [0; SIZE + WIDEST], length: 0, out, error: None }
    }

    #[inline(always)]
    pub fn put(&mut self, cell: impl Cell) -> &mut Self {
        cell.spell(self);
        self
    }

    /// Puts the first `length` of `bytes`. Copying a fixed number takes an instruction or two,
    /// where any other copy is a call.
    #[inline(always)]
    pub fn put_start<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        const { assert!(N <= WIDEST) };
        if self.length > SIZE {
            self.empty();
        }
        let start = self.length;
        self.bytes[start..start + N].copy_from_slice(bytes);
        self.length = start + length;
    }

    pub fn put_bytes(&mut self, mut bytes: &[u8]) {
        loop {
            let free = &mut self.bytes[self.length..];
            let (part, rest) = bytes.split_at(bytes.len().min(free.len()));
            free[..part.len()].copy_from_slice(part);
            self.length += part.len();
            if rest.is_empty() {
                return;
            }
            self.empty();
            bytes = rest;
        }
    }

    /// Puts a further member of an object.
    pub fn member(&mut self, key: &str, value: impl Cell) -> &mut Self {
        self.key(key).put(value)
    }

    fn key(&mut self, key: &str) -> &mut Self {
        self.put(b",").put(Serialized(key)).put(b":")
    }

    /// Puts a member that is a table. `cells` spells what stands between the brackets of one row.
    /// It may stop early; the viewer reads absent cells as null.
    pub fn table<R>(
        &mut self,
        key: &str,
        columns: &[&str],
        rows: impl IntoIterator<Item = R>,
        mut cells: impl FnMut(&mut Self, R),
    ) {
        self.open_table(key, columns);
        for (number, row) in rows.into_iter().enumerate() {
            self.put_start(b",", usize::from(number > 0));
            cells(self.put(b"["), row);
            self.put(b"]");
        }
        self.put(b"]}");
    }

    fn open_table(&mut self, key: &str, columns: &[&str]) {
        self.key(key).put(br#"{"schema":{"#).put(Serialized(columns[0])).put(b":0");
        for (place, column) in columns.iter().enumerate().skip(1) {
            self.member(column, place as u64);
        }
        self.put(br#"},"data":["#);
    }

    #[inline(always)]
    fn empty(&mut self) {
        self.pass_on();
        self.length = 0;
    }

    #[cold]
    #[inline(never)]
    fn pass_on(&mut self) {
        if self.error.is_none() {
            self.error = self.out.write_all(&self.bytes[..self.length]).err();
        }
    }
}

impl Write for Json<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put_bytes(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.empty();
        self.error.take().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_any_length_arrive_in_order() {
        let (mut out, mut expected) = (Vec::new(), Vec::new());
        let mut json = Json::new(&mut out);
        for (byte, length) in [SIZE - 1, 0, SIZE + WIDEST - 4, 1, 3 * SIZE].into_iter().enumerate()
        {
            let part = vec![byte as u8; length];
            json.put_bytes(&part);
            json.put(b"ab").put_start(&[b'c'; WIDEST], 2);
            expected.extend([&part[..], b"abcc"].concat());
        }
        json.flush().unwrap();
        assert!(out == expected);
    }

    #[test]
    fn an_early_error_is_reported_at_the_end() {
        let mut full = &mut [0_u8; 8][..];
        let mut json = Json::new(&mut full);
        json.put_bytes(&[b' '; 3 * SIZE]);
        assert_eq!(json.flush().unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
