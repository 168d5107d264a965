//! Takes perf's text as fast as perf prints it. A pipe holds 1 MB at most, and perf would stand
//! still whenever debug information is being loaded.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

/// Up to 16 MiB of text wait: what perf prints in a few tenths of a second.
const CHUNK_SIZE: usize = 64 << 10;
const MOST_CHUNKS: usize = 256;

pub struct ReadAhead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl ReadAhead {
    pub fn start(mut text: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(MOST_CHUNKS);
        let read = move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_SIZE);
                let count = text.by_ref().take(CHUNK_SIZE as u64).read_to_end(&mut chunk);
                let is_last = !matches!(count, Ok(CHUNK_SIZE));
                if sender.send(count.map(|_| chunk)).is_err() || is_last {
                    return;
                }
            }
        };
        thread::Builder::new().name("perf stdout".into()).spawn(read)?;
        Ok(Self { chunks, current: Cursor::default() })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let Ok(chunk) = self.chunks.recv() else { return Ok(0) };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}
