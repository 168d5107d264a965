//! Any bytes give each command a sound result or an error. The library's result does not depend on
//! the size of the reads, and `parse_line` takes any line.
#![no_main]

mod command_lines;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use command_lines::{COMMAND_LINES, check_output};
use perf_gecko::{Options, convert, parse_line, run_for_fuzzer};

/// Gives its bytes in reads of at most this size.
struct SmallReads<'a>(&'a [u8], usize);

impl Read for SmallReads<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.1.min(buffer.len());
        self.0.read(&mut buffer[..size])
    }
}

fn profile(input: impl Read) -> Option<(Vec<u8>, Vec<String>)> {
    let (options, mut json) = (Options::default().max_samples(300), Vec::new());
    convert(input, &mut json, &options).ok().map(|warnings| (json, warnings))
}

/// A file of this process, in the folder that `run` makes.
fn scratch_file(name: &str) -> PathBuf {
    format!("scratch/{}-{name}", std::process::id()).into()
}

fn run_command(text: &[u8]) {
    // The length picks the command, so that any file of text is a seed.
    let (command_line, prints) = COMMAND_LINES[text.len() % COMMAND_LINES.len()];
    fs::write(scratch_file("FILE"), text).unwrap();
    fs::write(scratch_file("HALF"), &text[..text.len() / 2]).unwrap();
    fs::write(scratch_file("MOST"), &text[..text.len() * 3 / 4]).unwrap();
    let words = command_line.split(' ').chain(["--quiet", "--jobs", "1", "--output", "RESULT"]);
    let words = words.map(|word| match word {
        "FILE" | "HALF" | "MOST" | "RESULT" => scratch_file(word).into(),
        _ => OsString::from(word),
    });
    if run_for_fuzzer(words) {
        check_output(&fs::read(scratch_file("RESULT")).unwrap(), prints);
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    text.split(|&byte| byte == b'\n').for_each(|line| _ = parse_line(line));
    run_command(text);
    // A damaged gzip stream fails where the decoder happens to notice.
    if !text.starts_with(b"\x1f\x8b") {
        assert!(profile(text) == profile(SmallReads(text, text.len() % 97 + 1)));
    }
});
