//! Hands each record of a source to a collector.

use std::io::{self, BufRead, Cursor, Read};
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use crate::collect::Collector;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::record::{Record, Source};
use crate::script::{LARGE_CACHE, Reader, SMALL_CACHE};
use crate::settings::Settings;
use crate::store::Store;
#[cfg(feature = "cli")]
use crate::{diagnostics::WarningKind, record::Outcome};

impl<R: Read> Source for Reader<R> {
    fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        self.next_record()
    }

    #[cfg(feature = "cli")]
    fn finish(self: Box<Self>) -> Outcome {
        let warnings = self.problems().input_warnings();
        Outcome {
            has_skipped: warnings.iter().any(|warning| warning.kind() != WarningKind::PerfMessages),
            failure: self.problems().stopped_early().map(|warning| warning.to_string()),
            warnings,
        }
    }
}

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

/// Gives `collector` every record of `source`, and then closes the calls and waits that are open.
/// `watch` sees each record first.
pub fn collect<S: Store>(
    source: &mut (impl Source + ?Sized),
    collector: &mut Collector<S>,
    mut watch: impl FnMut(&Record<'_>),
) -> Result<(), Error> {
    while let Some(record) = &source.next_record()? {
        watch(record);
        collector.push(record);
    }
    collector.finish();
    Ok(())
}

/// Collects all of an `input` that must stay on this thread, and gives what was wrong with its text.
///
/// Lexers on other threads need a source that they can own. So for several `jobs`, this thread only
/// reads, and sends the bytes to another that does the rest.
pub(super) fn collect_borrowed<S: Store + Send>(
    mut input: impl Read,
    collector: &mut Collector<S>,
    jobs: usize,
) -> Result<Vec<Warning>, Error> {
    const CHUNK_SIZE: usize = 256 << 10;
    if jobs == 1 {
        let mut reader = Reader::new(input)?;
        collect(&mut reader, collector, |_| {})?;
        return Ok(reader.diagnostics());
    }
    let (sender, receiver) = sync_channel(jobs);
    let work = move || {
        let chunks = Chunks { receiver, current: Cursor::default() };
        let mut reader = parallel_reader(chunks, collector.settings(), jobs)?;
        collect(&mut reader, collector, |_| {})?;
        Ok(reader.diagnostics())
    };
    thread::scope(|scope| {
        let collecting = thread::Builder::new().spawn_scoped(scope, work).map_err(Error::Read)?;
        let mut has_more = true;
        while has_more {
            let mut chunk = Vec::with_capacity(CHUNK_SIZE);
            let read = input.by_ref().take(CHUNK_SIZE as u64).read_to_end(&mut chunk);
            // Sending fails once the other thread has given up, and its result then says why.
            has_more = sender.send(Ok(chunk)).is_ok() && matches!(read, Ok(CHUNK_SIZE));
            if let Err(error) = read {
                _ = sender.send(Err(error));
            }
        }
        drop(sender);
        collecting.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// Reads the bytes, and any error, that another thread sends.
struct Chunks {
    receiver: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() {
            let Ok(chunk) = self.receiver.recv() else { return Ok(0) };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}
