//! Recognises what the input is by its first bytes, and undoes gzip, UTF-16 and CR line ends.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::bufread::GzDecoder;

use crate::error::Error;
use crate::error::opening::{FINISHED_PROFILE, PERF_DATA};

/// A source whose first bytes were read to see what it is. It gives those again, and then the rest.
type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// The kind of input is judged by exactly this many bytes, so that the verdict cannot depend on how
/// many a read happens to give.
const PEEK: u64 = 512;

/// The input without its compression.
enum Unpacked<R> {
    Plain(Peeked<R>),
    Gzip(Box<Gzip<Peeked<R>>>),
}

/// The input as bytes with LF at each line's end.
pub struct Decoded<R> {
    source: DecodeReaderBytes<Peeked<Unpacked<R>>, Vec<u8>>,
    lines_end_in_cr: bool,
}

/// Whether a file that starts with these bytes is a binary perf.data.
pub fn is_perf_data(start: &[u8]) -> bool {
    [b"PERFILE2", b"2ELIFREP", b"PERFFILE"].iter().any(|magic| start.starts_with(*magic))
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R) -> Result<Self, Error> {
        let source = peek(source)?;
        let mut source = peek(match start_of(&source) {
            [0x1f, 0x8b, ..] => Unpacked::Gzip(Box::new(Gzip::new(source))),
            _ => Unpacked::Plain(source),
        })?;
        let start = start_of(&source);
        if let Some(message) = other_format(start) {
            return Err(Error::WrongFormat(message));
        }
        let lines_end_in_cr =
            !start.contains(&b'\n') && start.windows(2).any(|two| matches!(two, [b'\r', 1..=255]));
        let mark = missing_byte_order_mark(start);
        source.get_mut().0.get_mut().splice(..0, mark.iter().copied());
        // Anything but UTF-16 passes unchanged, because names need not be UTF-8.
        let source = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source);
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

/// The byte order mark to put in front, if `start` is UTF-16 without one. The decoder recognises
/// UTF-16 only by that mark.
fn missing_byte_order_mark(start: &[u8]) -> &'static [u8] {
    match start {
        [1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => b"\xff\xfe",
        [0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => b"\xfe\xff",
        _ => b"",
    }
}

/// What to tell the user, if `start` is that of a file which cannot be read.
fn other_format(start: &[u8]) -> Option<String> {
    const PACKED: [(&[u8], &str, &str); 5] = [
        (b"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"),
        (b"\xfd7zXZ\0", "xz", "xz -dc"),
        (b"BZh", "bzip2", "bzip2 -dc"),
        (b"\x04\x22\x4d\x18", "lz4", "lz4 -dc"),
        (b"PK\x03\x04", "zip", "unzip -p"),
    ];
    if is_perf_data(start) {
        return Some(format!(
            "{PERF_DATA}, not text. Use `perf script -F +pid -i perf.data | \
             perf-gecko`, or name the unpacked file: `perf-gecko perf.data`"
        ));
    }
    // A thread can be called `BZh`. In bzip2, a digit for the level and a second mark follow.
    let is_bzip2 = start.get(4..10) == Some(b"1AY&SY");
    let fits = |mark: &[u8]| start.starts_with(mark) && (mark != b"BZh" || is_bzip2);
    if let Some((_, name, command)) = PACKED.iter().find(|format| fits(format.0)) {
        return Some(format!(
            "the input is compressed with {name}, and only gzip is read directly. \
             Use `{command} FILE | perf-gecko`"
        ));
    }
    if !starts_profile(start) {
        return None;
    }
    Some(format!(
        "{FINISHED_PROFILE} (JSON), not `perf script` text. Show it with \
         `perf-gecko view FILE`, or load it at https://profiler.firefox.com"
    ))
}

/// Whether a file that starts with these bytes is a profile in JSON.
pub fn starts_profile(start: &[u8]) -> bool {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    let members = text.trim_ascii_start().strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    members.starts_with(b"\"meta\"") || members.starts_with(b"\"libs\"")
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
        let count = self.source.read(buffer)?;
        if self.lines_end_in_cr {
            buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|cr| *cr = b'\n');
        }
        Ok(count)
    }
}

/// Reads gzip as `gzip -d` does: any number of compressed members one after another, perhaps followed
/// by the zeros with which `dd` or a tape pads a file.
///
/// It holds the member that is being read, or `None` at the end.
pub struct Gzip<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Gzip<R> {
    pub fn new(source: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, source))))
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {
                    let has_more = skip_zeros(member.get_mut())?;
                    let finished = self.0.take();
                    if has_more {
                        self.0 = finished.map(|member| GzDecoder::new(member.into_inner()));
                    }
                }
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

/// Skips any zero bytes, and gives whether anything follows them.
fn skip_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = source.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => source.consume(zeros),
        }
    }
}
