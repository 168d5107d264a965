//! The library's public way from text or records to a profile.

use std::fmt;
use std::io::{BufWriter, Read, Write};

use super::options::Options;
use super::profile::Profile;
use super::reading::collect;
use crate::collect::Collector;
use crate::error::Error;

use crate::record::Record;
use crate::script::Reader;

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
    options.resolve().map_err(Error::Options)?;
    let mut reader = Reader::new(input)?;
    let mut builder = Builder::new(options);
    collect(&mut reader, &mut builder.collector, &mut ())?;
    let mut warnings = reader.warnings();
    drop(reader);
    let more = builder.write(output).map_err(|error| error.explained_by(&warnings))?;
    warnings.extend(more);
    Ok(warnings)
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
pub struct Builder {
    options: Options,
    collector: Collector<Rows>,
}

impl Builder {
    /// An empty profile.
    pub fn new(options: &Options) -> Self {
        // Options that contradict each other are reported by `write`.
        let collector = Profile::collector(&options.resolve().unwrap_or_default());
        Self { options: options.clone(), collector }
    }

    /// Adds a record. They should come in the order in which perf printed them.
    pub fn push(&mut self, record: &Record<'_>) {
        self.collector.push(record);
    }

    /// Writes all that was pushed as one JSON document, and gives the warnings about it.
    ///
    /// More records may be pushed afterwards, but calls and waits that were still open have been
    /// closed. If there are no samples, nothing is written.
    pub fn write(&mut self, output: impl Write) -> Result<Vec<String>, Error> {
        self.options.resolve().map_err(Error::Options)?;
        self.collector.finish();
        let mut profile = Profile::new(&self.collector)?;
        profile.write(1, BufWriter::new(output)).map_err(Error::Write)?;
        Ok(profile.warnings().iter().map(ToString::to_string).collect())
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
