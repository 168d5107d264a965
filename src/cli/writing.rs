//! Writes a command's result to its destination, through a buffer and perhaps gzip.

use std::fs::{DirEntry, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Failure;
use super::destination::{Destination, identity};
use super::options::{Args, Command};
use super::run::Run;
use super::signals::Activity;
use crate::error::Error;
use crate::source_files::is_source;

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

/// Fails if the result could not be written, or would overwrite a file that is read, or flood a terminal.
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
    let named = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let output = named.unwrap_or(Path::new("/dev/stdout"));
    if let Some(what) = read_as(output, args) {
        let name = output.display();
        return Err(Failure::Usage(format!(
            "{name} is {what}; choose another name for the output"
        )));
    }
    let Some(output) = named else { return Ok(Destination::Stdout) };
    Destination::prepare(output).map_err(|error| cannot_write(output, &error))
}

/// What `output` is, if it is a file that the command reads or may come to read.
///
/// The command line names some of these. The others, such as programs, are found only while the
/// recording is read, so they are known by their kind. No result of ours is of such a kind.
fn read_as(output: &Path, args: &Args) -> Option<&'static str> {
    let file = identity(&output.metadata().ok().filter(Metadata::is_file)?);
    let is_output = |path: &Path| path.metadata().is_ok_and(|other| identity(&other) == file);
    // `perf record --threads` and `--kcore` write a folder, with `data`, `data.0` and `kcore_dir`.
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let holds_output = |folder: &Path| {
        let is_data = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"data");
        let mut parts = entries(folder).filter(is_data).chain(entries(&folder.join("kcore_dir")));
        parts.any(|part| is_output(&part.path()))
    };
    let mut inputs = args.inputs.iter().map(|it| it.as_path().unwrap_or(Path::new("/dev/stdin")));

    let mut start = Vec::new();
    _ = File::open(output).and_then(|file| file.take(8).read_to_end(&mut start));
    let path = output.canonicalize().ok()?;
    let name = path.file_name()?.as_encoded_bytes();
    let reads_source = args.embeds_source() || args.command == Command::Report;
    if inputs.any(|input| is_output(input) || holds_output(input)) {
        Some("the input")
    } else if args.option_files.iter().any(|path| is_output(path)) {
        Some("read for an option")
    } else if start.starts_with(b"\x7fELF") {
        Some("a program")
    } else if start.starts_with(b"DTiJ") || name.starts_with(b"perf-") && name.ends_with(b".map") {
        Some("a JIT's list of functions")
    } else if reads_source && is_source(&path) && !start.is_empty() && !start.starts_with(b"{") {
        Some("a source file")
    } else {
        None
    }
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
