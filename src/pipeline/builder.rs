//! The library's public way from text or records to a profile.

use std::fmt;
use std::io::{BufWriter, Read, Write};

use super::options::Options;
use super::profile::Profile;
use super::reading::collect_borrowed;
use crate::collect::Collector;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::record::Record;
use crate::store::Rows;

/// Converts `perf script` text to a profile, and gives the warnings that the command would print.
///
/// This is [`Builder::read`] followed by [`Builder::write`]. Use a [`Builder`] for several
/// recordings, or to get the warnings with their [kinds](Warning::kind).
pub fn convert(
    input: impl Read,
    output: impl Write,
    options: &Options,
) -> Result<Vec<String>, Error> {
    let mut builder = Builder::new(options);
    builder.read(input)?;
    builder.write(output)
}

/// Builds a profile from text, or from one record at a time. It stores each name once, keeps
/// nothing borrowed, and can be sent to another thread.
///
/// ```
/// use perf_gecko::{Builder, Options, WarningKind};
///
/// let mut builder = Builder::new(&Options::default());
/// builder.start_recording("client");
/// builder.read(&b"curl 1/1 5.000000: 1000 cpu-clock: 401136 send+0x1 (/bin/curl)\n"[..])?;
/// builder.start_recording("server");
/// builder.read(&b"a stray line\nweb 2/2 5.000300: 1000 cpu-clock: 401200 f+0x1 (/web)\n"[..])?;
///
/// let mut json = Vec::new();
/// builder.write(&mut json)?;
/// assert!(builder.diagnostics().iter().any(|warning| warning.kind() == WarningKind::SkippedLines));
/// # Ok::<(), perf_gecko::Error>(())
/// ```
pub struct Builder {
    options: Options,
    collector: Collector<Rows>,
    /// Whether a recording was named or has records, so that the next one is not the first.
    has_started: bool,
    /// What was wrong with the texts that [`Self::read`] has read.
    text_warnings: Vec<Warning>,
    /// The warnings about the profile that was written last.
    profile_warnings: Vec<Warning>,
}

impl Builder {
    /// An empty profile.
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            // Options that contradict each other are reported by `read` and `write`.
            collector: Profile::collector(&options.resolve().unwrap_or_default()),
            has_started: false,
            text_warnings: Vec::new(),
            profile_warnings: Vec::new(),
        }
    }

    /// Says that the next records are those of another recording, as a further FILE does on the
    /// command line. Its processes stay apart from earlier ones with the same ids, and its clock
    /// is aligned with theirs. The profile calls it `name`.
    ///
    /// The first recording needs no such call, unless it is to have a name.
    pub fn start_recording(&mut self, name: &str) {
        self.collector.start_file(Some(name.into()), !self.has_started);
        self.has_started = true;
    }

    /// Adds a record. Records should come in the order in which perf printed them.
    pub fn push(&mut self, record: &Record<'_>) {
        self.has_started = true;
        self.collector.push(record);
    }

    /// Adds every record of `input`, which is read as by a [`Reader`](crate::Reader), on as many
    /// threads as [`Options::jobs`] allows. Calls and waits that are open at its end are closed.
    pub fn read(&mut self, input: impl Read) -> Result<(), Error> {
        self.options.resolve()?;
        self.has_started = true;
        let warnings = collect_borrowed(input, &mut self.collector, self.options.thread_count())?;
        self.text_warnings.extend(warnings);
        Ok(())
    }

    /// Writes all that was added as one JSON document, and gives the text of each of the
    /// [`Self::diagnostics`].
    ///
    /// More records may be added afterwards, but calls and waits that were still open have been
    /// closed. If there are no samples, nothing is written.
    pub fn write(&mut self, output: impl Write) -> Result<Vec<String>, Error> {
        self.options.resolve()?;
        self.collector.finish();
        self.profile_warnings.clear();
        let mut profile = Profile::new(&self.collector)
            .map_err(|error| error.explained_by(&self.text_warnings))?;
        profile.palette = self.options.palette;
        profile.reading_warnings.clone_from(&self.text_warnings);
        profile.source_files = self.options.source_files(&self.collector.recording().stacks);
        profile.write(self.options.thread_count(), BufWriter::new(output)).map_err(Error::Write)?;
        self.profile_warnings = profile.warnings();
        Ok(self.diagnostics().iter().map(Warning::to_string).collect())
    }

    /// The warnings about the text that [`Self::read`] has read, and then those about the profile
    /// that was written last.
    pub fn diagnostics(&self) -> Vec<Warning> {
        [&self.text_warnings[..], &self.profile_warnings].concat()
    }

    /// Forgets every record and frees their memory. The options stay.
    pub fn reset(&mut self) {
        *self = Self::new(&self.options);
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("options", &self.options)
            .field("samples", &self.collector.recording().counts.samples)
            .finish_non_exhaustive()
    }
}
