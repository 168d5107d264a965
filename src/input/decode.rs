//! Recognises what the input is by its first bytes, and undoes gzip, UTF-16 and CR line ends.

use std::io::{self, Chain, Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::utf16::{ByteOrder, Utf16};
use crate::Error;

/// The bytes that were looked at, then the rest.
type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// Decisions rest on this many bytes and no more, so that they do not depend on read sizes.
const PEEK: u64 = 512;

enum Unpacked<R> {
    Plain(Peeked<R>),
    Gzip(Box<MultiGzDecoder<Peeked<R>>>),
}

enum Encoding<R> {
    Bytes(Peeked<R>),
    Utf16(Utf16<Peeked<R>>),
}

/// The input as bytes with LF at each line's end.
pub struct Decoded<R> {
    source: Encoding<Unpacked<R>>,
    lines_end_in_cr: bool,
}

pub fn is_perf_data(start: &[u8]) -> bool {
    [b"PERFILE2", b"2ELIFREP", b"PERFFILE"].iter().any(|magic| start.starts_with(*magic))
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R) -> Result<Self, Error> {
        let source = peek(source)?;
        let source = peek(match start_of(&source) {
            [0x1f, 0x8b, ..] => Unpacked::Gzip(Box::new(MultiGzDecoder::new(source))),
            _ => Unpacked::Plain(source),
        })?;
        let start = start_of(&source);
        if let Some(message) = other_format(start) {
            return Err(Error::WrongFormat(message));
        }
        let lines_end_in_cr =
            !start.contains(&b'\n') && start.windows(2).any(|two| matches!(two, [b'\r', 1..=255]));
        let source = match byte_order(start) {
            Some(order) => Encoding::Utf16(Utf16::new(source, order)),
            None => Encoding::Bytes(source),
        };
        Ok(Self { source, lines_end_in_cr })
    }
}

fn peek<R: Read>(mut source: R) -> Result<Peeked<R>, Error> {
    let mut start = Vec::new();
    match source.by_ref().take(PEEK).read_to_end(&mut start) {
        // A gzip stream that is cut short says so again on the next read.
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(Error::Read(error)),
        _ => Ok(Cursor::new(start).chain(source)),
    }
}

fn start_of<R>(source: &Peeked<R>) -> &[u8] {
    source.get_ref().0.get_ref()
}

fn byte_order(start: &[u8]) -> Option<ByteOrder> {
    match start {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => Some(ByteOrder::Little),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => Some(ByteOrder::Big),
        _ => None,
    }
}

fn other_format(start: &[u8]) -> Option<String> {
    const PACKED: [(&[u8], &str, &str); 5] = [
        (b"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"),
        (b"\xfd7zXZ\0", "xz", "xz -dc"),
        (b"BZh91AY", "bzip2", "bzip2 -dc"),
        (b"\x04\x22\x4d\x18", "lz4", "lz4 -dc"),
        (b"PK\x03\x04", "zip", "unzip -p"),
    ];
    if is_perf_data(start) {
        return Some(
            "the input is a binary perf.data, not text. Use `perf script -F +pid -i perf.data | \
             perf-gecko`, or name the file: `perf-gecko perf.data`"
                .into(),
        );
    }
    if let Some((_, name, command)) = PACKED.iter().find(|format| start.starts_with(format.0)) {
        return Some(format!(
            "the input is compressed with {name}, and only gzip is read directly. \
             Use `{command} FILE | perf-gecko`"
        ));
    }
    let members = start.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start();
    (members.starts_with(b"\"meta\"") || members.starts_with(b"\"libs\"")).then(|| {
        "the input is already a profile (JSON), not `perf script` text. \
         Load it at https://profiler.firefox.com"
            .into()
    })
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(source) => source.read(buffer),
            Self::Gzip(source) => source
                .read(buffer)
                .map_err(|error| io::Error::new(error.kind(), format!("gzip: {error}"))),
        }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.source {
            Encoding::Bytes(source) => source.read(buffer)?,
            Encoding::Utf16(source) => source.read(buffer)?,
        };
        if self.lines_end_in_cr {
            buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|cr| *cr = b'\n');
        }
        Ok(count)
    }
}
