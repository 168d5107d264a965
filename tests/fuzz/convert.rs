//! Any bytes give valid JSON or an error, and the same whatever the size of the reads.
#![no_main]

use std::io::{self, Read};

use perf_gecko::{Options, convert};

struct Dribble<'a>(&'a [u8], usize);

impl Read for Dribble<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.1.min(buffer.len());
        self.0.read(&mut buffer[..size])
    }
}

fn run(input: impl Read, options: &Options) -> Option<(Vec<u8>, Vec<String>)> {
    let mut json = Vec::new();
    convert(input, &mut json, options).ok().map(|warnings| (json, warnings))
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // The length picks the options, so that any file of text is a seed. Without a limit, each
    // long wait would cost half a million rows.
    let bit = |number: u32| text.len() >> number & 1 == 1;
    let limit = if bit(2) { 3 } else { 300 };
    let options = Options::default().plain(bit(0)).addresses(bit(1)).max_samples(limit);

    let whole = run(text, &options);
    if let Some((json, _)) = &whole {
        serde_json::from_slice::<serde_json::Value>(json).expect("valid JSON");
    }
    // A damaged gzip stream fails where the decoder happens to notice.
    if !text.starts_with(b"\x1f\x8b") {
        assert!(whole == run(Dribble(text, text.len() % 97 + 1), &options));
    }
});
