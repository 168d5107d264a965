//! Lexes blocks on several threads and hands them back in the order of the input.
//!
//! The workers take turns at reading, so a block is lexed by the core that has it in its cache.
//! Each owns a few batches and waits for one to come back, which bounds the memory. The reader's
//! own thread lexes too, whenever the batch that it needs next is not ready.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::batch::Batch;
use super::lexer::Lexer;
use crate::input::Blocks;

/// Enough for a worker to go on while the reader's thread lexes a block of its own.
const BATCHES_PER_WORKER: usize = 4;

/// All the workers, as the reader's thread sees them.
pub struct Workers<R> {
    /// The worker on the reader's own thread.
    own: Worker<R>,
    /// Which worker read each block.
    order: Receiver<usize>,
    channels: Vec<WorkerChannels>,
    /// The worker that owns the batch which was handed out last.
    lent_by: Option<usize>,
}

/// The reader's thread's side of one worker.
struct WorkerChannels {
    lexed: Receiver<io::Result<Batch>>,
    spent: Sender<Batch>,
}

/// One thread's lexer, with its ends of the [`WorkerChannels`].
struct Worker<R> {
    number: usize,
    /// `None` once the input has ended or failed.
    input: Arc<Mutex<Option<Input<R>>>>,
    lexer: Lexer,
    free: Receiver<Batch>,
    done: Sender<io::Result<Batch>>,
}

/// What a worker holds during its turn at reading.
struct Input<R> {
    blocks: Blocks<R>,
    order: Sender<usize>,
}

impl<R: Read> Workers<R> {
    /// Starts `count - 1` threads. They are never joined, because one may be stuck in a read that
    /// nobody needs any more.
    pub fn start(blocks: Blocks<R>, count: usize, cache_size: usize) -> Self
    where
        R: Send + 'static,
    {
        let mut workers = Self::alone(blocks, cache_size / count);
        if count > 1 {
            workers.channels[0].supply(BATCHES_PER_WORKER - 1);
        }
        for number in 1..count {
            let (mut worker, channels) =
                Worker::new(number, &workers.own.input, cache_size / count);
            let work =
                move || while worker.free.recv().is_ok_and(|batch| worker.fill(batch).is_some()) {};
            // Where no more threads are to be had, the others do it all.
            if thread::Builder::new().name("lexer".into()).spawn(work).is_err() {
                break;
            }
            channels.supply(BATCHES_PER_WORKER);
            workers.channels.push(channels);
        }
        workers
    }

    /// Lexes on the reader's thread only.
    pub fn alone(blocks: Blocks<R>, cache_size: usize) -> Self {
        let (turns, order) = channel();
        let input = Arc::new(Mutex::new(Some(Input { blocks, order: turns })));
        let (own, channels) = Worker::new(0, &input, cache_size);
        channels.supply(1);
        Self { own, order, channels: vec![channels], lent_by: None }
    }

    /// Makes the reader's own thread split payloads, as the other threads do.
    #[cfg(test)]
    pub fn split_payloads(&mut self) {
        self.own.lexer.payloads.get_or_insert_default();
    }

    pub fn count(&self) -> usize {
        self.channels.len()
    }

    /// Replaces `batch` with the next one.
    pub fn next(&mut self, batch: &mut Batch) -> io::Result<()> {
        if let Some(owner) = self.lent_by.take() {
            // A worker that has seen the end of the input is gone.
            _ = self.channels[owner].spent.send(std::mem::take(batch));
        }
        let owner = self.own.work_until(&self.order)?;
        *batch = self.own.work_until(&self.channels[owner].lexed)??;
        self.lent_by = Some(owner);
        Ok(())
    }
}

impl WorkerChannels {
    /// Gives the worker empty batches to fill.
    fn supply(&self, batches: usize) {
        (0..batches).for_each(|_| _ = self.spent.send(Batch::default()));
    }
}

impl<R: Read> Worker<R> {
    fn new(
        number: usize,
        input: &Arc<Mutex<Option<Input<R>>>>,
        cache_size: usize,
    ) -> (Self, WorkerChannels) {
        let ((done, lexed), (spent, free)) = (channel(), channel());
        let lexer = Lexer::new(number, cache_size);
        (
            Self { number, input: Arc::clone(input), lexer, free, done },
            WorkerChannels { lexed, spent },
        )
    }

    /// Reads and lexes one block; `None` if there is no more to do.
    fn fill(&mut self, mut batch: Batch) -> Option<()> {
        let mut turn = self.input.lock().ok()?;
        let input = turn.as_mut()?;
        // The turn is announced first, so that a panic from here on shows as a closed channel.
        input.order.send(self.number).ok()?;
        let read = input.blocks.fill(&mut batch.block);
        if read.is_err() || batch.block.ending.is_some() {
            *turn = None;
        }
        drop(turn);
        self.lexer.lex(&mut batch);
        self.done.send(read.map(|()| batch)).ok()
    }

    /// Receives a message, and fills batches for as long as it has not come.
    fn work_until<T>(&mut self, awaited: &Receiver<T>) -> io::Result<T> {
        loop {
            match awaited.try_recv() {
                Ok(message) => return Ok(message),
                Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {}
            }
            if self.free.try_recv().ok().and_then(|batch| self.fill(batch)).is_none() {
                break;
            }
        }
        // A worker that has announced its turn hangs up only if it panics.
        awaited.recv().map_err(|_| io::Error::other("a parsing thread failed; try --jobs 1"))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_panic_in_a_worker_is_an_error_and_no_hang() {
        struct PanicsInWorkers;
        impl Read for PanicsInWorkers {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                assert_ne!(thread::current().name(), Some("lexer"), "on purpose");
                b"\n".as_slice().read(buffer)
            }
        }
        let mut workers =
            Workers::start(Blocks::new(PanicsInWorkers, Duration::ZERO).unwrap(), 3, 0);
        let mut batch = Batch::default();
        let error = std::iter::repeat_with(|| workers.next(&mut batch)).find_map(Result::err);
        assert!(error.unwrap().to_string().contains("thread failed"));
    }
}
