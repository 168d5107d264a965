//! Writes a command's result to its destination, through a buffer and perhaps gzip.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Failure;
use super::destination::{Destination, identity};
use super::options::Args;
use super::run::Run;
use super::signals::Activity;
use crate::error::Error;

/// A function that writes a whole result to the stream that it is given.
pub type Produce<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

impl Run<'_> {
    pub fn is_on_terminal(&self) -> bool {
        matches!(self.destination, Destination::Stdout) && io::stdout().is_terminal()
    }

    /// Writes the result, compressed if that was asked for, and gives its size before that.
    pub fn write(&self, produce: Produce<'_>) -> Result<u64, Failure> {
        let mut size = 0;
        self.write_as_is(&mut |out| encode(out, self.gzip, produce).map(|bytes| size = bytes))?;
        Ok(size)
    }

    /// Writes bytes that are compressed already, if they are to be.
    pub fn write_as_is(&self, produce: Produce<'_>) -> Result<(), Failure> {
        self.signals.enter(Activity::Writing);
        if self.is_on_terminal() {
            self.console.stop_progress();
        }
        self.destination.write(&self.signals, produce).map_err(|error| match &self.args.output {
            Some(path) if error.kind() != io::ErrorKind::BrokenPipe => cannot_write(path, &error),
            _ => Error::Write(error).into(),
        })
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Other(format!("cannot write {}: {error}", path.display()))
}

/// Fails if the result could not be written, or would overwrite an input or flood a terminal.
pub fn choose_destination(args: &Args, gzip: bool) -> Result<Destination, Failure> {
    if args.output.is_none()
        && !args.open
        && io::stdout().is_terminal()
        && (gzip || args.writes_profile())
    {
        return Err(Failure::Usage(
            "the output is not for a terminal. Use one of:\n\
             perf-gecko > out.json    save it\n\
             perf-gecko view          show it in the Firefox Profiler; so does --open\n\
             perf-gecko report        sum it up here\n\
             perf-gecko -o -          print it anyway"
                .into(),
        ));
    }
    let Some(output) = args.output.as_deref() else { return Ok(Destination::Stdout) };
    let file = |path: &Path| {
        path.metadata().ok().filter(|file| file.is_file()).map(|file| identity(&file))
    };
    let mut inputs = args
        .inputs
        .iter()
        .filter_map(|input| file(input.as_path().unwrap_or(Path::new("/dev/stdin"))));
    if inputs.any(|input| Some(input) == file(output)) {
        return Err(Failure::Usage(format!(
            "{} is the input; choose another name for the output",
            output.display()
        )));
    }
    Destination::prepare(output).map_err(|error| cannot_write(output, &error))
}

/// Runs `produce` behind a buffer and perhaps gzip, and gives the size before compression.
pub fn encode(out: &mut dyn Write, gzip: bool, produce: Produce<'_>) -> io::Result<u64> {
    let mut buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(32 << 10, CountingWriter { out, bytes: 0 });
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

struct CountingWriter<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
}

impl Write for CountingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
