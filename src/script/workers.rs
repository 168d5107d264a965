//! Lexes blocks on several threads and hands them back in the order of the input.
//!
//! The workers take turns at reading, so a block is lexed by the core that has it in its cache.
//! Each owns a few batches and waits for one to come back, which bounds the memory.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::lexer::{Batch, Lexer};
use crate::input::Blocks;

/// Enough for a worker to go on while the merging thread waits for a core.
const BATCHES_PER_WORKER: usize = 4;

pub struct Workers {
    /// Which worker read each block.
    order: Receiver<usize>,
    lanes: Vec<Lane>,
    lent_by: Option<usize>,
}

struct Lane {
    lexed: Receiver<io::Result<Batch>>,
    spent: Sender<Batch>,
}

/// `None` once the input has ended or failed.
type Input<R> = Mutex<Option<(Blocks<R>, Sender<usize>)>>;

impl Workers {
    /// The threads are never joined: one may be stuck in a read that nobody needs any more.
    pub fn start<R: Read + Send + 'static>(
        blocks: Blocks<R>,
        count: usize,
        cache_size: usize,
    ) -> io::Result<Self> {
        let (turn_taken, order) = channel();
        let input = Arc::new(Mutex::new(Some((blocks, turn_taken))));
        let mut lanes = Vec::new();
        for number in 0..count {
            let ((done, lexed), (spent, free)) = (channel(), channel());
            let input = Arc::clone(&input);
            let work =
                move || work(&input, number, Lexer::new(number, cache_size / count), &free, &done);
            match thread::Builder::new().name("lexer".into()).spawn(work) {
                Ok(_) => lanes.push(Lane { lexed, spent }),
                Err(error) if lanes.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(Self { order, lanes, lent_by: None })
    }

    /// Replaces `batch` with the next one.
    pub fn next(&mut self, batch: &mut Batch) -> io::Result<()> {
        if let Some(lane) = self.lent_by.take() {
            // A worker that has seen the end of the input is gone.
            _ = self.lanes[lane].spent.send(std::mem::take(batch));
        }
        let died = |_| io::Error::other("a parsing thread failed; try --jobs 1");
        let lane = self.order.recv().map_err(died)?;
        *batch = self.lanes[lane].lexed.recv().map_err(died)??;
        self.lent_by = Some(lane);
        Ok(())
    }
}

fn work<R: Read>(
    input: &Input<R>,
    number: usize,
    mut lexer: Lexer,
    free: &Receiver<Batch>,
    done: &Sender<io::Result<Batch>>,
) -> Option<()> {
    let fresh = std::iter::repeat_with(Batch::default).take(BATCHES_PER_WORKER);
    for mut batch in fresh.chain(free) {
        let mut turn = input.lock().ok()?;
        let (blocks, order) = turn.as_mut()?;
        // Announced first, so that a panic from here on shows as a closed channel.
        order.send(number).ok()?;
        let read = blocks.fill(&mut batch.block);
        if read.is_err() || batch.block.ending.is_some() {
            *turn = None;
        }
        drop(turn);
        lexer.lex(&mut batch);
        done.send(read.map(|()| batch)).ok()?;
    }
    None
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_panic_in_a_worker_is_an_error_and_no_hang() {
        struct Panics;
        impl Read for Panics {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                panic!("on purpose")
            }
        }
        let input = io::repeat(b'\n').take(1 << 20).chain(Panics);
        let mut workers =
            Workers::start(Blocks::new(input, Duration::ZERO).unwrap(), 3, 0).unwrap();
        let mut batch = Batch::default();
        let error = std::iter::repeat_with(|| workers.next(&mut batch)).find_map(Result::err);
        assert!(error.unwrap().to_string().contains("thread failed"));
    }
}
