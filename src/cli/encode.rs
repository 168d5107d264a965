//! The buffer and the compression between a writer and its destination.

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

/// Writes a whole result.
pub type Produce<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

/// Runs `produce` behind a buffer and perhaps gzip, and gives the size before compression.
pub fn encode(out: &mut dyn Write, gzip: bool, produce: Produce<'_>) -> io::Result<u64> {
    let mut buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(32 << 10, Counted { out, bytes: 0 });
        produce(&mut out)?;
        out.flush()?;
        Ok(out.get_ref().bytes)
    };
    if !gzip {
        return buffered(out);
    }
    // gzip level 2: level 1 uses fixed Huffman codes, which compress numbers badly.
    let mut encoder = GzEncoder::new(out, Compression::new(2));
    buffered(&mut encoder).and_then(|bytes| encoder.finish().map(|_| bytes))
}

struct Counted<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
