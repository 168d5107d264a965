//! Any bytes give a result or an error, as a perf.data and as each kind of file that one names.
#![no_main]

#[path = "../cli/perf_data/writer.rs"]
#[expect(dead_code)]
mod writer;

use std::fs;

use perf_gecko::run_for_fuzzer;

const FIXTURES: &str = "../../testdata/perf-data";

/// Reports on `recording`, with `file` at `path` among the recorded machine's files.
fn report(recording: &[u8], path: &str, file: &[u8]) {
    let root = format!("scratch/{}", std::process::id());
    let (data, path) = (format!("{root}/perf.data"), format!("{root}/{path}"));
    fs::create_dir_all(path.rsplit_once('/').unwrap().0).unwrap();
    fs::write(&path, file).unwrap();
    fs::write(&data, recording).unwrap();
    let words = ["report", &data, "--symfs", &root, "--quiet", "--jobs=1", "--output=/dev/null"];
    run_for_fuzzer(words.map(Into::into));
    fs::remove_file(path).unwrap();
}

libfuzzer_sys::fuzz_target!(
    init: fs::write("corpus/perf_data/jitdump", writer::jitdump()).unwrap(),
    |bytes: &[u8]| {
        let fixture = |name| fs::read(format!("{FIXTURES}/{name}")).unwrap();
        let jit = || writer::Writer::of_jit_code().file_form();
        match bytes {
            [b'P', b'E', b'R', b'F', ..] => {
                report(bytes, "opt/demo/walk", &fixture("root/opt/demo/walk"));
            }
            [0x7f, b'E', b'L', b'F', ..] => report(&fixture("dwarf.data"), "opt/demo/walk", bytes),
            [b'D', b'T', b'i', b'J', ..] => report(&jit(), "tmp/jit-1.dump", bytes),
            _ => report(&jit(), &format!("tmp/perf-{}.map", writer::PID), bytes),
        }
    }
);
