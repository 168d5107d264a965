//! Uses the library from outside, as a program that depends on it does.

mod building;
mod compatibility;
mod lines;
mod records;

use std::path::PathBuf;

fn testdata(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "testdata", name].iter().collect()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name).with_extension("txt")).unwrap()
}

/// The name and the text of each input in one folder of `testdata`.
fn fixtures(folder: &str) -> Vec<(String, Vec<u8>)> {
    let paths = testdata(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let texts = paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt"));
    let all: Vec<_> =
        texts.map(|path| (path.display().to_string(), std::fs::read(path).unwrap())).collect();
    assert!(!all.is_empty());
    all
}
