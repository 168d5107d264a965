//! From text to a filled store.

use std::io::Read;

use crate::collect::Collector;
use crate::error::Error;
use crate::record::Record;
use crate::script::{LARGE_CACHE, Reader, SMALL_CACHE};
use crate::settings::Settings;
use crate::store::Store;

/// Sits between the reader and the collector. `()` does nothing there.
pub trait Observer {
    /// May give a record more frames than perf printed.
    fn expand<'a>(&'a mut self, record: Record<'a>) -> Record<'a> {
        record
    }

    /// Called after each record, with the number of samples that were kept so far.
    fn progress(&mut self, _samples: u64) {}
}

impl Observer for () {}

/// A reader that lexes on `jobs` threads.
pub fn parallel_reader<R: Read + Send + 'static>(
    input: R,
    settings: &Settings,
    jobs: usize,
) -> Result<Reader<R>, Error> {
    // `--max-samples` asks for memory that is flat from early on.
    let cache_size = if settings.max_samples.is_some() { SMALL_CACHE } else { LARGE_CACHE };
    Reader::with_jobs(input, jobs, cache_size)
}

/// Gives `collector` every record of `reader`, and then closes the calls and waits that are open.
pub fn collect<R: Read, S: Store>(
    reader: &mut Reader<R>,
    collector: &mut Collector<S>,
    observer: &mut impl Observer,
) -> Result<(), Error> {
    while let Some(record) = reader.next_record()? {
        collector.push(&observer.expand(record));
        observer.progress(collector.recording().counts.samples);
    }
    collector.finish();
    Ok(())
}
