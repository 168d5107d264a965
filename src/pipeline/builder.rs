//! The library's public way from text or records to a profile.

use std::fmt;
use std::io::{BufWriter, Read, Write};

use super::profile::Profile;
use super::reading::collect;
use crate::collect::Collector;
use crate::error::Error;
use crate::output::viewer::Palette;
use crate::record::Record;
use crate::script::Reader;
use crate::settings::Settings;
use crate::store::Rows;

/// Converts `perf script` text to a profile, and gives the warnings that the command would print.
///
/// ```
/// let text = "spin 310/310 737.894333: 1001001 cpu-clock:\n\
///             \t    55af407d532d descend+0x63 (/opt/demo/spin)\n";
/// let mut json = Vec::new();
/// let warnings = perf_gecko::convert(text.as_bytes(), &mut json, &Default::default())?;
/// assert!(warnings.is_empty());
/// assert!(String::from_utf8_lossy(&json).contains("descend (in spin)"));
/// # Ok::<(), perf_gecko::Error>(())
/// ```
pub fn convert(
    input: impl Read,
    output: impl Write,
    options: &Options,
) -> Result<Vec<String>, Error> {
    let mut reader = Reader::new(input)?;
    let mut builder = Builder::new(options);
    collect(&mut reader, &mut builder.0, &mut ())?;
    let mut warnings = reader.warnings();
    drop(reader);
    let more = builder.write(output).map_err(|error| error.explained_by(&warnings))?;
    warnings.extend(more);
    Ok(warnings)
}

/// What goes into a profile. Each method is the command line's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Options(Settings);

impl Options {
    /// The event that supplies the samples. By default one that measures CPU time, else the most
    /// frequent.
    #[must_use]
    pub fn event(mut self, name: &str) -> Self {
        self.0.event = Some(name.into());
        self
    }

    /// One row for each sample, no made-up rows or tracks, and real thread names. Off by default.
    #[must_use]
    pub fn plain(mut self, plain: bool) -> Self {
        self.0.plain = plain;
        self
    }

    /// Whether mangled and runtime names are tidied. On by default.
    #[must_use]
    pub fn demangle(mut self, demangle: bool) -> Self {
        self.0.naming.demangle = demangle;
        self
    }

    /// Whether libraries are named by their whole path. Off by default.
    #[must_use]
    pub fn full_paths(mut self, full_paths: bool) -> Self {
        self.0.naming.full_paths = full_paths;
        self
    }

    /// Whether unknown symbols are told apart by address. Off by default.
    #[must_use]
    pub fn addresses(mut self, addresses: bool) -> Self {
        self.0.naming.addresses = addresses;
        self
    }

    /// Thins each event evenly to at most `limit` samples, and at least one. By default nothing
    /// is dropped.
    #[must_use]
    pub fn max_samples(mut self, limit: usize) -> Self {
        self.0.max_samples = Some(limit.max(1));
        self
    }
}

/// Builds a profile from one record at a time. It stores each name once, keeps nothing borrowed,
/// and can be sent to another thread.
///
/// ```
/// use perf_gecko::{Builder, Options, Reader};
///
/// let mut builder = Builder::new(&Options::default().max_samples(100_000));
/// for text in ["a 1/1 5.000000: cpu-clock:\n", "b 2/2 9.000000: cpu-clock:\n"] {
///     let mut reader = Reader::new(text.as_bytes())?;
///     while let Some(record) = reader.next_record()? {
///         builder.push(&record);
///     }
///     let mut json = Vec::new();
///     builder.write(&mut json)?;
///     assert_eq!(String::from_utf8_lossy(&json).matches("GeckoMain").count(), 1);
///     builder.reset();
/// }
/// std::thread::spawn(move || drop(builder));
/// # Ok::<(), perf_gecko::Error>(())
/// ```
pub struct Builder(Collector<Rows>);

impl Builder {
    /// An empty profile.
    pub fn new(options: &Options) -> Self {
        Self(Profile::collector(&options.0))
    }

    /// Adds a record. They should come in the order in which perf printed them.
    pub fn push(&mut self, record: &Record<'_>) {
        self.0.push(record);
    }

    /// Writes all that was pushed as one JSON document, and gives the warnings about it.
    ///
    /// More records may be pushed afterwards, but calls and waits that were still open have been
    /// closed. If there are no samples, nothing is written.
    pub fn write(&mut self, output: impl Write) -> Result<Vec<String>, Error> {
        self.0.finish();
        let profile = Profile::new(&self.0)?;
        profile.write(Palette::default(), 1, BufWriter::new(output)).map_err(Error::Write)?;
        Ok(profile.warnings().iter().map(ToString::to_string).collect())
    }

    /// Forgets every record and frees their memory. The options stay.
    pub fn reset(&mut self) {
        self.0 = Profile::collector(self.0.settings());
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("options", self.0.settings())
            .field("samples", &self.0.recording().counts.samples)
            .finish_non_exhaustive()
    }
}
