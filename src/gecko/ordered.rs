//! Produces the pieces of one output on several threads, and writes them in order.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::thread;

use super::buffer::Json;

/// How many chunks all threads together may be ahead of the output.
const CHUNKS_AHEAD: usize = 192;

/// Passes chunks to the thread that writes. `None` ends a piece.
struct Queue<'a>(&'a SyncSender<Option<Vec<u8>>>);

impl Write for Queue<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Some(bytes.to_vec())).map(|()| bytes.len()).map_err(|_| stopped())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stopped() -> io::Error {
    io::Error::other("a writing thread failed; try --jobs 1")
}

/// `start` is called once on each thread, and gives the function that writes one piece.
pub fn write<P>(
    count: usize,
    jobs: usize,
    out: &mut dyn Write,
    start: impl Fn() -> P + Sync,
) -> io::Result<()>
where
    P: FnMut(usize, &mut Json),
{
    let (piece_taken, order) = channel();
    let pieces = Mutex::new(0..count);
    thread::scope(|scope| {
        let (start, pieces, mut queues) = (&start, &pieces, Vec::new());
        for number in 0..if jobs > 1 { jobs.min(count) } else { 0 } {
            let ((queue, chunks), piece_taken) =
                (sync_channel(CHUNKS_AHEAD / jobs), piece_taken.clone());
            let take = move || {
                let mut pieces = pieces.lock().ok()?;
                pieces.next().filter(|_| piece_taken.send(number).is_ok())
            };
            let work = move || {
                let (mut write, mut out) = (start(), Queue(&queue));
                let mut json = Json::new(&mut out);
                std::iter::from_fn(take).try_for_each(|index| {
                    write(index, &mut json);
                    json.flush().ok()?;
                    queue.send(None).ok()
                })
            };
            match thread::Builder::new().name("writer".into()).spawn_scoped(scope, work) {
                Ok(_) => queues.push(chunks),
                Err(_) => break,
            }
        }
        drop(piece_taken);

        if queues.is_empty() {
            let (mut write, mut json) = (start(), Json::new(out));
            return (0..count).try_for_each(|index| {
                write(index, &mut json);
                json.flush()
            });
        }
        for number in order {
            while let Some(chunk) = queues[number].recv().map_err(|_| stopped())? {
                out.write_all(&chunk)?;
            }
        }
        Ok(())
    })
}
